"""The server's ASGI application, called in this process."""

import asyncio
import json
from types import SimpleNamespace

from tests.e2e.traffic import review
from webhook.server.app import create_app
from webhook.server.front import Front
from webhook.server.metrics import Metrics
from webhook.server.reviews.probe import ProbedAdmission


class ShortPath:
    def __init__(self, watcher, threads=2):
        self.lines = []
        output = SimpleNamespace(write=self.lines.append, dropped=0)
        self._metrics = Metrics(watcher, output, lambda: 0)
        certificate = SimpleNamespace(checks_clients=False, expiry=0)
        admission = ProbedAdmission(watcher, output, self._metrics, [], certificate, list)
        self._front = Front(create_app(admission, watcher, self._metrics, certificate), threads)

    async def call(self, method, path, body=b""):
        path, _, query = path.partition("?")
        scope = {"type": "http", "method": method, "path": path, "query_string": query.encode()}
        scope |= {"headers": [], "server": ("127.0.0.1", 443), "http_version": "1.1"}
        sent = []

        async def receive():
            return {"type": "http.request", "body": body, "more_body": False}

        async def send(message):
            sent.append(message)

        await self._front(scope, receive, send, None)
        return sent[1]["body"]

    async def answer(self, manifest, path="/validate", **request):
        return json.loads(await self.call("POST", path, review(manifest, **request)))["response"]

    def hears(self, manifest, path="/validate", **request):
        return words(asyncio.run(self.answer(manifest, path, **request)))

    def counted(self, name):
        return self._metrics.registry.get_sample_value(f"gpu_preflight_{name}_total")


def words(answer):
    """`refused`, or the warnings."""
    return " ".join(answer.get("warnings", ())) if answer["allowed"] else "refused"
