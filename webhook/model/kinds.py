"""The workload kinds that are judged, and where each keeps its pods.

The configuration's `kinds` adds rows of the same form, and the webhook's registration is
written from this table. Paths are dotted; `*` stands for every item of a list or map.
"""

from typing import Literal

from msgspec import Struct

# Arithmetic that paths can't express, implemented in decode/sizing.py.
Sizing = Literal[
    "replicas",
    "deployment",
    "job",
    "cronjob",
    "jobset",
    "volcano",
    "podgroup",
    "lws",
    "kubeflow",
    "ray",
    "notebook",
]

# Values of `managedBy` that name the kind's own controller, in this cluster.
LOCAL_MANAGERS = (
    "",
    "kubernetes.io/job-controller",
    "jobset.sigs.k8s.io/jobset-controller",
    "ray.io/kuberay-operator",
    "kubeflow.org/training-operator",
    "kubeflow.org/mpi-operator",
)


class Pods(Struct, frozen=True, rename="camel", forbid_unknown_fields=True, omit_defaults=True):
    """One pod template, or one for every item of `each`. Other paths start from `each`."""

    template: str
    each: str = ""
    replicas: str = ""
    default_replicas: int = 1


class Kind(Struct, frozen=True, rename="camel", forbid_unknown_fields=True, omit_defaults=True):
    group: str
    kind: str
    pods: tuple[Pods, ...]
    resource: str = ""  # the plural, where it isn't the lower-case kind and an s
    gang: bool = False  # all its pods must run together
    min_available: str = ""  # where it says how many must
    suspend: str = ""
    managed_by: str = ""
    sizing: Sizing = "replicas"

    @property
    def key(self) -> tuple[str, str]:
        return self.group, self.kind

    @property
    def plural(self) -> str:
        return self.resource or f"{self.kind.lower()}s"

    @property
    def is_built_in(self) -> bool:
        """Whether the API server itself validates the pod template."""
        return self.group in ("", "apps", "batch")


_REPLICATED = (Pods("spec.template", replicas="spec.replicas"),)
_SINGLE = (Pods("spec.template"),)


def _kubeflow(kind: str, roles: str, *, gang: bool = True) -> Kind:
    return Kind(
        "kubeflow.org",
        kind,
        (Pods("template", each=f"spec.{roles}ReplicaSpecs.*", replicas="replicas"),),
        gang=gang,
        min_available="spec.runPolicy.schedulingPolicy.minAvailable",
        suspend="spec.runPolicy.suspend",
        managed_by="spec.runPolicy.managedBy",
        sizing="kubeflow",
    )


def _ray(kind: str, cluster: str, *others: Pods) -> Kind:
    head = Pods(f"{cluster}.headGroupSpec.template")
    workers = Pods("template", f"{cluster}.workerGroupSpecs.*", "replicas", default_replicas=0)
    return Kind(
        "ray.io",
        kind,
        (head, workers, *others),
        suspend="spec.suspend",
        managed_by="spec.managedBy",
        sizing="ray",
    )


KINDS = (
    Kind("", "Pod", (Pods(""),)),
    Kind("apps", "Deployment", _REPLICATED, sizing="deployment"),
    Kind("apps", "StatefulSet", _REPLICATED),
    Kind("apps", "ReplicaSet", _REPLICATED),
    Kind("apps", "DaemonSet", _SINGLE),
    Kind(
        "batch",
        "Job",
        (Pods("template", each="spec", replicas="parallelism"),),
        suspend="spec.suspend",
        managed_by="spec.managedBy",
        sizing="job",
    ),
    Kind(
        "batch",
        "CronJob",
        (Pods("template", each="spec.jobTemplate.spec", replicas="parallelism"),),
        suspend="spec.suspend",
        managed_by="spec.jobTemplate.spec.managedBy",
        sizing="cronjob",
    ),
    Kind(
        "batch.volcano.sh",
        "Job",
        (Pods("template", each="spec.tasks.*", replicas="replicas", default_replicas=0),),
        min_available="spec.minAvailable",
        sizing="volcano",
    ),
    Kind("scheduling.volcano.sh", "PodGroup", (), sizing="podgroup"),
    Kind("scheduling.x-k8s.io", "PodGroup", (), sizing="podgroup"),
    Kind(
        "jobset.x-k8s.io",
        "JobSet",
        (Pods("template.spec.template", each="spec.replicatedJobs.*", replicas="replicas"),),
        suspend="spec.suspend",
        managed_by="spec.managedBy",
        sizing="jobset",
    ),
    Kind(
        "leaderworkerset.x-k8s.io",
        "LeaderWorkerSet",
        (
            Pods("spec.leaderWorkerTemplate.leaderTemplate", replicas="spec.replicas"),
            Pods("spec.leaderWorkerTemplate.workerTemplate", replicas="spec.replicas"),
        ),
        sizing="lws",
    ),
    _kubeflow("PyTorchJob", "pytorch"),
    _kubeflow("TFJob", "tf", gang=False),
    _kubeflow("XGBoostJob", "xgb"),
    _kubeflow("PaddleJob", "paddle"),
    _kubeflow("JAXJob", "jax"),
    _kubeflow("MPIJob", "mpi"),
    _ray("RayCluster", "spec"),
    _ray("RayJob", "spec.rayClusterSpec", Pods("spec.submitterPodTemplate")),
    _ray("RayService", "spec.rayClusterConfig"),
    Kind("argoproj.io", "Rollout", _REPLICATED),
    Kind("kubeflow.org", "Notebook", _SINGLE, sizing="notebook"),
)
