"""The ASGI application: a short path for reviews, and Flask for the rest.

A review is tried on the event loop, where it costs no switch of threads. One that is large, or not
done within its turn there, starts again in a thread, so that the loop goes on with the others.
"""

import asyncio
import ssl
import sys
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from io import BytesIO
from typing import Any

from flask import Flask, Response

from webhook.server.gathering import Gathering
from webhook.server.reviews.admission import Terms
from webhook.server.reviews.budget import OutOfTime
from webhook.server.reviews.handler import (
    MAX_BODY_BYTES,
    ROUTES,
    TOO_LARGE,
    UNTRUSTED,
    Reply,
    ReviewHandler,
    budget_of,
    text,
)

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

# A usual review takes under a millisecond, and has a body of some KiB.
_TURN_SECONDS = 0.02
_LARGE_BYTES = 128 * 2**10
# Of a review's budget, the part that it may wait for the watches.
_CATCH_UP_SHARE = 0.5
_CATCH_UP_STEP_SECONDS = 0.001
# A thread stops itself at the deadline, unless it is blocked. Then we answer without it.
_GIVE_UP_FACTOR = 1.5
LINGER_SECONDS = 2
_CLOSE = (b"connection", b"close")
_CUT_OFF = text("the body was cut off", 400)


class Front:
    def __init__(self, app: Flask, threads: int) -> None:
        self._app = app
        self._handler: ReviewHandler | None = app.extensions.get("reviews")
        self._threads = ThreadPoolExecutor(threads, "review")
        self._gathering = Gathering()
        self.is_draining = False

    async def __call__(
        self, scope: Message, receive: Receive, send: Send, tls: ssl.SSLObject
    ) -> None:
        """`tls` is the connection's, which gunicorn's scope leaves out."""
        if scope["type"] != "http":
            return
        is_review = scope["method"] == "POST" and scope["path"] in ROUTES
        handler = self._handler if is_review else None
        if handler and handler.certificate.checks_clients and not tls.getpeercert(True):
            await _answer_early(UNTRUSTED, receive, send)
            return
        body = await _read(scope, receive, send)
        if body is None:
            return
        if not handler:
            await self._by_flask(scope, body, send, tls)
            return
        reply = await self._review(handler, scope, body)
        await asyncio.sleep(0)  # The rest of the row is judged before any answer is sent.
        await _answer(reply, send, last=self.is_draining)

    async def _review(self, handler: ReviewHandler, scope: Message, body: bytes) -> Reply:
        row = await self._gathering.join()
        began, budget = time.monotonic(), budget_of(scope["query_string"])
        backlog = row.backlog = row.backlog or handler.watcher.backlog()
        while backlog.kinds and time.monotonic() < began + budget * _CATCH_UP_SHARE:
            await asyncio.sleep(_CATCH_UP_STEP_SECONDS)
            backlog.refresh()
        if backlog.kinds:
            handler.metrics.behind.inc()
        stale, doubts = handler.watcher.doubts(backlog)

        route, deadline = scope["path"], began + budget
        if len(body) < _LARGE_BYTES:
            turn_ends = min(time.monotonic() + _TURN_SECONDS, deadline)
            with suppress(OutOfTime):
                return handler.answer(route, body, Terms(began, turn_ends, True, stale, doubts))
        terms = Terms(began, deadline, False, stale, doubts)
        try:
            async with asyncio.timeout(began + budget * _GIVE_UP_FACTOR - time.monotonic()):
                work = self._threads.submit(handler.answer, route, body, terms)
                return await asyncio.wrap_future(work)
        except TimeoutError:
            return handler.answer(route, body, terms)  # Out of time, it judges nothing.

    async def _by_flask(self, scope: Message, body: bytes, send: Send, tls: ssl.SSLObject) -> None:
        """On the loop: these routes are quick, and a probe should fail if the loop is stuck."""
        port = scope["server"][1]
        environ = {
            "REQUEST_METHOD": scope["method"],
            "PATH_INFO": scope["path"].encode().decode("latin-1"),
            "QUERY_STRING": scope["query_string"].decode("latin-1"),
            "CONTENT_LENGTH": str(len(body)),
            "SERVER_NAME": "localhost",
            "SERVER_PORT": str(port),
            "SERVER_PROTOCOL": f"HTTP/{scope['http_version']}",
            "wsgi.url_scheme": "https",
            "wsgi.input": BytesIO(body),
            "wsgi.errors": sys.stderr,
            "gunicorn.socket": tls,
        }
        for name, value in scope["headers"]:
            key = name.decode("latin-1").upper().replace("-", "_")
            if key not in ("CONTENT_LENGTH", "TRANSFER_ENCODING"):
                environ[key if key == "CONTENT_TYPE" else f"HTTP_{key}"] = value.decode("latin-1")
        response = Response.from_app(self._app, environ, buffered=True)
        headers = [(k.encode("latin-1"), v.encode("latin-1")) for k, v in response.headers]
        if self.is_draining:
            headers.append(_CLOSE)
        status = response.status_code
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": response.get_data()})


async def _read(scope: Message, receive: Receive, send: Send) -> bytes | None:
    """The body. One that can't be had is answered here."""
    for name, value in scope["headers"]:
        if name == b"content-length" and int(value) > MAX_BODY_BYTES:
            await _answer_early(TOO_LARGE, receive, send)
            return None
    chunks, size, more = [], 0, True
    while more and size <= MAX_BODY_BYTES:
        message = await receive()
        if message["type"] != "http.request":
            await _answer(_CUT_OFF, send)
            return None
        chunks.append(message["body"])
        size += len(chunks[-1])
        more = message["more_body"]
    if size <= MAX_BODY_BYTES:
        return b"".join(chunks)
    if more:
        await _answer_early(TOO_LARGE, receive, send)
    else:
        await _answer(TOO_LARGE, send, last=True)
    return None


async def _answer(reply: Reply, send: Send, *, last: bool = False) -> None:
    headers = [(b"content-type", reply.content_type), (b"content-length", b"%d" % len(reply.body))]
    if last:
        headers.append(_CLOSE)
    await send({"type": "http.response.start", "status": reply.status, "headers": headers})
    await send({"type": "http.response.body", "body": reply.body})


async def _answer_early(reply: Reply, receive: Receive, send: Send) -> None:
    """Then drops the rest of the body, since closing on unread bytes can lose the answer."""
    await _answer(reply, send, last=True)
    with suppress(TimeoutError):
        async with asyncio.timeout(LINGER_SECONDS):
            while (await receive()).get("more_body"):
                pass
