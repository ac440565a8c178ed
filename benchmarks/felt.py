"""What users feel: a pod creation through the API server, with and without the webhook."""

import json
import time
from collections import defaultdict
from statistics import median

import yaml

from benchmarks import fleet
from benchmarks.measure import row
from webhook.sandbox.control_plane import ControlPlane
from webhook.sandbox.local_webhook import LocalWebhook

ROUNDS = 6
_PLAIN_MANIFESTS = "deploy/manifests.yaml"
_NO_RULES = '{"webhooks": [{"name": "mutate.gpu-preflight.local", "rules": null}]}'


def _creations(plane: ControlPlane, limits: fleet.Json) -> list[float]:
    times = []
    for i in range(100):
        pod = fleet.pod(f"felt-{i}", limits)
        began = time.perf_counter()
        plane.api.send("POST", "/api/v1/namespaces/default/pods", pod)
        times.append((time.perf_counter() - began) * 1000)
        plane.api.send("DELETE", f"/api/v1/namespaces/default/pods/felt-{i}")
    return times


def _until_a_node_counts(plane: ControlPlane, webhook: LocalWebhook, i: int) -> float:
    """Milliseconds from asking to create a node until a pod that needs it is admitted."""
    node = fleet.node(10**5 + i)
    review = json.loads(next(fleet.reviews(("admitted",), 1)))
    pinned = {fleet.HOSTNAME: node["metadata"]["name"]}
    review["request"]["object"] = fleet.pod("first", {fleet.GPU: "1"}, pinned)

    def is_admitted() -> bool:
        answer = webhook.http.request("POST", f"{webhook.url}/validate", json=review).json()
        return bool(answer["response"]["allowed"])

    if is_admitted():
        raise RuntimeError("a pod was admitted before its node existed")
    began = time.perf_counter()
    plane.api.send("POST", "/api/v1/nodes", node)
    while not is_admitted() and time.perf_counter() < began + 10:
        pass
    elapsed = (time.perf_counter() - began) * 1000
    plane.api.send("DELETE", f"/api/v1/nodes/{node['metadata']['name']}")
    return elapsed


def run(plane: ControlPlane) -> None:
    with open(_PLAIN_MANIFESTS) as file:
        hooks = [each for each in yaml.safe_load_all(file) if each and "webhooks" in each]
    conditions = next(h for h in hooks if "Validating" in h["kind"])["webhooks"][0][
        "matchConditions"
    ]
    pods: dict[str, fleet.Json] = {"GPU": {fleet.GPU: "1"}, "CPU-only": {}}
    times: dict[tuple[str, str], list[float]] = defaultdict(list)

    def create(called: str) -> None:
        for name, limits in pods.items():
            times[name, called] += _creations(plane, limits)

    with LocalWebhook(plane) as webhook:
        for _ in range(ROUNDS):
            create("neither")
            webhook.register(matchConditions=conditions)
            create("both")
            # Unless fixes are on, the chart has the mutating webhook called for no pod.
            plane.kubectl("patch", "mutatingwebhookconfiguration", "gpu-preflight", "-p", _NO_RULES)
            create("validating")
            webhook.unregister()
        slowest = max(_until_a_node_counts(plane, webhook, i) for i in range(20))
    row("Until a new node counts, slowest of 20 (1 s)", f"{slowest:.0f} ms", "", slowest <= 1000)
    for name in pods:
        for called, how in (("validating", ""), ("both", " with fixes on")):
            a, b = median(times[name, called]), median(times[name, "neither"])
            figures = f"{a:.1f} ms against {b:.1f} ms"
            row(f"Creating a {name} pod{how}, against no webhook", figures, f"{a - b:+.1f} ms")
