"""Volcano: its shares of a GPU, and what it says about the jobs that it holds back."""

from webhook.decode.activity import activity_source
from webhook.decode.base import Object, Shape
from webhook.decode.controllers import controller_record
from webhook.decode.node import NodeObject
from webhook.decode.status import Explained, condition, seconds
from webhook.decode.volcano_job import VolcanoJob
from webhook.model import vendors
from webhook.model.activity import Controller, QueueEntry
from webhook.model.nodes import NodeRecord
from webhook.platforms.base import Cluster, Platform

_CARDS = "volcano.sh/node-vgpu-register"


class _GroupSpec(Shape, frozen=True):
    queue: str = "default"


class _GroupStatus(Shape, frozen=True):
    phase: str = ""
    conditions: tuple[Explained, ...] = ()


class PodGroup(Object, frozen=True):
    spec: _GroupSpec = _GroupSpec()
    status: _GroupStatus = _GroupStatus()


def decode_pod_group(group: PodGroup) -> QueueEntry | None:
    metadata, status = group.metadata, group.status
    if status.phase not in ("", "Pending", "Inqueue"):
        return None
    return QueueEntry(
        metadata.namespace or "default",
        metadata.name,
        metadata.owners,
        group.spec.queue,
        condition(status.conditions, "Unschedulable").message,
        seconds(metadata.creation_timestamp),
        is_admitted=status.phase == "Inqueue",
    )


def decode_volcano_job(job: VolcanoJob) -> Controller | None:
    state = job.status.state
    if state.phase not in ("", "Pending", "Inqueue"):
        return None
    return controller_record(job, "batch.volcano.sh", "Job", state.message, job.spec.queue)


JOBS = activity_source("batch.volcano.sh", "Job", VolcanoJob, decode_volcano_job)
POD_GROUPS = activity_source("scheduling.volcano.sh", "PodGroup", PodGroup, decode_pod_group)


class Volcano(Platform):
    name = "Volcano"
    trait = "volcano-vgpu"
    node_annotations = (_CARDS,)
    schedulers = ("volcano",)
    pod_groups = POD_GROUPS
    jobs = JOBS

    def read_node(self, node: NodeObject, record: NodeRecord) -> NodeRecord:
        return record.marked(self.trait) if _CARDS in node.metadata.annotations else record

    def serves(self, resource: str, cluster: Cluster) -> bool:
        return resource in vendors.VOLCANO_NAMES and cluster.has(self.trait)


PLATFORM = Volcano()
