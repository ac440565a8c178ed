"""Which pods are on which nodes, and what they leave free."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from webhook.decode import sources
from webhook.inventory import bitsets
from webhook.inventory.bitsets import Nodes, Planes
from webhook.inventory.view import Inventory
from webhook.model.activity import Pod
from webhook.model.nodes import DRA_DEVICES, Node
from webhook.model.quantity import PODS, is_native
from webhook.model.vendors import DEVICE_CLASS_PREFIX
from webhook.model.workload import Owner


class Occupancy:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        live = inventory.live
        self._nodes = {
            node.name: (slot, node)
            for slot, node in zip(bitsets.slots_of(live), inventory.index.nodes(live), strict=True)
        }
        self._pods: dict[str, list[Pod]] = defaultdict(list)
        self._used: dict[str, Counter[str]] = defaultdict(Counter)
        self._free: dict[str, tuple[Planes, Nodes]] = {}
        self._by_workload: dict[tuple[str, Owner], list[Pod]] = defaultdict(list)
        self._counted_claims: set[str] = set()
        # Replicas ask for the same, so they share one dict and one owner.
        self._requests: dict[tuple[tuple[str, int], ...], dict[str, int]] = {}
        self._class_names = {
            each.extended_resource for each in inventory.state.all(sources.DEVICE_CLASSES).values()
        }

    def add(self, pod: Pod) -> None:
        """A bound pod holds its requests until it finishes: starting, running or Terminating."""
        if pod.is_finished or pod.node not in self._nodes:
            return
        held = pod.resources | {PODS: 1}
        if devices := self._dra_devices(pod):
            held[DRA_DEVICES] = devices
        siblings = self._by_workload[pod.namespace, pod.workload]
        pod = replace(
            pod,
            workload=siblings[0].workload if siblings else pod.workload,
            resources=self._requests.setdefault(tuple(held.items()), held),
            waiting=None,
        )
        siblings.append(pod)
        self._pods[pod.node].append(pod)
        used = self._used[pod.node]
        for name, amount in held.items():
            used[name] += amount

    def knows(self, node: str) -> bool:
        return node in self._nodes

    def node(self, name: str) -> Node:
        return self._nodes[name][1]

    def is_among(self, name: str, among: Nodes) -> bool:
        return bool(among >> self._nodes[name][0] & 1)

    def on(self, among: Nodes) -> Iterator[Pod]:
        for node in self._inventory.index.nodes(among & self._inventory.live):
            yield from self.on_node(node.name)

    def on_node(self, name: str) -> Iterable[Pod]:
        return self._pods.get(name, ())

    def of_workload(self, namespace: str, workload: Owner) -> list[Pod]:
        return self._by_workload.get((namespace, workload), [])

    def siblings(self, pod: Pod) -> list[Pod]:
        return self.of_workload(pod.namespace, pod.workload)

    def used(self, node: Node, resource: str) -> int:
        return self._used[node.name][resource]

    def with_room(self, needs: Mapping[str, int], among: Nodes) -> Nodes:
        """Nodes that have this much free, or whose size is unknown."""
        for resource, amount in needs.items():
            planes, unsized = self._planes(resource)
            among &= bitsets.at_least(planes, amount) | unsized
        return among

    def most_free(self, resource: str, among: Nodes) -> int:
        return bitsets.largest(self._planes(resource)[0], among)

    def total_free(self, resource: str, among: Nodes) -> int:
        return bitsets.total(self._planes(resource)[0], among)

    def _planes(self, resource: str) -> tuple[Planes, Nodes]:
        if resource not in self._free:
            by_amount: dict[int, list[int]] = defaultdict(list)
            unsized = []
            for slot, node in self._nodes.values():
                has = node.sizes if is_native(resource) else node.advertised
                if resource in has:
                    by_amount[max(has[resource] - self.used(node, resource), 0)].append(slot)
                elif is_native(resource):
                    unsized.append(slot)
            planes = tuple(
                bitsets.from_slots(
                    [s for n, same in by_amount.items() if n >> bit & 1 for s in same]
                )
                for bit in range(max(by_amount, default=0).bit_length())
            )
            self._free[resource] = planes, bitsets.from_slots(unsized)
        return self._free[resource]

    def _dra_devices(self, pod: Pod) -> int:
        """The fewest that the pod can be holding. A claim that pods share counts once."""
        devices = 0
        for name in pod.claims:
            key = f"{pod.namespace}/{name}"
            claim = self._inventory.state.all(sources.CLAIMS).get(key)
            if claim and claim.allocated and key not in self._counted_claims:
                self._counted_claims.add(key)
                devices += claim.least_devices
        if not self._class_names:
            return devices
        for name, amount in pod.resources.items():
            by_class = name in self._class_names or name.startswith(DEVICE_CLASS_PREFIX)
            if by_class and name not in self.node(pod.node).advertised:
                devices += amount
        return devices
