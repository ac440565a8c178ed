"""A released class whose instances are today's, built from the released arguments."""

from typing import Any


class StandIn(type):
    """Such a class names today's in `today`, and makes one in `__new__` or `__init__`."""

    today: type

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, cls.today)

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(cls.today, name)
