"""NVIDIA's GPU operator: the labels by which it tells how a node's cards are shared."""

from msgspec.structs import replace

from webhook.model.nodes import Node
from webhook.platforms.base import Platform

_STRATEGIES = ("time-slicing", "mps")


class GpuOperator(Platform):
    name = "NVIDIA's GPU operator"

    def finish_node(self, node: Node) -> Node:
        shared = {name for name in node.sizes if _is_shared(name, node)}
        return replace(node, shared=node.shared | shared) if shared else node


def _is_shared(name: str, node: Node) -> bool:
    if name.endswith(".shared"):
        return True
    is_renamed = node.sizes.get(f"{name}.shared")
    return node.labels.get(f"{name}.sharing-strategy") in _STRATEGIES and not is_renamed


PLATFORM = GpuOperator()
