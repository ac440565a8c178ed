"""Which watches have yet to apply something that the API server has sent them.

A watch is either idle, with its socket in a selector, or busy. An idle one is up to date unless its
socket is readable, so one system call answers for all of them, however many kinds there are.
"""

import selectors
import socket
import time
from typing import Any

from urllib3.util import wait_for_read

from webhook.decode.sources import Source


class Progress:
    def __init__(self) -> None:
        self._idle = selectors.DefaultSelector()
        self._busy: set[Source[Any]] = set()
        self._drained_at: dict[Source[Any], float] = {}

    def begin(self, source: Source[Any]) -> None:
        """The watch is about to connect, and has missed whatever happened since its last one."""
        self._busy.add(source)

    def end(self, source: Source[Any]) -> None:
        """Nothing is on its way for this kind, so there is no use in waiting."""
        self._busy.discard(source)

    def idle(self, source: Source[Any], sock: socket.socket, since: float, seconds: float) -> None:
        """Blocks until there is more to read. All that had arrived at `since` has been applied."""
        self._drained_at[source] = since
        self._idle.register(sock, selectors.EVENT_READ, source)
        self._busy.discard(source)
        try:
            if not wait_for_read(sock, seconds):
                raise TimeoutError("the watch has gone silent")
        finally:
            self._busy.add(source)
            self._idle.unregister(sock)

    def backlog(self) -> "Backlog":
        return Backlog(self, time.monotonic())

    def behind(self, moment: float) -> set[Source[Any]]:
        # In this order: a watch turns busy before it reads, so it is seen as one or the other.
        unread = {key.data for key, _ in self._idle.select(0)} | self._busy
        return {source for source in unread if self._drained_at.get(source, 0) < moment}


class Backlog:
    """What had arrived at one moment. Later events don't add to it, so churn can't prolong it."""

    def __init__(self, progress: Progress, moment: float) -> None:
        self._progress = progress
        self._moment = moment
        self.kinds = progress.behind(moment)
        # The kinds that no watch was following, so that what they had missed isn't known.
        self.interrupted: dict[Source[Any], str] = {}

    def refresh(self) -> None:
        self.kinds &= self._progress.behind(self._moment)
