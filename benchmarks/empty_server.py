"""The ceiling: a Flask handler that only reads the body, under the webhook's own server.

Arguments: `stock`, or `lean` for the webhook's own shortcuts through Flask; port, certificate, key.
"""

import sys
from pathlib import Path

from flask import Flask, Response, request

from webhook.server.certificates.tls import ServingCertificate
from webhook.server.lean import Answer, LeanFlask
from webhook.server.listener import listen
from webhook.server.runner import Runner

_ANSWER = b'{"response":{"allowed":true}}'


def stock() -> Flask:
    app = Flask(__name__)

    @app.post("/validate")
    def validate() -> Response:
        request.get_data()
        return Response(_ANSWER, content_type="application/json")

    return app


def lean() -> Flask:
    app = LeanFlask(__name__)

    @app.post("/validate")
    def validate() -> Response:
        request.environ["wsgi.input"].read()
        return Answer(_ANSWER)

    return app


if __name__ == "__main__":
    flavour, port, certificate, key = sys.argv[1:]
    pair = ServingCertificate(Path(certificate), Path(key))
    create = {"stock": stock, "lean": lean}[flavour]
    Runner(create, lambda: None, listen(f"127.0.0.1:{port}"), pair).run()
