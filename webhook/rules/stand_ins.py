"""What a pod loses by taking one resource name in place of another."""

from enum import IntEnum
from math import inf

from webhook.model import vendors
from webhook.model.cards import profile_memory


class Loss(IntEnum):
    NONE = 0
    MEMORY = 1
    WHOLE_CARDS = 2
    VENDOR = 3


def loss_of(wanted: str, other: str) -> Loss:
    vendor = vendors.vendor_of(wanted)
    if vendor and vendors.vendor_of(other) not in (vendor, None):
        return Loss.VENDOR
    if wanted.partition("/")[0] != other.partition("/")[0] and not vendor:
        return Loss.VENDOR
    needed, had = profile_memory(wanted), profile_memory(other)
    is_part = had or other.endswith(".shared")
    if is_part and not (needed or wanted.endswith(".shared")):
        return Loss.WHOLE_CARDS
    if other.endswith(".shared") and not wanted.endswith(".shared"):
        return Loss.WHOLE_CARDS
    return Loss.MEMORY if 0 < had < needed else Loss.NONE


def may_replace(wanted: str, other: str, can_grow: bool) -> bool:
    """Another vendor's is a last resort between GPUs, in a cluster that can't grow."""
    if loss_of(wanted, other) is not Loss.VENDOR or not vendors.vendor_of(wanted):
        return True
    return not can_grow and all(name.endswith("/gpu") for name in (wanted, other))


def rank(wanted: str, other: str) -> tuple[Loss, float]:
    """The next larger profile comes before a whole card, and of smaller ones the largest."""
    loss, memory = loss_of(wanted, other), profile_memory(other)
    if loss is Loss.NONE and profile_memory(wanted):
        return loss, memory or inf
    return loss, -memory if memory else -inf


def drawback(wanted: str, other: str) -> str:
    match loss_of(wanted, other):
        case Loss.MEMORY:
            return f"{profile_memory(other)} GB a device, not {profile_memory(wanted)}"
        case Loss.WHOLE_CARDS:
            return "parts of a card, not whole ones"
        case Loss.VENDOR if vendors.vendor_of(wanted):
            return "another vendor's, which the image must support"
    return ""
