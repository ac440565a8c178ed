"""A cluster that Karpenter grows and Kueue shares out, and Jobs that go through its queues."""

import random
from collections.abc import Iterator

from benchmarks import fleet
from benchmarks.fleet import GPU, MODELS, PRODUCT, Json
from benchmarks.measure import create_all
from webhook.sandbox.control_plane import ControlPlane
from webhook.sandbox.crds import crd, install_crds

POOLS = 20
QUEUES = 20
# Without it, what fits no pool would only warn.
CONFIG = {"inventory": "complete"}
KINDS = ("too many", "wrong model", "misspelt name", *["admitted"] * 3)
_KUEUE = "kueue.x-k8s.io"


def _object(api_version: str, kind: str, name: str, spec: Json) -> Json:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def _node(i: int) -> Json:
    node = fleet.node(i)
    node["metadata"]["labels"]["karpenter.sh/nodepool"] = f"pool-{i % POOLS}"
    return node


def _pool(i: int) -> Json:
    model, gpus, _, _ = MODELS[i % len(MODELS)]
    allowed = {
        "karpenter.k8s.aws/instance-gpu-count": [str(gpus)],
        "karpenter.sh/capacity-type": ["spot" if i % 2 else "on-demand"],
        "topology.kubernetes.io/zone": [f"zone-{n}" for n in range(3)],
    }
    claim = {
        "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"},
        "requirements": [{"key": k, "operator": "In", "values": v} for k, v in allowed.items()],
        "taints": [{"key": GPU, "value": "present", "effect": "NoSchedule"}],
    }
    template = {"metadata": {"labels": {PRODUCT: model}}, "spec": claim}
    spec = {"template": template, "limits": {GPU: "256"}}
    return _object("karpenter.sh/v1", "NodePool", f"pool-{i}", spec)


def _queues() -> Iterator[Json]:
    version = f"{_KUEUE}/v1beta1"
    quotas = {GPU: "32", "cpu": "1000", "memory": "16Ti"}
    resources = [{"name": name, "nominalQuota": amount} for name, amount in quotas.items()]
    flavors = [{"name": model.lower(), "resources": resources} for model, *_ in MODELS]
    for model, *_ in MODELS:
        yield _object(version, "ResourceFlavor", model.lower(), {"nodeLabels": {PRODUCT: model}})
    for i in range(QUEUES):
        groups = [{"coveredResources": list(quotas), "flavors": flavors}]
        spec = {"cohort": f"cohort-{i % 4}", "namespaceSelector": {}, "resourceGroups": groups}
        yield _object(version, "ClusterQueue", f"team-{i}", spec)
        yield _object(version, "LocalQueue", f"team-{i}", {"clusterQueue": f"team-{i}"})


def install(plane: ControlPlane, nodes: int) -> None:
    crds = [
        crd("karpenter.sh", "NodePool", "nodepools", "v1", namespaced=False),
        crd(_KUEUE, "ResourceFlavor", "resourceflavors", "v1beta1", namespaced=False),
        crd(_KUEUE, "ClusterQueue", "clusterqueues", "v1beta1", namespaced=False),
        crd(_KUEUE, "LocalQueue", "localqueues", "v1beta1"),
    ]
    install_crds(plane, crds)
    plane.apply(*map(_pool, range(POOLS)), *_queues())
    create_all(plane, "/api/v1/nodes", _node, nodes)


def job(pod: Json, rng: random.Random, *, is_queued: bool) -> Json:
    metadata = pod["metadata"]
    if is_queued:
        queue = {f"{_KUEUE}/queue-name": f"team-{rng.randrange(QUEUES)}"}
        metadata = metadata | {"labels": metadata["labels"] | queue}
    spec = {"suspend": is_queued, "template": {"spec": pod["spec"]}}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}
