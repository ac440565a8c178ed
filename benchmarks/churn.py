"""One server's life: start-up, tail latency while nodes change, a relist, CPU and memory."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import fleet, relist
from benchmarks.kubelets import WRITES, Kubelets
from benchmarks.load import Load, load, write_reviews
from benchmarks.measure import cpu_seconds, descendants, peak_of, peak_rss, pss, row, spread, timed
from webhook.sandbox.control_plane import ControlPlane
from webhook.sandbox.local_webhook import LocalWebhook

ROUNDS = 5
# A p99 needs some thousands of requests.
_TAIL_SECONDS = 6


@contextmanager
def _apart(plane: ControlPlane, webhook: LocalWebhook) -> Iterator[None]:
    """Gives the webhook a core of its own: in a cluster, the control plane has other machines."""
    cores = sorted(os.sched_getaffinity(0))
    ours, others = descendants(webhook.process.popen.pid), (os.getpid(), *plane.pids)

    def pin(pids: Iterable[int], to: list[int]) -> None:
        for thread in (t for pid in pids for t in Path(f"/proc/{pid}/task").iterdir()):
            with suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread.name), to)

    pin(ours, cores[:1])
    pin(others, cores[1:] or cores)
    try:
        yield
    finally:
        pin((*ours, *others), cores)


class _Life:
    def __init__(
        self, plane: ControlPlane, webhook: LocalWebhook, nodes: int, seconds: int
    ) -> None:
        self.reviews = write_reviews(plane.folder, fleet.MIX, nodes)
        self.kubelets = Kubelets(plane, nodes)
        self._webhook, self._seconds = webhook, seconds
        self._load = partial(load, f"{webhook.url}/validate", self.reviews, 0.5)

    def tail(self, measure: str, disturbed: Callable[[float], Load], target: int = 0) -> None:
        """Each turn finds its own half load and quiet p99, as a machine's speed drifts."""
        turns, asked = [], 0.0
        for _ in range(ROUNDS):
            half = self._half_load()
            asked += half
            turns.append((self._load(_TAIL_SECONDS, half), disturbed(half)))
        ratios = [busy.p99_ms / quiet.p99_ms for quiet, busy in turns]
        calm, stirred = (median(run.p99_ms for run in runs) for runs in zip(*turns, strict=True))
        rate = median(busy.rate for _, busy in turns)
        kept_up = sum(busy.rate for _, busy in turns) >= 0.95 * asked
        row(
            measure + f" ({target}x)" * bool(target),
            f"{stirred:.1f} ms against {calm:.1f} ms, at {rate:.0f}/s",
            spread(ratios),
            median(ratios) <= target and kept_up if target else None,
        )

    def under_churn(self, rate: float) -> Load:
        with self.kubelets.churning():
            return self._load(_TAIL_SECONDS, rate)

    def churn_reached(self) -> None:
        rate = self.kubelets.take_rate()
        row(f"Node writes in those turns ({WRITES}/s)", f"{rate:.0f}/s", met=rate >= WRITES)

    def cpu(self) -> None:
        def millicores(wait: Callable[[], object]) -> float:
            pid = self._webhook.process.popen.pid
            began, used = time.monotonic(), cpu_seconds(pid)
            wait()
            return (cpu_seconds(pid) - used) / (time.monotonic() - began) * 1000

        resting = millicores(lambda: time.sleep(20))
        serving = millicores(lambda: self._load(20, 20))
        with self.kubelets.churning():
            watching = millicores(lambda: time.sleep(20))
        figures = f"{resting:.0f}m, {serving:.0f}m, {watching:.0f}m"
        row("CPU at rest, at 20 reviews a second, and under churn alone", figures)

    def memory(self, minutes: float) -> None:
        half, sizes, end = self._half_load(), [], time.monotonic() + minutes * 60
        self.kubelets.take_rate()
        with self.kubelets.churning():
            while not sizes or time.monotonic() < end:
                self._load(self._seconds, half)
                sizes.append(pss(self._webhook.process.popen.pid))
                self._webhook.decision_log.write_bytes(b"")
        tenth = max(len(sizes) // 10, 1)
        first, last = median(sizes[:tenth]), median(sizes[-tenth:])
        writes = self.kubelets.take_rate()
        row(
            f"PSS over {minutes:g} minutes of churn at half load (flat: 1.05x)",
            f"{first:.1f} MiB, then {last:.1f} MiB, at {writes:.0f} writes/s",
            f"{last / first:.2f}x",
            last <= 1.05 * first and writes >= WRITES,
        )

    def _half_load(self) -> float:
        return self._load(self._seconds).rate / 2


def run(plane: ControlPlane, nodes: int, seconds: int, minutes: float) -> None:
    webhook = LocalWebhook(plane, relist.CONFIG, kubeconfig=relist.account(plane))
    by_kubectl, _ = timed(
        [plane.tools / "kubectl", *plane.kubectl_flags, "get", "nodes", "-o", "json"]
    )

    def memory() -> float:
        return pss(webhook.process.popen.pid) if hasattr(webhook, "process") else 0

    began = time.perf_counter()
    with peak_of(memory, 0.5) as peak, webhook:
        ready = time.perf_counter() - began
        row(
            "Start to ready, against `kubectl get nodes -o json` (1x)",
            f"{ready:.1f} s against {by_kubectl:.1f} s",
            f"{ready / by_kubectl:.2f}x",
            ready <= by_kubectl,
        )
        life = _Life(plane, webhook, nodes, seconds)
        with _apart(plane, webhook):
            relisting = partial(relist.load_during, plane, webhook, life.reviews)
            life.tail("p99 at half load during a relist, against quiet", relisting, 3)
            life.tail("p99 at half load under churn, against quiet", life.under_churn, 3)
            life.churn_reached()
        life.tail("The same p99, sharing both cores with the control plane", life.under_churn)
        life.cpu()
        life.memory(minutes)
        resident = peak_rss(descendants(webhook.process.popen.pid)[-1])
    row("Peak PSS of all processes (150 MiB)", f"{peak[0]:.0f} MiB", "", peak[0] <= 150)
    row("The worker's peak RSS, which no sampling can miss", f"{resident:.0f} MiB")
