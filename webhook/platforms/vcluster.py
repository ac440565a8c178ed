"""vcluster: its pods run on the host cluster's nodes."""

from webhook.decode.node import NodeObject
from webhook.model.nodes import NodeRecord
from webhook.platforms.base import Platform


class Vcluster(Platform):
    name = "vcluster"
    trait = "vcluster"
    sign = "vcluster's fake nodes"
    hides_nodes = True

    def read_node(self, node: NodeObject, record: NodeRecord) -> NodeRecord:
        is_fake = record.labels.get("vcluster.loft.sh/fake-node") == "true"
        return record.marked(self.trait) if is_fake else record


PLATFORM = Vcluster()
