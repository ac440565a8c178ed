"""The kinds that the report reads besides the inventory's. The webhook watches none of them."""

from collections.abc import Callable
from typing import Any, TypeVar

from webhook.decode import controllers, event, live_pod, queues
from webhook.decode.base import Object
from webhook.decode.sources import Source
from webhook.decode.volcano_job import VolcanoJob

R = TypeVar("R")


def _source(
    group: str, kind: str, shape: type[Object], decode: Callable[[Any], R | None]
) -> Source[R]:
    plural = f"{kind.lower()}s"
    return Source(
        group, kind, plural, shape, decode, namespaced=True, annotations=live_pod.ANNOTATIONS
    )


PODS = _source("", "Pod", live_pod.PodObject, live_pod.decode_pod)
EVENTS = _source("", "Event", event.EventObject, event.decode_event)
QUOTAS = _source("", "ResourceQuota", controllers.QuotaObject, controllers.decode_quota)
DEPLOYMENTS = _source("apps", "Deployment", controllers.Replicated, controllers.decode_deployment)
STATEFUL_SETS = _source(
    "apps", "StatefulSet", controllers.Replicated, controllers.decode_stateful_set
)
DAEMON_SETS = _source("apps", "DaemonSet", controllers.DaemonSet, controllers.decode_daemon_set)
JOBS = _source("batch", "Job", controllers.JobObject, controllers.decode_job)
VOLCANO_JOBS = _source("batch.volcano.sh", "Job", VolcanoJob, controllers.decode_volcano_job)
POD_GROUPS = _source("scheduling.volcano.sh", "PodGroup", queues.PodGroup, queues.decode_pod_group)
KUEUE_WORKLOADS = _source(
    "kueue.x-k8s.io", "Workload", queues.KueueWorkload, queues.decode_kueue_workload
)

ACTIVITY_SOURCES: tuple[Source[Any], ...] = (
    PODS,
    EVENTS,
    QUOTAS,
    DEPLOYMENTS,
    STATEFUL_SETS,
    DAEMON_SETS,
    JOBS,
    VOLCANO_JOBS,
    POD_GROUPS,
    KUEUE_WORKLOADS,
)
