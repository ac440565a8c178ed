"""Memory with many volumes, queues and quotas, and how a review grows with a gang's roles."""

import time
from functools import partial

from benchmarks import fleet
from benchmarks.fleet import GPU, HOSTNAME, Json
from benchmarks.measure import create_all, pss, row
from webhook.config import Config
from webhook.inventory.loading import load_inventory
from webhook.judge.decision import Context
from webhook.judge.judge import judge
from webhook.sandbox.control_plane import ControlPlane
from webhook.sandbox.crds import crd, install_crds
from webhook.sandbox.local_webhook import LocalWebhook

_KUEUE = "kueue.x-k8s.io"
_API = f"/apis/{_KUEUE}/v1beta2"
_HOME = "/namespaces/default"


def _volume(nodes: int, i: int) -> Json:
    """Each on one node, which costs more than a zone that thousands share."""
    there = {"key": HOSTNAME, "operator": "In", "values": [fleet.node_name(i % nodes)]}
    spec = {
        "capacity": {"storage": "1Ti"},
        "accessModes": ["ReadWriteOnce"],
        "local": {"path": f"/mnt/{i}"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [there]}]}},
    }
    return {"metadata": {"name": f"pvc-{i:036}"}, "spec": spec}


def _claim(i: int) -> Json:
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Ti"}},
        "volumeName": f"pvc-{i:036}",
    }
    bound = {"pv.kubernetes.io/bind-completed": "yes"}
    return {"metadata": {"name": f"checkpoints-{i}", "annotations": bound}, "spec": spec}


def _queue(kind: str, i: int) -> Json:
    sizes = {GPU: 16, "cpu": 512, "memory": "4Ti"}
    quotas = [{"name": name, "nominalQuota": size} for name, size in sizes.items()]
    flavors = [{"name": name, "resources": quotas} for name in ("reserved", "spot")]
    groups = [{"coveredResources": list(sizes), "flavors": flavors}]
    spec: Json = {"cohortName": f"lab-{i // 50}", "namespaceSelector": {}, "resourceGroups": groups}
    if kind == "LocalQueue":
        spec = {"clusterQueue": f"team-{i}"}
    metadata = {"name": f"team-{i}"}
    return {"apiVersion": f"{_KUEUE}/v1beta2", "kind": kind, "metadata": metadata, "spec": spec}


def _quota(i: int) -> Json:
    hard = {f"requests.{GPU}": 16, "requests.cpu": 512, "requests.memory": "4Ti"}
    return {"metadata": {"name": f"team-{i}"}, "spec": {"hard": hard}}


def _gang(roles: int) -> Json:
    template = {"spec": fleet.pod("", {GPU: "1"})["spec"]}
    tasks = [{"name": f"role-{i}", "replicas": 1, "template": template} for i in range(roles)]
    metadata = {"name": "gang", "namespace": "other"}
    kind = {"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job"}
    return kind | {"metadata": metadata, "spec": {"tasks": tasks}}


def _growth(plane: ControlPlane) -> None:
    inventory = load_inventory(plane.api, Config())

    def cost(roles: int) -> float:
        gang, began = _gang(roles), time.process_time()
        judge(gang, inventory, Context(admitted=True))
        return time.process_time() - began

    small, large = (min(cost(roles) for _ in range(5)) for roles in (300, 3000))
    figures = f"{small * 1000:.0f} ms and {large * 1000:.0f} ms of CPU"
    row("A gang of 300 roles, and of 3,000", figures, f"{large / small:.1f}x")


def run(plane: ControlPlane, nodes: int) -> None:
    volumes, queues = nodes * 4, nodes * 2 // 5
    _growth(plane)
    install_crds(
        plane,
        [
            crd(_KUEUE, "ClusterQueue", "clusterqueues", "v1beta2", namespaced=False),
            crd(_KUEUE, "LocalQueue", "localqueues", "v1beta2"),
        ],
    )
    create_all(plane, "/api/v1/persistentvolumes", partial(_volume, nodes), volumes)
    create_all(plane, f"/api/v1{_HOME}/persistentvolumeclaims", _claim, volumes)
    create_all(plane, f"{_API}/clusterqueues", partial(_queue, "ClusterQueue"), queues)
    create_all(plane, f"{_API}{_HOME}/localqueues", partial(_queue, "LocalQueue"), queues)
    create_all(plane, f"/api/v1{_HOME}/resourcequotas", _quota, queues)
    with LocalWebhook(plane) as webhook:
        # A first queued pod makes the webhook work out the cohorts.
        pod = fleet.pod("queued", {GPU: "1"})
        pod["metadata"] |= {"namespace": "default", "labels": {f"{_KUEUE}/queue-name": "team-0"}}
        request = {"uid": "1", "operation": "CREATE", "namespace": "default", "object": pod}
        review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
        url = f"{webhook.url}/validate"
        answer = webhook.http.request("POST", url, json=review | {"request": request})
        if not answer.json()["response"]["allowed"]:
            raise RuntimeError(f"the review failed: {answer.data!r}")
        used = pss(webhook.process.popen.pid)
    what = f"{volumes:,} volumes and as many claims, {queues:,} queues and as many quotas"
    row(f"Memory with {nodes:,} nodes, {what}", f"{used:.0f} MiB", "under 200 MiB", used < 200)
