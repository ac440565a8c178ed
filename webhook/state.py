"""Every watched kind, behind one look-up that answers present, absent or unknown."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping
from operator import is_
from typing import Any, TypeVar

from webhook.decode.sources import Source
from webhook.model import caching
from webhook.model.lookup import Absent, Unknown

R = TypeVar("R")
T = TypeVar("T")

Records = Mapping[Source[Any], Mapping[str, Any]]
Memo = dict[Hashable, tuple[list[Mapping[str, Any]], Any]]

_NONE: Mapping[str, Any] = {}


class ClusterState:
    """Never changed once made. Namespaced objects are keyed `namespace/name`."""

    def __init__(
        self,
        records: Records,
        unreadable: Mapping[Source[Any], str],
        deleted: Records | None = None,
        uncaptured: Collection[Source[Any]] = (),
        memo: Memo | None = None,
    ) -> None:
        """`memo` is handed from each state to the next, and keeps what `derived` has worked out."""
        self._records = records
        # Kinds that the cluster has and that can't be read whole, each with the reason.
        self.unreadable = unreadable
        self._deleted = deleted or {}
        # Kinds that nobody looked at when the cluster was saved.
        self._uncaptured = uncaptured
        self._memo: Memo = {} if memo is None else memo
        # What platforms have worked out from this state alone.
        self.answers: caching.Memo[Hashable, Any] = caching.Memo()

    def get(self, source: Source[R], name: str, namespace: str = "") -> R | Absent | Unknown:
        record = self.all(source).get(f"{namespace}/{name}" if source.namespaced else name)
        if record is not None:
            return record
        return self.unknown(source) or Absent()

    def all(self, source: Source[R]) -> Mapping[str, R]:
        """The objects that are known to be present. `unknown` says whether there may be more."""
        return self._records.get(source, _NONE)

    def in_namespace(self, source: Source[R], namespace: str) -> Mapping[str, R]:
        """The same for one namespace, by name."""

        def grouped() -> dict[str, dict[str, R]]:
            found: dict[str, dict[str, R]] = defaultdict(dict)
            for key, record in self.all(source).items():
                where, _, name = key.partition("/")
                found[where][name] = record
            return found

        return self.derived((source, "by namespace"), [source], grouped).get(namespace, _NONE)

    def current(self, source: Source[R], name: str, namespace: str = "") -> R | Absent | Unknown:
        """As `get`, for a record that could rule work out: one that may be outdated is unknown."""
        if source in self.unreadable:
            return Unknown(self.unreadable[source])
        return self.get(source, name, namespace)

    def current_in(self, source: Source[R], namespace: str) -> Mapping[str, R]:
        """As `in_namespace`, with none that may be outdated."""
        if source in self.unreadable or not self.all(source):
            return _NONE
        return self.in_namespace(source, namespace)

    def unknown(self, source: Source[Any]) -> Unknown | None:
        if source in self.unreadable:
            return Unknown(self.unreadable[source])
        if source in self._uncaptured:
            return Unknown(f"the saved cluster doesn't hold its {source.name}")
        if source not in self._records:
            return Unknown(f"{source.name} are not loaded yet")
        return None

    def is_listed(self, source: Source[Any]) -> bool:
        return source in self._records

    def deleted(self, source: Source[R]) -> Mapping[str, R]:
        """Objects of a remembered kind that were deleted within the last hour."""
        return self._deleted.get(source, _NONE)

    def derived(self, key: Hashable, sources: list[Source[Any]], work: Callable[[], T]) -> T:
        """The result of `work`, which is done again only once one of these kinds has changed."""
        inputs = [self.all(source) for source in sources]
        known = self._memo.get(key)
        if known is None or not all(map(is_, known[0], inputs)):
            known = self._memo[key] = inputs, work()
        result: T = known[1]
        return result
