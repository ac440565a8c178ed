"""Instruments: time, CPU, memory and the server's own metrics."""

import os
import re
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

from webhook.sandbox.control_plane import ControlPlane
from webhook.sandbox.local_webhook import LocalWebhook


def row(measure: str, figures: str, result: str = "", met: bool | None = None) -> None:
    mark = {True: " met", False: " **missed**", None: ""}[met]
    print(f"| {measure} | {figures} | {(result + mark).strip()} |", flush=True)


def spread(ratios: Sequence[float]) -> str:
    """`0.70x (0.64 to 0.78)`: the median, the least and the most."""
    digits = 0 if min(ratios) >= 10 else 2
    return f"{median(ratios):.{digits}f}x ({min(ratios):.{digits}f} to {max(ratios):.{digits}f})"


def timed(command: Sequence[object], codes: Iterable[int] = (0,)) -> tuple[float, float]:
    """A command's seconds, and its peak resident memory in MiB."""
    began = time.perf_counter()
    child = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    # The kernel's own peak would count the pages that the child was forked with.
    with peak_of(lambda: peak_rss(child.pid)) as peak:
        if child.wait() not in codes:
            raise RuntimeError(f"{command} exited with {child.returncode}")
        seconds = time.perf_counter() - began
    return seconds, peak[0]


def descendants(pid: int) -> list[int]:
    """A process and all below it."""
    children = []
    with suppress(OSError):
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid, *(each for child in children for each in descendants(int(child)))]


def pss(pid: int) -> float:
    """The proportional set size of a process and its children, in MiB."""
    return sum(_mib(each, "smaps_rollup", "Pss") for each in descendants(pid))


def peak_rss(pid: int) -> float:
    return _mib(pid, "status", "VmHWM")


def cpu_seconds(pid: int) -> float:
    """The CPU time that a process and its children have used."""
    stats = (Path(f"/proc/{each}/stat").read_text() for each in descendants(pid))
    ticks = (int(n) for stat in stats for n in stat.rpartition(") ")[2].split()[11:13])
    return sum(ticks) / os.sysconf("SC_CLK_TCK")


def metric(webhook: LocalWebhook, series: str) -> float:
    text = webhook.http.request("GET", f"{webhook.url}/metrics").data.decode()
    return float(re.findall(rf"^gpu_preflight_{re.escape(series)} (\S+)", text, re.MULTILINE)[0])


def _mib(pid: int, file: str, field: str) -> float:
    with suppress(OSError, IndexError):
        return (
            int(Path(f"/proc/{pid}/{file}").read_text().split(f"\n{field}:")[1].split()[0]) / 1024
        )
    return 0


@contextmanager
def peak_of(gauge: Callable[[], float], every: float = 0.05) -> Iterator[list[float]]:
    stop, peak = threading.Event(), [0.0]

    def sample() -> None:
        while not stop.wait(every):
            peak[0] = max(peak[0], gauge())

    with ThreadPoolExecutor(1) as pool:
        sampling = pool.submit(sample)
        try:
            yield peak
        finally:
            stop.set()
    sampling.result()


def create_all(plane: ControlPlane, path: str, make: Callable[[int], object], count: int) -> None:
    with ThreadPoolExecutor(8) as pool:
        for _ in pool.map(lambda i: bool(plane.api.send("POST", path, make(i))), range(count)):
            pass


def hardware() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.partition(": ")[2] for line in lines if "model name" in line), "unknown CPU")
    return f"{os.cpu_count()} cores ({model})"
