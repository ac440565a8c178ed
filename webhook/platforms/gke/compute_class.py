"""GKE's ComputeClasses: each priority is a kind of node that GKE can make."""

import re

from webhook.decode.base import Object, Shape
from webhook.decode.sources import Source
from webhook.model import vendors
from webhook.model.nodes import ADAPTERS, NATIVE, WELL_KNOWN, Node, Trait
from webhook.model.pools import Pool
from webhook.model.releases import RELEASE_ANNOTATIONS

COMPUTE_CLASS = "cloud.google.com/compute-class"
# GKE supplies these without an object.
BUILT_IN_CLASSES = (
    "Accelerator",
    "Balanced",
    "Performance",
    "Scale-Out",
    "autopilot",
    "autopilot-spot",
)
TRAIT = "gke"
_GPU_MACHINE = r"[ag]\d.*"
_TPU_MACHINE = r"(ct|tpu)\d.*"


class Gpu(Shape, frozen=True):
    type: str = ""
    count: int = 0
    gpu_sharing: dict[str, object] | None = None


class Tpu(Shape, frozen=True):
    type: str = ""
    count: int = 0
    topology: str = ""


class Priority(Shape, frozen=True):
    gpu: Gpu | None = None
    tpu: Tpu | None = None
    machine_type: str = ""
    machine_family: str = ""
    nodepools: tuple[str, ...] = ()
    node_labels: dict[str, str] = {}


class NodePoolConfig(Shape, frozen=True):
    node_labels: dict[str, str] = {}


class ComputeClassSpec(Shape, frozen=True):
    priorities: tuple[Priority, ...] = ()
    node_pool_config: NodePoolConfig = NodePoolConfig()
    when_unsatisfiable: str = ""


class ComputeClass(Object, frozen=True):
    spec: ComputeClassSpec = ComputeClassSpec()


def decode_compute_class(compute_class: ComputeClass) -> Pool:
    spec = compute_class.spec
    priorities = spec.priorities
    if spec.when_unsatisfiable == "ScaleUpAnyway" or not priorities:
        priorities += (Priority(),)
    name = compute_class.metadata.name
    labels = spec.node_pool_config.node_labels | {COMPUTE_CLASS: name}
    shapes = tuple(_node(name, labels, priority) for priority in priorities)
    return Pool(name, shapes, requested_by=COMPUTE_CLASS, releases=compute_class.metadata.releases)


def _node(name: str, class_labels: dict[str, str], priority: Priority) -> Node:
    labels = class_labels | priority.node_labels
    machine = priority.machine_type or priority.machine_family
    traits = {TRAIT}
    devices: dict[str, int] = {}  # 0 where the count is unknown
    if gpu := priority.gpu:
        labels[vendors.GKE_GPU_TYPE] = gpu.type
        devices[vendors.NVIDIA_GPU] = 0 if gpu.gpu_sharing else gpu.count
    elif tpu := priority.tpu:
        labels |= {vendors.TPU_TYPE: tpu.type, vendors.TPU_TOPOLOGY: tpu.topology}
        devices[vendors.TPU] = tpu.count
    elif re.fullmatch(_GPU_MACHINE, machine):
        devices[vendors.NVIDIA_GPU] = 0
    elif re.fullmatch(_TPU_MACHINE, machine):
        devices[vendors.TPU] = 0
    else:
        traits.add(Trait.SPECULATIVE)
        devices = {vendors.NVIDIA_GPU: 0, vendors.TPU: 0}
    return Node(
        name=name,
        labels={key: value for key, value in labels.items() if value},
        sizes={resource: count for resource, count in devices.items() if count > 0},
        traits=frozenset(traits),
        unsized=frozenset((NATIVE, ADAPTERS, *devices)),
        unlabelled=frozenset((WELL_KNOWN,)),
    )


COMPUTE_CLASSES = Source(
    "cloud.google.com",
    "ComputeClass",
    "computeclasses",
    ComputeClass,
    decode_compute_class,
    annotations=RELEASE_ANNOTATIONS,
    sign="a GKE ComputeClass",
    is_remembered=True,
)
