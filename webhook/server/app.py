"""The routes."""

from collections.abc import Callable

from flask import Flask, Response, abort, request
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from werkzeug.exceptions import HTTPException

from webhook.cluster.watch import Watcher
from webhook.model.errors import BadInputError
from webhook.model.text import printable
from webhook.server.certificates.tls import ServingCertificate
from webhook.server.lean import Answer, LeanFlask
from webhook.server.metrics import Metrics
from webhook.server.reviews.admission import Admission
from webhook.server.reviews.review import Request, parse_review

# An update carries two objects of up to 3 MiB each, which grow when they are written as JSON.
MAX_BODY_BYTES = 16 * 2**20


def create_app(
    admission: Admission, watcher: Watcher, metrics: Metrics, certificate: ServingCertificate
) -> Flask:
    app = LeanFlask(__name__, static_folder=None)

    def review(decide: Callable[[Request], bytes]) -> Response:
        environ = request.environ
        if certificate.checks_clients and not certificate.accepts(environ):
            return _text("this route needs a client certificate that the server trusts", 403)
        # Read straight from gunicorn, which ends the stream with the body: Werkzeug's own
        # reader is slower, and cuts a body of unstated length off at the limit without an error.
        if int(environ.get("CONTENT_LENGTH") or 0) > MAX_BODY_BYTES:
            abort(413)
        if len(body := environ["wsgi.input"].read(MAX_BODY_BYTES + 1)) > MAX_BODY_BYTES:
            abort(413)
        try:
            parsed = parse_review(body)
        except BadInputError as error:
            metrics.bad_requests.inc()
            return _text(str(error), 400)
        return Answer(decide(parsed))

    @app.post("/validate")
    def validate() -> Response:
        return review(admission.validate)

    @app.post("/mutate")
    def mutate() -> Response:
        return review(admission.mutate)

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
            return _text(f"the body is larger than {MAX_BODY_BYTES // 2**20} MiB", 413)
        return _text(error.name, error.code or 400)

    return app


def _text(line: str, status: int = 200) -> Response:
    return Response(printable(line) + "\n", status, content_type="text/plain; charset=utf-8")
