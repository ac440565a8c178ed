"""Reviews a second: at two sizes, beside OPA, and beside an empty handler."""

import json
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import fleet
from benchmarks.load import load, write_reviews
from benchmarks.measure import cpu_seconds, pss, row, spread
from webhook.sandbox.control_plane import ControlPlane
from webhook.sandbox.local_webhook import LocalWebhook
from webhook.sandbox.process import Process, free_port
from webhook.sandbox.tools import fetch
from webhook.server.runner import DEFAULT_THREADS

SMALL = 50
ROUNDS = 8


@dataclass(frozen=True)
class Server:
    url: str
    pid: int


@dataclass(frozen=True)
class Run:
    server: Server
    reviews: Path
    refused: float

    def measure(self, seconds: int) -> tuple[float, float]:
        """Reviews a second, and the server's CPU time for each in microseconds."""
        before = cpu_seconds(self.server.pid)
        result = load(self.server.url, self.reviews, self.refused, seconds)
        return result.rate, (cpu_seconds(self.server.pid) - before) / result.requests * 10**6


@contextmanager
def _listening(command: list[object], port: int, log: Path) -> Iterator[Process]:
    def is_up() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    process = Process(command, log)
    try:
        process.wait_until(is_up, log.stem)
        yield process
    finally:
        process.kill()


@contextmanager
def _opa(plane: ControlPlane, nodes: int) -> Iterator[Server]:
    made = map(fleet.node, range(nodes))
    slim = [
        {"labels": n["metadata"]["labels"], "allocatable": n["status"]["allocatable"]} for n in made
    ]
    data = plane.folder / f"opa-{nodes}.json"
    data.write_text(json.dumps({"nodes": slim}))
    port, (certificate, key) = free_port(), plane.write_serving_pair("opa")
    command = [
        *(fetch("opa=1.17.0") / "opa", "run", "--server", f"--addr=127.0.0.1:{port}"),
        *("--skip-version-check", "--log-level=error", "--optimize-store-for-read-speed"),
        *(f"--tls-cert-file={certificate}", f"--tls-private-key-file={key}"),
        *(Path(__file__).with_name("policy.rego"), data),
    ]
    with _listening(command, port, plane.folder / "opa.log") as process:
        yield Server(f"https://127.0.0.1:{port}/", process.popen.pid)


@contextmanager
def _empty_handler(plane: ControlPlane, flavour: str) -> Iterator[Server]:
    port, pair = free_port(), plane.write_serving_pair("empty")
    command = [sys.executable, "-m", "benchmarks.empty_server", flavour, port, *pair]
    with _listening(command, port, plane.folder / "empty.log") as process:
        yield Server(f"https://127.0.0.1:{port}/validate", process.popen.pid)


@contextmanager
def _webhook(plane: ControlPlane, *flags: str) -> Iterator[Server]:
    with LocalWebhook(plane, flags=flags) as webhook:
        yield Server(f"{webhook.url}/validate", webhook.process.popen.pid)


def _compare(
    seconds: int, measure: str, first: Run, second: Run, target: float | None = None, turn: int = 1
) -> tuple[float, float]:
    """Prints the row, and returns each side's CPU time for a review.

    The two take short turns, and each turn gives a ratio: a machine's speed drifts in seconds.
    """
    turns = [(*first.measure(turn), *second.measure(turn)) for _ in range(ROUNDS * seconds // turn)]
    a, a_cpu, b, b_cpu = map(median, zip(*turns, strict=True))
    ratios = [ours / theirs for ours, _, theirs, _ in turns]
    row(
        f"{measure} ({target:g}x)" if target else measure,
        f"{a:,.0f}/s against {b:,.0f}/s",
        spread(ratios),
        median(ratios) >= target if target else None,
    )
    return a_cpu, b_cpu


def run(small: ControlPlane, large: ControlPlane, nodes: int, seconds: int) -> None:
    def reviews(kinds: tuple[str, ...], size: int = nodes) -> Path:
        return write_reviews(large.folder, kinds, size)

    compare = partial(_compare, seconds)
    with _webhook(large) as ours, _webhook(small) as ours_small:
        common = reviews(fleet.COMMON_REFUSALS)
        with _opa(large, nodes) as opa:
            against = f"at {nodes:,} nodes, against OPA"
            # OPA needs most of a second for its first answers.
            compare(f"Refusals {against}", Run(ours, common, 1), Run(opa, common, 1), 20, turn=3)
            admitted = reviews(("admitted",))
            compare(f"Admissions {against}", Run(ours, admitted, 0), Run(opa, admitted, 0))
            row(f"OPA's memory at {nodes:,} nodes", f"{pss(opa.pid):.0f} MiB")
        common = reviews(fleet.COMMON_REFUSALS, SMALL)
        with _opa(small, SMALL) as opa:
            measure = f"Refusals at {SMALL} nodes, against OPA"
            compare(measure, Run(ours_small, common, 1), Run(opa, common, 1))

        refusals, mix = Run(ours, reviews(fleet.REFUSALS), 1), Run(ours, reviews(fleet.MIX), 0.5)
        on_few = Run(ours_small, reviews(fleet.REFUSALS, SMALL), 1)
        compare(f"Refusals at {nodes:,} nodes, against {SMALL}", refusals, on_few, 0.8)
        with _webhook(large, "--threads=1") as single:
            measure = f"The mix with {DEFAULT_THREADS} threads, against 1"
            compare(measure, mix, Run(single, mix.reviews, 0.5))
        with _empty_handler(large, "stock") as empty:
            nothing = Run(empty, refusals.reviews, 0)
            compare("Refusals, against the empty Flask handler", refusals, nothing, 0.7)
            compare("The mix, against the same", mix, Run(empty, mix.reviews, 0))
        with _empty_handler(large, "lean") as empty:
            measure = "Refusals, against an empty handler on our trimmed Flask"
            cost, floor = compare(measure, refusals, Run(empty, refusals.reviews, 0))
    figures = f"{cost:,.0f} µs against {floor:,.0f} µs"
    row("The CPU time of each of those two", figures, f"{cost - floor:+.0f} µs")
