"""Flask without the work on hosts and headers that only a web site needs."""

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask, Request, Response
from werkzeug.routing import MapAdapter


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
