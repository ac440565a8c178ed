"""Keeps glibc's heap from creeping up over the rounds. Other allocators are left alone."""

import ctypes
import gc
import platform

_M_MMAP_THRESHOLD = -3
_LARGE_BYTES = 128 * 2**10
_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_pages_apart() -> None:
    """Unless its threshold is fixed, it comes to put the API server's pages among small objects."""
    if _glibc:
        _glibc.mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)


def give_back() -> None:
    gc.collect()  # A survey has cycles, and would still be held while the next is read.
    if _glibc:
        _glibc.malloc_trim(0)
