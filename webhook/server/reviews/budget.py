"""Stops a computation that runs too long, wherever it has got to.

The judge is pure, so it can be dropped at any point but in an import. Checks of the clock inside it
would guard only the loops that we know of.
"""

import ctypes
import math
import signal
import sys
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import TypeVar

T = TypeVar("T")

# One try may not be enough: Python ignores an exception that lands in a finalizer.
_AGAIN_SECONDS = 0.05
_SOONEST_SECONDS = 1e-6  # 0 would turn the timer off
_raise_in = ctypes.pythonapi.PyThreadState_SetAsyncExc


class OutOfTime(BaseException):
    """Not an Exception, so that no handler in the interrupted code can swallow it."""


def within(deadline: float, work: Callable[[], T]) -> T:
    """Raises OutOfTime at the deadline, which is on the monotonic clock."""
    seconds = deadline - time.monotonic()
    if seconds <= 0:
        raise OutOfTime
    if seconds == math.inf:
        return work()
    if _alarm.thread == threading.get_ident():
        return _alarm.run(deadline, work)
    return _in_any_thread(seconds, work)


def use_alarm() -> None:
    """Lets the main thread's deadlines use a timer instead of a thread. Takes SIGALRM."""
    signal.signal(signal.SIGALRM, _alarm.ring)
    _alarm.thread = threading.get_ident()


class _Alarm:
    """The timer is left to run out between reviews, as setting it takes a system call."""

    def __init__(self) -> None:
        self.thread: int | None = None
        self._deadline = math.inf  # of the work in hand
        self._rings_at = math.inf

    def run(self, deadline: float, work: Callable[[], T]) -> T:
        try:
            self._deadline = deadline
            if deadline < self._rings_at:
                self._set(deadline)
            return work()
        finally:
            self._deadline = math.inf

    def ring(self, _signal: int, frame: FrameType | None) -> None:
        now, self._rings_at = time.monotonic(), math.inf
        if self._deadline <= now:
            self._set(now + _AGAIN_SECONDS)
            if not _is_importing(frame):
                raise OutOfTime
        elif self._deadline < math.inf:
            self._set(self._deadline)

    def _set(self, moment: float) -> None:
        self._rings_at = moment
        signal.setitimer(signal.ITIMER_REAL, max(moment - time.monotonic(), _SOONEST_SECONDS))


_alarm = _Alarm()


def _in_any_thread(seconds: float, work: Callable[[], T]) -> T:
    """Signals reach only the main thread, so a watchdog has the interpreter raise in this one."""
    thread = threading.get_ident()
    is_running, raising, ended = True, threading.Lock(), threading.Event()

    def watch() -> None:
        ended.wait(seconds)
        while is_running:
            with raising:
                if is_running and not _is_importing(sys._current_frames().get(thread)):
                    _raise_in(ctypes.c_ulong(thread), ctypes.py_object(OutOfTime))
            ended.wait(_AGAIN_SECONDS)

    try:
        threading.Thread(target=watch, name="watchdog", daemon=True).start()
        return work()
    finally:
        is_running = False
        # An exception that is on its way lands here, and not in the caller's next step.
        with raising:
            ended.set()


def _is_importing(frame: FrameType | None) -> bool:
    """Some libraries load at their first use. Cut short, an import can keep its locks for good."""
    while frame and frame.f_code is not within.__code__:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return True
        frame = frame.f_back
    return False
