"""Takes the cluster's objects as they change, and hands out Inventories.

Not thread-safe: one writer at a time. The Inventories that it returns are never touched again.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from webhook.config import Config
from webhook.decode import sources
from webhook.decode.sources import Source
from webhook.inventory.devices import by_pool, count_devices
from webhook.inventory.healing import healed
from webhook.inventory.index import Index
from webhook.inventory.inventory import Inventory
from webhook.inventory.pools import pool_nodes, sized_by_ceilings
from webhook.inventory.sharing import with_sharing
from webhook.model.node import Node, Trait
from webhook.model.records import Garbled, Machine, Pools, Record, Slice

MEMORY_SECONDS = 3600
# What is deleted from these may well come back: a node being replaced, an autoscaler or a DRA
# driver restarting.
_REMEMBERED = (sources.NODES, sources.AUTOSCALER_STATUS, sources.SLICES, *sources.POOL_SOURCES)


class Builder:
    def __init__(self, config: Config, clock: Callable[[], float] = time.monotonic) -> None:
        self._config = config
        self._clock = clock
        self._index = Index()
        self._records: dict[Source[Any], dict[str, Any]] = {}
        self._handed_out: set[Source[Any]] = set()
        self._departed: dict[Source[Any], dict[str, tuple[float, Any]]] = defaultdict(dict)
        self._unreadable: dict[Source[Any], str] = {}
        self._garbled: dict[tuple[Source[Any], str], str] = {}
        self._slice_keys: dict[str, set[str]] = defaultdict(set)  # by node name; "" for roaming
        self._roaming: list[list[Slice]] = []
        self._pool_count = 0
        self._changed_nodes: dict[str, None] = {}
        self._pools_changed = True
        self._common: dict[frozenset[str], frozenset[str]] = {}
        self._built: Inventory | None = None

    def put(self, source: Source[Any], key: str, record: Record | None) -> None:
        """Adds, replaces or, for None, deletes an object."""
        if isinstance(record, Garbled):
            self._garbled[source, key] = f"{source.kind} {key} can't be read: {record.cause}"
            self._built = None
            return
        if self._garbled.pop((source, key), None):
            self._built = None
        ignored = isinstance(record, Machine) and self._is_ignored(record)
        if ignored:
            record = None
        old = self._records.get(source, {}).get(key)
        if old == record:
            return
        records = self._writable(source)
        if record is None:
            del records[key]
            if source in _REMEMBERED and not ignored:
                self._departed[source].pop(key, None)  # keeps the oldest first
                self._departed[source][key] = (self._clock() + MEMORY_SECONDS, old)
        else:
            records[key] = compact(record)
        self._touch(source, key, old, record)

    def replace_all(self, source: Source[Any], records: Mapping[str, Record]) -> None:
        """Takes a whole list: what it lacks has been deleted."""
        held = [*self._writable(source), *(key for s, key in self._garbled if s is source)]
        for key in held:
            if key not in records:
                self.put(source, key, None)
        for key, record in records.items():
            self.put(source, key, record)
        self.set_unreadable(source, None)

    def held(self, source: Source[Any], key: str) -> Record | None:
        return self._records.get(source, {}).get(key)

    def set_unreadable(self, source: Source[Any], reason: str | None) -> None:
        if self._unreadable.get(source) != reason:
            self._unreadable.pop(source, None)
            self._unreadable |= {source: reason} if reason else {}
            self._built = None

    def build(self) -> Inventory:
        """The current picture: the same object as last time if nothing has changed."""
        self._forget()
        if self._built is None:
            changes: dict[Hashable, Node | None] = {}
            for name in self._changed_nodes:
                changes.update(self._node_changes(name))
            if self._pools_changed:
                changes.update(self._pool_changes())
            self._changed_nodes, self._pools_changed = {}, False
            if changes:
                self._index = self._index.updated(changes)
            self._handed_out = set(self._records)
            self._built = Inventory(
                self._config,
                self._index,
                self._records.copy(),
                {source: why for (source, _), why in self._garbled.items()} | self._unreadable,
                {source for source, departed in self._departed.items() if departed},
                self._roaming,
            )
        return self._built

    def _is_ignored(self, machine: Machine) -> bool:
        return any(labels.items() <= machine.labels.items() for labels in self._config.ignore_nodes)

    def _writable(self, source: Source[Any]) -> dict[str, Any]:
        if source in self._handed_out or source not in self._records:
            self._handed_out.discard(source)
            self._records[source] = self._records.get(source, {}).copy()
            self._built = None
        return self._records[source]

    def _touch(self, source: Source[Any], key: str, *records: Record | None) -> None:
        self._built = None
        if source is sources.NODES:
            self._changed_nodes[key] = None
        elif source in sources.POOL_SOURCES or source is sources.NODE_OVERLAYS:
            self._pools_changed = True
        for record in records:
            if isinstance(record, Slice):
                self._slice_keys[record.node].add(key)
                self._changed_nodes[record.node] = None

    def _forget(self) -> None:
        now = self._clock()
        for source, departed in self._departed.items():
            while departed and departed[key := next(iter(departed))][0] <= now:
                self._touch(source, key, departed.pop(key)[1])

    def _slices(self, node: str) -> tuple[list[Slice], list[Slice]]:
        """A node's slices now, and the fuller of those and the ones that it recently lost."""
        if node not in self._slice_keys:
            return [], []
        keys = self._slice_keys.pop(node)
        held, departed = self._records.get(sources.SLICES, {}), self._departed[sources.SLICES]
        now = {key: held[key] for key in keys if key in held and held[key].node == node}
        lost = {k: departed[k][1] for k in keys if k in departed and departed[k][1].node == node}
        if now or lost:
            self._slice_keys[node] = {*now, *lost}
        pools = {pool[0].pool: pool for pool in by_pool(now.values())}
        for pool in by_pool(lost.values()):
            current = count_devices(pools.get(pool[0].pool, ()))
            if current is not None and (count_devices(pool) or 2**31) > current:
                pools[pool[0].pool] = pool
        return list(now.values()), [each for pool in pools.values() for each in pool]

    def _node_changes(self, name: str) -> dict[Hashable, Node | None]:
        now, fullest = self._slices(name)
        if not name:
            self._roaming = by_pool(fullest)
            return {}
        machine = self._records.get(sources.NODES, {}).get(name)
        live = machine and self._node(machine, now, fullest, Trait.LIVE)
        _, gone = self._departed[sources.NODES].get(name, (0, None))
        # A node that registers again is blank at first, so its past stands until it has devices.
        if gone and live and any(map(self._config.is_accelerator, live.advertised)):
            del self._departed[sources.NODES][name]
            gone = None
        departed = gone and self._node(gone, now, fullest, Trait.DEPARTED)
        return {name: live, (Trait.DEPARTED, name): departed}

    def _node(self, machine: Machine, now: list[Slice], fullest: list[Slice], state: str) -> Node:
        node = with_sharing(healed(machine, now, fullest, self._config), machine.hami_cards)
        node = sized_by_ceilings(node, self._config)
        # Thousands of nodes have the same few sets, and even an empty one takes 200 bytes.
        traits, unsized, unlabelled = (
            self._common.setdefault(words, words)
            for words in (node.traits | {state}, node.unsized, node.unlabelled)
        )
        return replace(node, traits=traits, unsized=unsized, unlabelled=unlabelled)

    def _pool_changes(self) -> dict[Hashable, Node | None]:
        discovered: list[Node] = []
        for source in sources.POOL_SOURCES:
            held: dict[str, Pools] = self._records.get(source, {})
            discovered += (node for pools in held.values() for node in pools.nodes)
            discovered += (
                replace(node, traits=node.traits | {Trait.SPECULATIVE})
                for key, (_, pools) in self._departed[source].items()
                if key not in held
                for node in pools.nodes
            )
        overlays = list(self._records.get(sources.NODE_OVERLAYS, {}).values())
        nodes = pool_nodes(discovered, overlays, self._config)
        changes: dict[Hashable, Node | None] = dict.fromkeys(range(self._pool_count))
        changes.update(enumerate(nodes))
        self._pool_count = len(nodes)
        return changes


def compact(record: Record) -> Record:
    """The record with the strings that it has in common with others shared."""
    if not isinstance(record, Machine):
        return record
    keys, values = map(_shared, record.labels), map(_shared, record.labels.values())
    return replace(
        record,
        labels=dict(zip(keys, values, strict=True)),
        capacity={_shared(name): amount for name, amount in record.capacity.items()},
        allocatable={_shared(name): amount for name, amount in record.allocatable.items()},
    )


@lru_cache(maxsize=4096)
def _shared(text: str) -> str:
    """Not `sys.intern`: Python 3.12 would keep every hostname and timestamp for good."""
    return text
