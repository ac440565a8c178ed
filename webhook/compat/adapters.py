"""Released classes and functions of the inventory and the fit, in terms of today's."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any, TypeVar

from msgspec.structs import replace

from webhook.compat.records import as_pool, shapes_of
from webhook.compat.stand_in import StandIn
from webhook.config import Config
from webhook.decode.sources import Source
from webhook.fit import fit
from webhook.inventory import view
from webhook.inventory.bitsets import Nodes
from webhook.inventory.index import Index
from webhook.inventory.pools import configured, with_declared, with_platforms
from webhook.model.demand import ClaimRef, Demand
from webhook.model.nodes import CONTAINER_CAP, Node, Trait
from webhook.model.records import Claim, Present, Slice
from webhook.model.selectors import integer
from webhook.model.vendors import NVIDIA_GPU
from webhook.model.workload import Workload
from webhook.platforms import kueue
from webhook.platforms.karpenter.machines import overlaid
from webhook.platforms.karpenter.node_pool import POOL_LABEL, Overlay
from webhook.resolve.claims import with_claims
from webhook.state import ClusterState

R = TypeVar("R")


class Inventory(view.Inventory, metaclass=StandIn):
    today = view.Inventory

    def __init__(
        self,
        config: Config,
        index: Index,
        records: Mapping[Source[Any], Mapping[str, Any]],
        unreadable: Mapping[Source[Any], str],
        recently_seen: Collection[Source[Any]],
        roaming_slices: list[list[Slice]],
    ) -> None:
        deleted = {source: {"": Present()} for source in recently_seen}
        super().__init__(config, index, ClusterState(records, unreadable, deleted), roaming_slices)


class Fit(fit.Fit, metaclass=StandIn):
    today = fit.Fit

    def __init__(
        self, demand: Demand, inventory: view.Inventory, namespace: str = "default"
    ) -> None:
        super().__init__(with_claims(demand, inventory, namespace), inventory, namespace)


def all_records(self: view.Inventory, source: Source[R]) -> Mapping[str, R]:
    return self.state.all(source)


def ailments(self: fit.Fit) -> dict[str, Nodes]:
    return {str(reason): nodes for reason, nodes in self.unavailable().items()}


def _claims(self: fit.Fit) -> dict[ClaimRef, Claim]:
    return {ref: ref.found for ref in self.demand.claims if isinstance(ref.found, Claim)}


def _least_devices(self: fit.Fit) -> int:
    return sum(claim.least_devices for claim in self.claimed.claims)


def _local_devices(self: fit.Fit) -> int:
    reached = [table for nodes, table in self.inventory.devices.roaming if nodes & self.holding]
    return max(_least_devices(self) - sum(len(table.facts) for table in reached), 0)


claims = property(_claims)
devices = property(_least_devices)
local_devices = property(_local_devices)
case_ailments = property(lambda case: ailments(case.fit))
may_hide_hami = property(lambda inventory: inventory.awaits(NVIDIA_GPU))


def updated(self: Index, changes: Mapping[Hashable, Node | None]) -> Index:
    pools = {k: as_pool([n]) for k, n in changes.items() if n and Trait.POOL in n.traits}
    return self.with_changes(
        {key: None if key in pools else node for key, node in changes.items()},
        {key: pools.get(key) for key in changes if key in pools or key in self.pools},
    )


def pool_nodes(discovered: Iterable[Node], overlays: list[Overlay], config: Config) -> list[Node]:
    found = [as_pool([overlaid(n, overlays) if POOL_LABEL in n.labels else n]) for n in discovered]
    pools = (configured(pool, config) for pool in with_declared(found, config))
    return [shape for pool in pools for shape in shapes_of(pool)]


def with_sharing(node: Node, hami_cards: int = 0) -> Node:
    if hami_cards:
        cap = max(hami_cards, integer(node.labels.get(f"{NVIDIA_GPU}.count")) or 0)
        node = replace(node, sizes=node.sizes | {CONTAINER_CAP: cap})
    return with_platforms(node)


def is_queued(workload: Workload, inventory: view.Inventory) -> bool:
    return kueue.PLATFORM.queues(workload, inventory)


def may_be_queued(workload: Workload, inventory: view.Inventory) -> bool:
    return kueue.PLATFORM.may_queue(workload, inventory)
