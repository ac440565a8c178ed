"""Kueue: which work it queues, and what it says about the work that it holds back."""

from msgspec.structs import replace

from webhook.decode.activity import activity_source
from webhook.decode.base import Object, Shape
from webhook.decode.pod import PodTemplate, decode_demand
from webhook.decode.sources import Source
from webhook.decode.status import Explained, condition, seconds
from webhook.model.activity import QueueEntry
from webhook.model.demand import Demand
from webhook.model.labels import QUEUE_LABEL
from webhook.model.records import Present
from webhook.model.workload import Workload
from webhook.platforms.base import Cluster, Platform

_GROUP = "kueue.x-k8s.io"
MULTIKUEUE = f"{_GROUP}/multikueue"


class _PodSet(Shape, frozen=True):
    template: PodTemplate = PodTemplate()


class _KueueSpec(Shape, frozen=True):
    queue_name: str = ""
    active: bool = True
    pod_sets: tuple[_PodSet, ...] = ()


class _Check(Shape, frozen=True):
    name: str = ""
    state: str = ""
    message: str = ""


class _KueueStatus(Shape, frozen=True):
    conditions: tuple[Explained, ...] = ()
    admission_checks: tuple[_Check, ...] = ()


class KueueWorkload(Object, frozen=True):
    spec: _KueueSpec = _KueueSpec()
    status: _KueueStatus = _KueueStatus()


def decode_kueue_workload(workload: KueueWorkload) -> QueueEntry | None:
    metadata, spec, conditions = workload.metadata, workload.spec, workload.status.conditions
    if any(condition(conditions, end).status == "True" for end in ("Admitted", "Finished")):
        return None
    reserved = condition(conditions, "QuotaReserved")
    if not spec.active:
        message = f"it is deactivated. {condition(conditions, 'Evicted').message}".strip()
    elif reserved.status == "True":
        message = "; ".join(
            f"the admission check {check.name} is {check.state}: {check.message}".rstrip(": ")
            for check in workload.status.admission_checks
            if check.state != "Ready"
        )
    else:
        message = reserved.message or reserved.reason
    return QueueEntry(
        metadata.namespace or "default",
        metadata.name,
        metadata.owners,
        spec.queue_name,
        message,
        seconds(metadata.creation_timestamp),
        tuple(decode_demand(s.template.spec, s.template.metadata) for s in spec.pod_sets),
    )


def _default_queue(queue: Object) -> Present | None:
    return Present() if queue.metadata.name == "default" else None


WORKLOADS = activity_source(_GROUP, "Workload", KueueWorkload, decode_kueue_workload)
DEFAULT_QUEUES = Source(
    _GROUP, "LocalQueue", "localqueues", Object, _default_queue, namespaced=True
)
MULTIKUEUE_CLUSTERS = Source(
    _GROUP, "MultiKueueCluster", "multikueueclusters", Object, lambda _: Present()
)


class Kueue(Platform):
    name = "Kueue"
    sources = (DEFAULT_QUEUES, MULTIKUEUE_CLUSTERS)
    remote_manager = MULTIKUEUE
    held_work = WORKLOADS
    gate_prefix = f"{_GROUP}/"
    queue_label = QUEUE_LABEL

    def queues(self, workload: Workload, cluster: Cluster) -> bool:
        subject = workload.subject
        return (
            QUEUE_LABEL in subject.labels
            or any(QUEUE_LABEL in pod_set.demand.labels for pod_set in workload.pod_sets)
            or isinstance(cluster.state.get(DEFAULT_QUEUES, "default", subject.namespace), Present)
        )

    def may_queue(self, workload: Workload, cluster: Cluster) -> bool:
        return DEFAULT_QUEUES in cluster.state.unreadable or self.queues(workload, cluster)

    def amend(self, workload: Workload, demand: Demand, cluster: Cluster) -> Demand:
        if self.may_queue(workload, cluster):
            return replace(demand, gains_labels=True, gains_tolerations=True)
        return demand

    def doubt_about_workload(self, workload: Workload, cluster: Cluster) -> str:
        state = cluster.state
        has_workers = state.all(MULTIKUEUE_CLUSTERS) or MULTIKUEUE_CLUSTERS in state.unreadable
        if has_workers and self.may_queue(workload, cluster):
            return "MultiKueue may run it in another cluster"
        return ""


PLATFORM = Kueue()
