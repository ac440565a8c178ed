"""Keeps an Inventory current: for each source, list, then watch, and list again if need be."""

import logging
import math
import random
import socket
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
from msgspec import Raw, Struct
from urllib3.util import wait_for_read

from webhook.cluster.api import Api, ApiError, forbidden
from webhook.cluster.departures import Departures
from webhook.cluster.doubting import Doubts
from webhook.cluster.progress import Backlog, Progress
from webhook.config import Config
from webhook.decode.base import Json, Shape
from webhook.decode.sources import NAMESPACES, Source
from webhook.inventory.builder import Builder, compact
from webhook.inventory.loading import record_of
from webhook.model.records import Record
from webhook.model.text import duration
from webhook.watched import NODES, SOURCES

log = logging.getLogger(__name__)

_ABSENT_API_SECONDS = 2
_LONGEST_WATCH_SECONDS = 60
# A refused connection costs the API server nothing, and every second without a watch is one in
# which a new node goes unseen. An error that it answers with is another matter.
_LONGEST_WAIT_UNREACHABLE = 1
_LONGEST_WAIT = 15
# What a watch has missed, or the news that it can't resume, follows the headers after a moment.
_SETTLING_SECONDS = 0.1
# The node controller notices a deletion within 5 s, so the last ones show in a second reading.
_SECOND_READING_SECONDS = 10


class _Event(Struct):
    type: str
    object: Raw


class _Version(Shape, frozen=True):
    resource_version: str = ""


class _Envelope(Shape, frozen=True):
    """An event's object, or in an ERROR event a Status."""

    metadata: _Version = _Version()
    code: int = 0
    message: str = ""


class Watcher:
    def __init__(self, api: Api, config: Config) -> None:
        self._api = api
        self._stale_after = config.stale_after_seconds
        self._builder = Builder(config)
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._started = time.monotonic()
        self._contact: dict[Source[Any], float] = {}
        self._versions: dict[Source[Any], str] = {}
        self._untried = set(SOURCES)
        self._relisting_nodes = False
        self._paths: dict[Source[Any], str] = {}
        # The kinds whose last watch ended on time, so that the next needs no discovery.
        self._steady: dict[Source[Any], tuple[str, Json]] = {}
        # The kinds that no watch is following at present, each with the reason.
        self._interrupted: dict[Source[Any], str] = {}
        self._progress = Progress()
        self._departures = Departures()
        self._has_read_departures = False
        self.errors: Counter[str] = Counter()  # by source name
        self.inventory = self._builder.build()
        for source in SOURCES:
            self._builder.set_unreadable(source, f"{source.name} are not loaded yet")

    def start(self) -> None:
        self._threads = [
            threading.Thread(target=self._follow, args=(source,), name=source.name, daemon=True)
            for source in SOURCES
        ]
        self._threads.append(threading.Thread(target=self._age, name="ageing", daemon=True))
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()

    @property
    def is_alive(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    @property
    def is_ready(self) -> bool:
        is_tried = self._has_read_departures and not self._untried
        return is_tried and NODES in self._contact and NAMESPACES in self._contact

    @property
    def age(self) -> float:
        """Seconds since the API server last confirmed the nodes and namespaces."""
        contact, started = self._contact, self._started
        return time.monotonic() - min(contact.get(NODES, started), contact.get(NAMESPACES, started))

    @property
    def staleness(self) -> str:
        """Why the inventory can't be trusted now, or nothing."""
        if not self.is_ready:
            return "the inventory is not loaded yet"
        if (age := self.age) > self._stale_after:
            return f"the inventory is stale: no contact with the API server for {duration(age)}"
        if self._relisting_nodes:
            return "the inventory is stale while the nodes are listed again"
        return ""

    def backlog(self) -> Backlog:
        """The kinds with events that have reached us, and are not in the inventory yet."""
        # In this order: a watch that recovers turns busy first, so it is seen as one or the other.
        interrupted = self._interrupted.copy()
        backlog = self._progress.backlog()
        backlog.interrupted = interrupted
        return backlog

    def doubts(self, backlog: Backlog) -> tuple[str, Doubts]:
        """Why nothing can be refused, if so; and the kinds that no refusal may rest on.

        `backlog` is from when the review had arrived. Call this before reading the inventory.
        """
        doubts = backlog.interrupted | self._interrupted
        for source in backlog.kinds:
            doubts.setdefault(source, f"the latest changes to {source.name} have not been read yet")
        stale = doubts.get(NODES) or doubts.get(NAMESPACES) or ""
        if departed := self._departures.doubt:
            doubts.setdefault(NODES, departed)
        return stale, doubts

    @contextmanager
    def _changing(self) -> Iterator[Builder]:
        with self._lock:
            yield self._builder
            self.inventory = self._builder.build()

    def _age(self) -> None:
        """Learns of the nodes that left before the start, and lets departed nodes expire."""
        is_read = self._departures.read(self._api)
        self._has_read_departures = True
        next_reading = time.monotonic() + (_SECOND_READING_SECONDS if is_read else 1)
        while not self._stopping.wait(1 if self.is_ready else 0.05):
            if time.monotonic() > next_reading:
                is_read = self._departures.read(self._api)
                next_reading = math.inf if is_read else time.monotonic() + _LONGEST_WAIT
            with self._changing():
                self._departures.forget_known(self.inventory)

    def _follow(self, source: Source[Record]) -> None:
        failures, last_status = 0, None
        while not self._stopping.is_set():
            began = time.monotonic()
            try:
                wait, failures = self._sync(source), 0
            except ApiError as error:
                # A server that is back says 410 first. That must not inherit the outage's backoff.
                is_back = last_status == 0 and error.status != 0
                failures = (
                    1 if is_back or time.monotonic() - began > _LONGEST_WAIT else failures + 1
                )
                is_news = error.status != last_status or failures.bit_count() == 1  # 1, 2, 4...
                # An outage hits every source, and one of them can speak for all.
                if is_news and (error.status or source is NODES):
                    log.warning("watching %s: %s", source.name, error)
                wait, last_status = self._failed(source, error, failures), error.status
            self._untried.discard(source)
            # A server that ends every watch at once must not be asked in a tight loop.
            self._stopping.wait(max(wait, began + 0.1 - time.monotonic()))

    def _sync(self, source: Source[Record]) -> float:
        """Lists if it must, and watches until the server ends it. Returns the time to wait."""
        steady = self._steady.pop(source, None)
        found = steady or self._api.collection(source)
        if found is None:
            self._absent(source)
            return _ABSENT_API_SECONDS
        if source not in self._versions or self._paths[source] != found[0]:
            if source in self._contact:
                self._interrupt(source, f"the {source.name} are being listed")
            self._versions.pop(source, None)
            self._paths[source] = found[0]
            self._list(source, *found)
        self._watch(source, *found, is_renewal=bool(steady))
        return 0

    def _absent(self, source: Source[Record]) -> None:
        self._versions.pop(source, None)
        # Discovery takes two requests, and an API that changes version can slip between them.
        if self._paths.pop(source, None):
            self._interrupt(source, f"the API of {source.name} has gone, or is changing version")
        else:
            self._listed(source, {})
            self._interrupted.pop(source, None)

    def _interrupt(self, source: Source[Record], why: str) -> None:
        self._interrupted[source] = why
        self._progress.end(source)

    def _expect_events(self, source: Source[Record]) -> None:
        """Reviews wait for a watch that is connecting, unless it has just failed."""
        if source not in self._interrupted:
            self._progress.begin(source)

    def _list(self, source: Source[Record], path: str, query: Json) -> None:
        records: dict[str, Record] = {}
        version = ""
        for page in self._api.pages(path, **query):
            version = page.metadata.version
            for item in page.items or ():
                key, record = record_of(source, item)
                if record:
                    # Keeping the copy that is already held halves a relist's peak memory.
                    held = self._builder.held(source, key)
                    records[key] = held if held and held == record else compact(record)
                # A request gives up the interpreter's lock at each system call, and would wait
                # 5 ms every time to get it back from a thread that never pauses.
                if source in self._contact:
                    time.sleep(0)
        self._expect_events(source)
        self._listed(source, records)
        self._versions[source] = version

    def _listed(self, source: Source[Record], records: dict[str, Record]) -> None:
        with self._changing() as builder:
            builder.replace_all(source, records)
        self._contact[source] = time.monotonic()
        self._untried.discard(source)
        if source is NODES:
            self._relisting_nodes = False

    def _watch(self, source: Source[Record], path: str, query: Json, *, is_renewal: bool) -> None:
        is_settled = is_renewal

        def idle(sock: socket.socket, since: float, seconds: float) -> None:
            nonlocal is_settled
            if not is_settled:
                is_settled = True
                if wait_for_read(sock, _SETTLING_SECONDS):
                    return
            self._progress.begin(source)
            self._interrupted.pop(source, None)
            self._progress.idle(source, sock, since, seconds)

        self._expect_events(source)
        began = time.monotonic()
        # A quiet cluster sends nothing, not even bookmarks. A watch that ends on time is the
        # sign of life, so several must fit into the age at which the inventory is stale.
        seconds = max(min(_LONGEST_WATCH_SECONDS, self._stale_after // 4), 1)
        for line in self._api.follow(path, self._versions[source], seconds, query, idle):
            try:
                event = msgspec.json.decode(line, type=_Event)
                envelope = msgspec.json.decode(event.object, type=_Envelope)
            except (msgspec.MsgspecError, RecursionError) as error:
                raise ApiError(f"a broken event: {error}", 410) from None
            if event.type == "ERROR":
                raise ApiError(envelope.message, 429 if envelope.code == 429 else 410)
            if event.type != "BOOKMARK":
                key, record = record_of(source, event.object)
                with self._changing() as builder:
                    builder.put(source, key, None if event.type == "DELETED" else record)
            self._versions[source] = envelope.metadata.resource_version
            self._contact[source] = time.monotonic()
            if self._stopping.is_set():
                return
        self._contact[source] = time.monotonic()
        with self._changing() as builder:
            builder.set_unreadable(source, None)
        # A change to a CRD ends its watches early.
        if is_settled and time.monotonic() - began >= seconds:
            self._steady[source] = path, query

    def _failed(self, source: Source[Record], error: ApiError, failures: int) -> float:
        """Takes note of an error, and returns the time to wait."""
        self.errors[source.name] += 1
        # 504 is "too large resource version": the server's history is behind ours.
        if error.status in (403, 404, 410, 504):
            self._versions.pop(source, None)
            self._relisting_nodes |= source is NODES and error.status != 403
        broken = f"the watch of {source.name} is interrupted"
        self._interrupt(source, forbidden(source) if error.status == 403 else broken)
        silence = time.monotonic() - self._contact.get(source, float("-inf"))
        if error.status == 403 or silence > self._stale_after:
            why = forbidden(source) if error.status == 403 else f"{source.name} can't be read"
            with self._changing() as builder:
                builder.set_unreadable(source, why)
        longest = _LONGEST_WAIT if error.status else _LONGEST_WAIT_UNREACHABLE
        backoff = min(0.1 * 2 ** min(failures, 10), longest) * random.uniform(0.5, 1)
        return float(max(backoff, min(error.retry_after, _LONGEST_WAIT)))
