"""vcluster: its pods run on the host cluster's nodes."""

from webhook.decode.node import NodeObject
from webhook.model.nodes import NodeRecord
from webhook.platforms.base import Platform

# On a copy of a real node. By default only those that host its pods are copied.
_SYNCED = "vcluster.loft.sh/managed-labels"


class Vcluster(Platform):
    name = "vcluster"
    trait = "vcluster"
    sign = "vcluster's nodes"
    node_annotations = (_SYNCED,)
    hides_nodes = True

    def read_node(self, node: NodeObject, record: NodeRecord) -> NodeRecord:
        is_fake = record.labels.get("vcluster.loft.sh/fake-node") == "true"
        is_copy = _SYNCED in node.metadata.annotations
        return record.marked(self.trait) if is_fake or is_copy else record


PLATFORM = Vcluster()
