"""Load from wrk, with every answer's verdict counted."""

import json
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

from benchmarks import fleet
from webhook.sandbox.tools import fetch

CONNECTIONS = 16
# The load generator puts the time here.
NOW = "@T@"


@dataclass(frozen=True)
class Load:
    seconds: float
    p99_ms: float
    requests: int
    refused: int
    admitted: int
    errors: int

    @property
    def rate(self) -> float:
        # The requests that were cut off count as half done, or a slow server would look slower.
        return (self.requests + CONNECTIONS / 2) / self.seconds


def write_reviews(
    folder: Path, kinds: tuple[str, ...], nodes: int, wrap: fleet.Wrap | None = None
) -> Path:
    with NamedTemporaryFile("w", dir=folder, prefix="reviews-", delete=False) as file:
        file.writelines(f"{review}\n" for review in fleet.reviews(kinds, nodes, wrap=wrap))
    return Path(file.name)


@contextmanager
def sending(
    url: str, requests: Path, rate: float | None = None, headers: Sequence[str] = ()
) -> Iterator[list[Load]]:
    """Load while the block lasts, at full speed or at a rate. The list gets the result after."""
    command = [
        *(fetch("wrk=4.2.0") / "wrk", "-t1", f"-c{CONNECTIONS}", "-d24h", "--timeout=30s"),
        *(f"--header={header}" for header in headers),
        *("-s", Path(__file__).with_name("load.lua"), url, "--", requests, rate or 0),
    ]
    result: list[Load] = []
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as wrk:
        try:
            yield result
        finally:
            wrk.send_signal(signal.SIGINT)
        printed = wrk.communicate()[0]
    if wrk.returncode:
        raise RuntimeError(f"wrk exited with {wrk.returncode}: {printed}")
    result.append(Load(**json.loads(printed.splitlines()[-1])))
    if result[0].errors or not result[0].requests:
        raise RuntimeError(f"{url} failed some requests: {printed}")


def load(
    url: str, reviews: Path, refused: float, seconds: float, rate: float | None = None
) -> Load:
    """`refused` is the share of the reviews that must be."""
    with sending(url, reviews, rate) as sent:
        time.sleep(seconds)
    shares = sent[0].refused / sent[0].requests, sent[0].admitted / sent[0].requests
    if max(abs(shares[0] - refused), abs(shares[1] - (1 - refused))) > 0.03:
        raise RuntimeError(f"{url} gave the wrong verdicts: {sent[0]}")
    return sent[0]
