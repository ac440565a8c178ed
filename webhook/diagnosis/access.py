"""Reading as much as the user may, and keeping track of the rest."""

from collections.abc import Iterator
from typing import Any, Protocol, TypeVar

from webhook.decode.sources import Source
from webhook.inventory.loading import Reader, record_of
from webhook.model.errors import ForbiddenError, NotCapturedError
from webhook.model.records import Malformed


class _Namespaced(Protocol):
    @property
    def namespace(self) -> str: ...


R = TypeVar("R", bound=_Namespaced)


class Access:
    def __init__(self, reader: Reader, home: str) -> None:
        """`home` is the namespace to fall back on where all of them can't be read."""
        self.reader = reader
        self.home = home
        # Why what was read of a source is not all that was asked for.
        self.gaps: dict[Source[Any], str] = {}
        self.refused: set[Source[Any]] = set()  # nothing at all could be read

    def read(self, source: Source[R], namespace: str = "") -> Iterator[R]:
        try:
            yield from self._records(source, namespace)
        except NotCapturedError:
            return
        except ForbiddenError as error:
            if namespace:
                self.gaps.setdefault(source, f"{error} in namespace {namespace}")
                self.refused.add(source)
                return
            yield from self.read(source, self.home)
            if source not in self.refused:
                self.gaps[source] = f"{source.name} can be read only in namespace {self.home}"

    def _records(self, source: Source[R], namespace: str) -> Iterator[R]:
        for item in self.reader.objects(source, namespace):
            key, record = record_of(source, item)
            if isinstance(record, Malformed):
                self.gaps.setdefault(source, f"{source.kind} {key} can't be read: {record.cause}")
            elif record and namespace in ("", record.namespace):
                yield record
