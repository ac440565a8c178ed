"""Caches that take no lock, so that a slow review holds up no other."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

K = TypeVar("K")
T = TypeVar("T")

_MOST_ANSWERS = 1024


class cached_property(Generic[T]):  # noqa: N801
    """As Python 3.12 has it. Before that, all instances of a class share one lock."""

    def __init__(self, work: Callable[[Any], T]) -> None:
        self._work = work
        self.__doc__ = work.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self._work.__name__] = self._work(instance)
        return value


class Memo(dict[K, T]):
    """Answers by question. Reviews choose the questions, so it is emptied when it is full."""

    def keep(self, question: K, answer: T) -> T:
        if len(self) >= _MOST_ANSWERS:
            self.clear()
        self[question] = answer
        return answer
