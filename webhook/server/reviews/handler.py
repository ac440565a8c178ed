"""From a request's body to the answer's, for Flask's routes and the short path alike."""

import re
from functools import lru_cache

from msgspec import Struct

from webhook.cluster.watch import Watcher
from webhook.model.errors import BadInputError
from webhook.model.text import printable
from webhook.server.certificates.tls import ServingCertificate
from webhook.server.metrics import Metrics
from webhook.server.reviews.admission import Admission, Terms
from webhook.server.reviews.review import parse_review

ROUTES = ("/validate", "/mutate")
# An update carries two objects of up to 3 MiB each, which grow when they are written as JSON.
MAX_BODY_BYTES = 16 * 2**20
BUDGET_SECONDS = 1.0
_TIMEOUT = re.compile(rb"(?:^|&)timeout=(\d{1,9}(?:\.\d{1,9})?)(ms|s)(?:&|$)")


class Reply(Struct, frozen=True):
    body: bytes
    status: int = 200
    content_type: bytes = b"application/json"


def text(line: str, status: int = 200) -> Reply:
    return Reply(f"{printable(line)}\n".encode(), status, b"text/plain; charset=utf-8")


UNTRUSTED = text("this route needs a client certificate that the server trusts", 403)
TOO_LARGE = text(f"the body is larger than {MAX_BODY_BYTES // 2**20} MiB", 413)


@lru_cache(maxsize=32)
def budget_of(query: bytes) -> float:
    """At most half of the API server's `timeout`, which it rounds up to whole seconds."""
    found = _TIMEOUT.search(query)
    seconds = float(found[1]) / (1000 if found[2] == b"ms" else 1) if found else 0
    return min(seconds / 2, BUDGET_SECONDS) or BUDGET_SECONDS


class ReviewHandler:
    def __init__(
        self,
        admission: Admission,
        watcher: Watcher,
        metrics: Metrics,
        certificate: ServingCertificate,
    ) -> None:
        self._admission = admission
        self.watcher = watcher
        self.metrics = metrics
        self.certificate = certificate

    def answer(self, route: str, body: bytes, terms: Terms) -> Reply:
        """Raises OutOfTime on a first try only."""
        try:
            request = parse_review(body)
        except BadInputError as error:
            self.metrics.bad_requests.inc()
            return text(str(error), 400)
        decide = self._admission.validate if route == "/validate" else self._admission.mutate
        return Reply(decide(request, terms))
