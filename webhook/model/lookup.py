"""The two answers, besides the object itself, that a look-up in the cluster can give."""

from msgspec import Struct


class Absent(Struct, frozen=True):
    """Every object of the kind is known, and this is not one of them."""


class Unknown(Struct, frozen=True):
    """The object may exist: its kind is forbidden, not listed yet, behind, or not captured."""

    reason: str
