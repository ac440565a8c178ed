"""Heartbeats and real node changes, sent as kubelets send them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks import fleet
from benchmarks.load import NOW, sending
from webhook.sandbox.control_plane import ControlPlane

HEARTBEATS, CHANGES = 100, 5  # a second
WRITES = HEARTBEATS + CHANGES
_BEAT_SECONDS = 10
_PATCH = "application/strategic-merge-patch+json"
# Arrivals are random, so asking for a little more keeps a short turn from falling below the rate.
_MARGIN = 1.06


def _patches(nodes: int, beating: int) -> Iterator[tuple[int, fleet.Json]]:
    heartbeat = {"status": {"conditions": [{"type": "Ready", "lastHeartbeatTime": NOW}]}}
    label = {"metadata": {"labels": {"nvidia.com/gfd.timestamp": fleet.SERIAL}}}
    size = {"status": {"allocatable": {"memory": f"{fleet.SERIAL}Ki"}}}
    between = HEARTBEATS // CHANGES
    for i in range(nodes):
        yield from (((i * between + n) % beating, heartbeat) for n in range(between))
        yield i * 37 % nodes, label if i % 2 else size


class Kubelets:
    def __init__(self, plane: ControlPlane, nodes: int) -> None:
        self._plane = plane
        self._turns: list[tuple[int, float]] = []  # writes and seconds
        beating = min(nodes, HEARTBEATS * _BEAT_SECONDS)
        # While it tracks their field managers, an API server on one core can't take all the beats.
        for i in range(beating):
            path, untracked = f"/api/v1/nodes/{fleet.node_name(i)}", {"managedFields": [{}]}
            plane.api.send("PATCH", path, {"metadata": untracked}, content_type=_PATCH)
        self._requests = plane.folder / "patches.txt"
        self._requests.write_text(
            "".join(
                f"PATCH /api/v1/nodes/{fleet.node_name(i)}/status {json.dumps(patch)}\n"
                for i, patch in _patches(nodes, beating)
            )
        )
        token = json.loads(plane.kubeconfig.read_text())["users"][0]["user"]["token"]
        self._headers = (
            f"Authorization: Bearer {token}",
            f"Content-Type: {_PATCH}",
            "Accept: application/vnd.kubernetes.protobuf",
        )

    @contextmanager
    def churning(self) -> Iterator[None]:
        url, rate = f"https://127.0.0.1:{self._plane.port}", WRITES * _MARGIN
        before = self._revision()
        with sending(url, self._requests, rate, self._headers) as sent:
            yield
        self._turns.append((self._revision() - before, sent[0].seconds))

    def take_rate(self) -> float:
        """Writes a second since the last call. Unlike a patch, each is sure to be an event."""
        writes, seconds = map(sum, zip(*self._turns, strict=True))
        self._turns.clear()
        return writes / seconds

    def _revision(self) -> int:
        return int(self._plane.api.get("/api/v1/namespaces")["metadata"]["resourceVersion"])
