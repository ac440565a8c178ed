"""A group of nodes that an autoscaler can grow."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from webhook.model.nodes import Node


class Pool(Struct, frozen=True):
    name: str
    # The nodes that it can make. They go through the same fit as live ones.
    shapes: tuple[Node, ...]
    # Caps on the whole pool, its live members included. None is no limit.
    max_nodes: int | None = None
    totals: dict[str, int] = {}
    # A label that a pod must select for the pool to grow at all.
    requested_by: str = ""
    releases: tuple[str, ...] = ()

    def reshaped(self, change: Callable[[Node], Node]) -> "Pool":
        return replace(self, shapes=tuple(map(change, self.shapes)))
