"""Following a kind's dotted paths through an object, keeping track of where they led."""

from typing import Any, TypeVar

from msgspec import Struct

from webhook.decode.base import convert, join
from webhook.model.errors import BadInputError

T = TypeVar("T")


class FieldPath(Struct, frozen=True):
    """A value, None if absent, and its field path from the object's root."""

    value: Any
    field: str = ""

    def at(self, path: str) -> "FieldPath":
        if not path:
            return self
        value, field = self.value, self.field
        for step in path.split("."):
            if isinstance(value, dict):
                value = value.get(step)
            elif value is not None:
                raise BadInputError("expected a map", field)
            field = f"{field}.{step}" if field else step
        return FieldPath(value, field)

    def each(self, path: str) -> list["FieldPath"]:
        head, star, tail = path.partition("*")
        place = self.at(head.rstrip("."))
        if place.value is None:
            return []
        if not star:
            return [place]
        if isinstance(place.value, list):
            items = [FieldPath(v, f"{place.field}[{i}]") for i, v in enumerate(place.value)]
        elif isinstance(place.value, dict):
            items = [FieldPath(v, join(place.field, k)) for k, v in place.value.items()]
        else:
            raise BadInputError("expected a list or a map", place.field)
        return [found for item in items for found in item.each(tail.lstrip("."))]

    def read(self, path: str, shape: type[T]) -> T | None:
        if not path:
            return None
        place = self.at(path)
        return None if place.value is None else convert(place.value, shape, place.field)

    def count(self, path: str, default: int) -> int:
        number = self.read(path, float)
        if number is None:
            return default
        if not number.is_integer():
            raise BadInputError("expected a whole number", self.at(path).field)
        return max(0, min(int(number), 2**31 - 1))
