"""NVIDIA's GPU operator: the labels by which it tells how a node's cards are cut and shared."""

from msgspec.structs import replace

from webhook.decode.node import NodeObject
from webhook.model.demand import Demand
from webhook.model.nodes import Node, NodeRecord, Trait
from webhook.model.vendors import NVIDIA
from webhook.platforms.base import Platform

_STRATEGIES = ("time-slicing", "mps")
_SIGNS = tuple(
    f"nvidia.com/{name}"
    for name in ("device-plugin.config", "mig.config", "gpu.replicas", "gpu.sharing-strategy")
)
_MIG_STATE = "nvidia.com/mig.config.state"


class GpuOperator(Platform):
    name = "NVIDIA's GPU operator"

    def read_node(self, node: NodeObject, record: NodeRecord) -> NodeRecord:
        if record.labels.get(_MIG_STATE) in ("pending", "rebooting"):
            return replace(record, repartitioning=NVIDIA.name)
        return record

    def finish_node(self, node: Node) -> Node:
        shared = {name for name in node.sizes if _is_shared(name, node)}
        if shared:
            node = replace(node, shared=node.shared | shared)
        signs = [node.labels[key] for key in _SIGNS if key in node.labels]
        if shared or any(map(_is_on, signs)) or not node.choices.keys().isdisjoint(_SIGNS):
            node = node.marked(Trait.SHARING)
        return node

    def may_share(self, demand: Demand) -> bool:
        return any(map(demand.requirement_on, _SIGNS))


def _is_on(value: str) -> bool:
    return value not in ("1", "none", "all-disabled")


def _is_shared(name: str, node: Node) -> bool:
    if name.endswith(".shared"):
        return True
    is_renamed = node.sizes.get(f"{name}.shared")
    return node.labels.get(f"{name}.sharing-strategy") in _STRATEGIES and not is_renamed


PLATFORM = GpuOperator()
