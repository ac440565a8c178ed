"""The released worker on threads, and its shortcuts through Flask. The server uses neither."""

import select
import selectors
import socket
import time
from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from types import FrameType
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask, Request, Response
from gunicorn import util
from gunicorn.workers.gthread import TConn, ThreadWorker
from werkzeug.routing import MapAdapter

from webhook.server.worker import REQUEST_SECONDS

_LINGER_SECONDS = 0.5
_STAY_MILLISECONDS = 1000


class GuardedWorker(ThreadWorker):  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._deadlines: dict[TConn, float] = {}
        self._next_sweep = 0.0
        self._drain_until: float | None = None

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if self._drain_until is None:
            self._drain_until = time.monotonic() + self.app.drain_seconds
            # Every answer now closes its connection, which moves the API server to another
            # replica. Leaving the Service does not: open connections outlive that.
            self.max_keepalived = 0
            self.method_queue.defer(lambda: None)  # wakes the main loop

    def enqueue_req(self, conn: TConn) -> None:
        if conn.initialized or conn.data_ready:
            super().enqueue_req(conn)
            return
        # A new connection waits in the poller, without a thread, until it has something to say.
        conn.timeout = time.monotonic() + REQUEST_SECONDS
        self.pending_conns.append(conn)
        readable = partial(self.on_pending_socket_readable, conn)
        self.poller.register(conn.sock, selectors.EVENT_READ, readable)

    def handle(self, conn: TConn) -> Any:
        # Going back through the main loop costs two thread switches, so a busy connection
        # keeps its thread for as long as no other could need it.
        keep = self._handle_one(conn)
        while keep and self.alive and self._has_spare_threads() and _speaks_again(conn):
            keep = self._handle_one(conn)
        if not keep:
            util.close_graceful(conn.sock, timeout=_LINGER_SECONDS)
            util.close(conn.sock)
        return keep

    def _has_spare_threads(self) -> bool:
        with_threads = self.nr_conns - len(self.keepalived_conns) - len(self.pending_conns)
        return bool(with_threads <= self.cfg.threads // 2)

    def _handle_one(self, conn: TConn) -> Any:
        self._deadlines[conn] = time.monotonic() + REQUEST_SECONDS
        try:
            return super().handle(conn)
        finally:
            del self._deadlines[conn]

    def finish_request(self, conn: TConn, fs: Future[Any]) -> None:
        if fs.cancelled() or fs.exception() or fs.result():
            super().finish_request(conn, fs)
        else:
            self.nr_conns -= 1  # `handle` has closed it.

    def murder_pending(self) -> None:
        super().murder_pending()
        now = time.monotonic()
        if self._drain_until is not None and self._drain_until <= now and self.alive:
            self._stop_accepting()
        if now < self._next_sweep:
            return
        self._next_sweep = now + 0.5
        for conn, deadline in self._deadlines.copy().items():
            if deadline < now:
                # Below TLS, which belongs to the thread that is blocked on it.
                with suppress(OSError):
                    socket.socket.shutdown(conn.sock, socket.SHUT_RDWR)

    def _stop_accepting(self) -> None:
        """Takes the connections that the kernel has already accepted, and refuses later ones."""
        self.set_accept_enabled(False)
        for listener in self.sockets:
            for _ in range(self.cfg.backlog):
                if not select.select([listener], (), (), 0)[0]:
                    break
                self.accept(listener)
            listener.close()
        self.alive = False


def _speaks_again(conn: TConn) -> bool:
    # What was read ahead no longer makes the socket readable.
    if conn.parser.unreader.buf.getvalue():
        return True
    poller = select.poll()
    poller.register(conn.sock, select.POLLIN)
    return bool(poller.poll(_STAY_MILLISECONDS))


class LeanFlask(Flask):
    def create_url_adapter(self, request: Request | None) -> MapAdapter | None:
        """Routes by path and method alone: no route depends on the host, or builds a URL."""
        if request is None:
            return None
        return self.url_map.bind("", path_info=request.path, default_method=request.method)


class Answer(Response):
    """A JSON body, sent with its headers as they are."""

    def __init__(self, body: bytes) -> None:
        super().__init__(body, content_type="application/json")

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        start_response(self.status, self.headers.to_wsgi_list())
        return self.iter_encoded()
