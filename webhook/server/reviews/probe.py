"""Answers `doctor`'s dry run with this replica's state, whatever the mode."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from webhook import __version__
from webhook.cluster.probe import PROBE_NAME, Reply, config_digest
from webhook.cluster.watch import Watcher
from webhook.judge.decision import Context
from webhook.judge.judge import judge
from webhook.model.errors import BadInputError
from webhook.model.text import printable
from webhook.server.certificates.tls import ServingCertificate
from webhook.server.metrics import Metrics
from webhook.server.output import LineWriter
from webhook.server.reviews.admission import UNLIMITED, Admission, Observer, Terms
from webhook.server.reviews.budget import OutOfTime, within
from webhook.server.reviews.review import Request, answer


class ProbedAdmission(Admission):
    """The probe is no decision, so it is neither logged nor counted."""

    def __init__(
        self,
        watcher: Watcher,
        output: LineWriter,
        metrics: Metrics,
        observers: Sequence[Observer],
        certificate: ServingCertificate,
        troubles: Callable[[], Iterable[str]],
    ) -> None:
        super().__init__(watcher, output, metrics, observers)
        self._probed = watcher
        self._certificate = certificate
        self._troubles = troubles

    def validate(self, request: Request, terms: Terms = UNLIMITED) -> bytes:
        if request.dry_run and request.name == PROBE_NAME:
            with suppress(BadInputError, OutOfTime):
                if reply := self._reply(request, terms):
                    return answer(request.uid, refusal=reply.as_refusal())
        return super().validate(request, terms)

    def _reply(self, request: Request, terms: Terms) -> Reply | None:
        stale, inventory = self._probed.staleness or terms.stale, self._probed.inventory
        context = Context(request.namespace, request.user_info.username, admitted=True, stale=stale)
        decision = within(terms.deadline, lambda: judge(request.object or {}, inventory, context))
        if decision is None:
            return None
        return Reply(
            version=__version__,
            mode=decision.mode,
            skipped=decision.skipped,
            rules=tuple(finding.rule for finding in decision.findings),
            stale=stale,
            unreadable=tuple(printable(why, 300) for why in inventory.unreadable.values()),
            certificate_expiry=self._certificate.expiry,
            troubles=tuple(printable(each, 500) for each in self._troubles() if each),
            config_digest=config_digest(inventory.config),
        )
