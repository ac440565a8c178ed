"""The ceiling: the webhook's own server, with a handler that judges nothing.

Arguments: port, certificate, key.
"""

import sys
from pathlib import Path
from types import SimpleNamespace

from flask import Flask

from webhook.cluster.progress import Progress
from webhook.server.certificates.tls import ServingCertificate
from webhook.server.listener import listen
from webhook.server.reviews.handler import Reply
from webhook.server.runner import Runner

_ANSWER = Reply(b'{"response":{"allowed":true}}')


def create(certificate: ServingCertificate) -> Flask:
    app = Flask(__name__)
    watcher = SimpleNamespace(backlog=Progress().backlog, doubts=lambda _: ("", {}))
    app.extensions["reviews"] = SimpleNamespace(
        certificate=certificate, watcher=watcher, answer=lambda *_: _ANSWER
    )
    return app


if __name__ == "__main__":
    port, *files = sys.argv[1:]
    pair = ServingCertificate(*map(Path, files))
    Runner(lambda: create(pair), lambda: None, listen(f"127.0.0.1:{port}"), pair).run()
