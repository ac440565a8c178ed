"""What the core asks of an outside system. A platform overrides only what it needs."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, Protocol, TypeVar

from webhook.config import Config
from webhook.decode.node import NodeObject
from webhook.decode.sources import Source
from webhook.model.activity import Controller, Event, QueueEntry
from webhook.model.demand import Demand
from webhook.model.nodes import Node, NodeRecord, Trait
from webhook.model.pools import Pool
from webhook.model.queues import Queue, Queueing
from webhook.model.records import NodeGroup
from webhook.model.selectors import Requirement
from webhook.model.workload import Workload
from webhook.platforms.scale_ups import Outlook
from webhook.state import ClusterState

R = TypeVar("R")
# The events about an object, oldest first, by its kind, namespace and name.
Events = Callable[[str, str, str], list[Event]]


class Cluster(Protocol):
    """What a platform may ask of the inventory."""

    config: Config
    state: ClusterState

    @property
    def is_open(self) -> bool: ...

    @property
    def has_accelerators(self) -> bool: ...

    @property
    def offered_names(self) -> list[str]: ...

    def offers_domain(self, domain: str) -> bool: ...

    def has(self, trait: str) -> bool: ...

    def awaits(self, resource: str) -> bool: ...


class Platform:
    name: str

    # What it watches.

    sources: tuple[Source[Any], ...] = ()
    # Prefixes of the annotations that `read_node` looks at; a snapshot keeps no others.
    node_annotations: tuple[str, ...] = ()

    # The signs of it.

    # The trait that `read_node` gives to its nodes, if it has one of its own.
    trait = ""
    # What a node with that trait is called as evidence that other nodes may appear, if it is that.
    sign = ""

    def read_node(self, node: NodeObject, record: NodeRecord) -> NodeRecord:
        """The record with what the platform's labels, annotations and taints tell."""
        return record

    def finish_node(self, node: Node) -> Node:
        """A healed node, or a pool's shape, with the way in which it shares its devices."""
        return node

    # The pools that it brings.

    # Those of its sources that `pools` reads.
    pool_sources: tuple[Source[Any], ...] = ()
    # The node labels whose value is the name of the node's pool.
    pool_labels: tuple[str, ...] = ()

    def pools(self, state: ClusterState, config: Config) -> Iterable[Pool]:
        return (pool for source in self.pool_sources for pool in pools_of(source, state))

    def node_groups(self, state: ClusterState) -> Iterable[NodeGroup]:
        """Groups of which it tells a name and a size, and nothing of their nodes."""
        return ()

    def machine_types(self, config: Config) -> Pool | None:
        """All that its cloud sells. It is asked only where its trait shows."""
        return None

    def grows_unseen_groups(self, cluster: Cluster) -> bool:
        """Whether it is at work on groups whose machines can't be seen."""
        return False

    def keeps_from_unseen_groups(self, requirement: Requirement, cluster: Cluster) -> bool:
        """Whether the requirement is on a label that it gives only to nodes of its own pools."""
        return False

    def may_share(self, demand: Demand) -> bool:
        """Whether the pod selects nodes that are set up to advertise a card several times."""
        return self.shares_per_card(demand) > 1

    def shares_per_card(self, demand: Demand) -> int:
        """The most times that a card is advertised on nodes that meet the pod's selection."""
        return 1

    # The names that it serves.

    # Its schedulers, if they respect allocatable, selectors and required affinity.
    schedulers: tuple[str, ...] = ()

    def serves(self, resource: str, cluster: Cluster) -> bool:
        """Whether it hands out this name, so that no node need list it."""
        return False

    def enforces_limits(self, resource: str, cluster: Cluster) -> bool:
        """Whether it reads the quota key `limits.<resource>`, which Kubernetes ignores."""
        return False

    # What it adds to pods.

    def amend(self, workload: Workload, demand: Demand, cluster: Cluster) -> Demand:
        """The demand as the platform will have left it by the time that it is scheduled."""
        return demand

    # The kind of the queues that work names.
    queue_source: Source[Any] | None = None

    def queues(self, workload: Workload, cluster: Cluster) -> bool:
        """Whether it holds this workload suspended until it is its turn."""
        return False

    def queueing(
        self, workload: Workload, sized: Callable[[Demand], Demand], cluster: Cluster
    ) -> Queueing | None:
        """Its queue for this workload. `sized` adds the resources that admission gives a pod."""
        return None

    def open_queues(self, namespace: str, cluster: Cluster) -> Iterable[Queue]:
        """Its queues that work in this namespace can name."""
        return ()

    # The doubt that it raises. Each text is a reason not to refuse, or empty.

    # Whether, where its trait shows, pods run on nodes that can't be seen from here.
    hides_nodes = False
    # The value of `managedBy` with which it runs a workload in another cluster.
    remote_manager: str | None = None

    def doubt_about_workload(self, workload: Workload, cluster: Cluster) -> str:
        return ""

    def doubt_about_queues(self, cluster: Cluster) -> str:
        """For all of its queues, if it has any."""
        return ""

    def doubt_about_name(self, resource: str, is_misspelt: bool, cluster: Cluster) -> str:
        """For a name that nothing is seen to offer."""
        return ""

    def doubt_about_selection(self, demand: Demand) -> str:
        """For a selection that matches no node."""
        return ""

    def doubt_about_limits(self, keys: tuple[str, ...], cluster: Cluster) -> str:
        """For a quota with a `limits.` key that nothing is seen to enforce."""
        return ""

    def required_label(self, demand: Demand, cluster: Cluster) -> str:
        """A label without which it may refuse this pod, if the pod doesn't select on it."""
        return ""

    def is_waived(self, demand: Demand) -> bool:
        """Whether the pod is exempt from the rules that only this platform enforces."""
        return False

    # How its events and its queues read, for the report.

    # Its entries for work that it keeps suspended or gated, its gates' prefix, and the label
    # that names a workload's queue.
    held_work: Source[QueueEntry] | None = None
    gate_prefix = ""
    queue_label = ""
    # Its scheduler's groups of pods, and its own kind of job.
    pod_groups: Source[QueueEntry] | None = None
    jobs: Source[Controller] | None = None

    def wrote(self, reason: str, message: str) -> bool:
        """Whether an event is one of its own about a scale-up."""
        return False

    def sequels(self, event: Event, events: Events) -> Iterable[Event]:
        """What became of the scale-up that a pod's event tells of, from other objects' events."""
        return ()

    def outlook(self, event: Event, pools: Collection[str]) -> Outlook | None:
        """What an event that it wrote means for a pod that these pools may hold."""
        return None

    def group_outlook(self, group: NodeGroup, events: Events) -> Outlook | None:
        """What one of its node groups is doing."""
        return None


def pools_of(source: Source[Any], state: ClusterState) -> Iterator[Pool]:
    """Those of a kind's records that are pools. One that was just deleted is doubt."""
    held = state.all(source)
    yield from (record for record in held.values() if isinstance(record, Pool))
    for key, record in state.deleted(source).items():
        if key not in held and isinstance(record, Pool):
            yield record.reshaped(lambda shape: shape.marked(Trait.SPECULATIVE))
