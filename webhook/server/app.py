"""The routes."""

import time

from flask import Flask, Response, abort, request
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from werkzeug.exceptions import HTTPException

from webhook.cluster.watch import Watcher
from webhook.server.certificates.tls import ServingCertificate
from webhook.server.metrics import Metrics
from webhook.server.reviews.admission import Admission, Terms
from webhook.server.reviews.handler import (
    MAX_BODY_BYTES,
    TOO_LARGE,
    UNTRUSTED,
    Reply,
    ReviewHandler,
    budget_of,
    text,
)

__all__ = ["MAX_BODY_BYTES", "create_app"]


def create_app(
    admission: Admission, watcher: Watcher, metrics: Metrics, certificate: ServingCertificate
) -> Flask:
    app = Flask(__name__, static_folder=None)
    # One more, as Werkzeug cuts a body of unstated length off at its limit without an error.
    app.config["MAX_CONTENT_LENGTH"] = MAX_BODY_BYTES + 1
    # The server takes the two review routes straight to this handler: see `front.py`.
    handler = app.extensions["reviews"] = ReviewHandler(admission, watcher, metrics, certificate)

    @app.post("/validate")
    @app.post("/mutate")
    def review() -> Response:
        if certificate.checks_clients and not certificate.accepts(request.environ):
            return _response(UNTRUSTED)
        if len(body := request.get_data()) > MAX_BODY_BYTES:
            abort(413)
        now = time.monotonic()
        terms = Terms(now, now + budget_of(request.query_string))
        return _response(handler.answer(request.path, body, terms))

    @app.get("/healthz")
    def healthz() -> Response:
        return _text("ok") if watcher.is_alive else _text("the watcher has died", 503)

    @app.get("/readyz")
    def readyz() -> Response:
        # A stale replica stays ready: it still answers, with warnings.
        problem = certificate.problem or ("" if watcher.is_ready else watcher.staleness)
        return _text(problem, 503) if problem else _text("ok")

    @app.get("/metrics")
    def prometheus() -> Response:
        return Response(generate_latest(metrics.registry), content_type=CONTENT_TYPE_LATEST)

    @app.errorhandler(HTTPException)
    def plain(error: HTTPException) -> Response:
        if error.code == 413:
            return _response(TOO_LARGE)
        return _text(error.name, error.code or 400)

    return app


def _text(line: str, status: int = 200) -> Response:
    return _response(text(line, status))


def _response(reply: Reply) -> Response:
    return Response(reply.body, reply.status, content_type=reply.content_type.decode())
