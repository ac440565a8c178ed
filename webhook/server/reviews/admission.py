"""Answers reviews. Whatever goes wrong here, the object is admitted."""

import logging
import math
import time
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from webhook.cluster.doubting import Doubts, doubting
from webhook.cluster.watch import Watcher
from webhook.config import FIXED_ANNOTATION
from webhook.fixes.base import json_patch
from webhook.inventory.view import Inventory
from webhook.judge.decision import Context, Decision
from webhook.judge.judge import judge, mutate
from webhook.judge.scope import mode_in
from webhook.model.errors import BadInputError
from webhook.model.text import printable
from webhook.model.workload import Subject
from webhook.server.metrics import Metrics
from webhook.server.output import LineWriter
from webhook.server.reviews import messages
from webhook.server.reviews.budget import OutOfTime, within
from webhook.server.reviews.decision_log import log_line
from webhook.server.reviews.review import Request, answer

log = logging.getLogger(__name__)

# Told of each decision with findings. It must not block.
Observer = Callable[[Request, Decision], None]
_MOST_FIXES = 256
_MOST_REASONS = 2


class Terms(Struct, frozen=True):
    """How long a review may take, and what it may not rely on. Times are on the monotonic clock."""

    began: float = 0  # or now
    deadline: float = math.inf
    # At the deadline OutOfTime is raised, with nothing logged or counted, for the caller to retry.
    is_first_try: bool = False
    stale: str = ""
    doubts: Doubts = {}


UNLIMITED = Terms()


class Admission:
    def __init__(
        self,
        watcher: Watcher,
        output: LineWriter,
        metrics: Metrics,
        observers: Sequence[Observer] = (),
    ) -> None:
        self._watcher = watcher
        self._output = output
        self._metrics = metrics
        self._observers = observers
        self._last_without: tuple[Inventory, Doubts, Inventory] | None = None

    def validate(self, request: Request, terms: Terms = UNLIMITED) -> bytes:
        return self._guarded("validate", self._validate, request, terms)

    def mutate(self, request: Request, terms: Terms = UNLIMITED) -> bytes:
        return self._guarded("mutate", self._mutate, request, terms)

    def _guarded(
        self,
        route: str,
        step: Callable[[Request, Terms, float], bytes],
        request: Request,
        terms: Terms,
    ) -> bytes:
        began = terms.began or time.monotonic()
        try:
            if request.sub_resource or request.operation not in ("CREATE", "UPDATE"):
                body = answer(request.uid)
            else:
                body = step(request, terms, began)
        except OutOfTime:
            if terms.is_first_try:
                raise
            self._metrics.out_of_time.inc()
            why = f"it took longer than {terms.deadline - began:.2g} s"
            log.warning("admitted review %s unjudged: %s", request.uid, why)
            body = self._unjudged(request, began, why)
        except BadInputError as error:
            body = self._unjudged(request, began, str(error))
        except Exception as error:
            self._metrics.internal_errors.inc()
            log.exception("admitted review %s unjudged", request.uid)
            body = self._unjudged(request, began, f"internal error ({type(error).__name__})")
        self._metrics.latency[route].observe(time.monotonic() - began)
        return body

    def _context(self, request: Request, terms: Terms) -> Context:
        # Staleness is read before the inventory, so that a fresh verdict never meets an old one.
        user, stale = request.user_info.username, self._watcher.staleness or terms.stale
        return Context(request.namespace or "default", user, admitted=True, stale=stale)

    def _validate(self, request: Request, terms: Terms, began: float) -> bytes:
        context, inventory = self._context(request, terms), self._watcher.inventory
        decision = within(terms.deadline, lambda: self._judge(request, inventory, context, terms))
        if decision is None:
            return answer(request.uid)
        body = answer(
            request.uid,
            refusal=""
            if decision.allowed
            else messages.refusal(decision, inventory.config.help_url),
            warnings=messages.warnings(decision),
            audit=messages.audit_annotations(decision),
        )
        if decision.findings:
            for observer in self._observers:
                observer(request, decision)
        self._metrics.count(decision)
        self._log(request, decision, began)
        return body

    def _judge(
        self, request: Request, inventory: Inventory, context: Context, terms: Terms
    ) -> Decision | None:
        """A refusal has to stand without the kinds that are in doubt. If it doesn't, it warns."""
        obj = request.object or {}
        old = request.old_object if request.operation == "UPDATE" else None
        decision = judge(obj, inventory, context, old)
        if not (terms.doubts and decision and decision.verdict == "deny"):
            return decision
        if (trusted := self._without(inventory, terms.doubts)) is inventory:
            return decision
        again = judge(obj, trusted, context, old)
        proven = {(f.rule, f.field) for f in again.findings if f.verdict == "deny"} if again else ()
        why = _reasons(terms.doubts, inventory)
        findings = [
            replace(f, verdict="warn", doubt=why)
            if f.verdict == "deny" and (f.rule, f.field) not in proven
            else f
            for f in decision.findings
        ]
        return replace(decision, findings=tuple(findings))

    def _without(self, inventory: Inventory, doubts: Doubts) -> Inventory:
        """Kept from one review to the next, as an Inventory caches what it works out."""
        last = self._last_without
        if last is None or last[0] is not inventory or last[1] != doubts:
            last = self._last_without = inventory, doubts, doubting(inventory, doubts)
        return last[2]

    def _mutate(self, request: Request, terms: Terms, began: float) -> bytes:
        pod = request.object or {}
        is_pod = (pod.get("apiVersion"), pod.get("kind")) == ("v1", "Pod")
        if request.operation != "CREATE" or not is_pod:
            return answer(request.uid)
        context, inventory = self._context(request, terms), self._watcher.inventory
        if terms.doubts:
            inventory = self._without(inventory, terms.doubts)
        decision, fixes = within(terms.deadline, lambda: mutate(pod, inventory, context))
        if not fixes or len(fixes) > _MOST_FIXES:
            return answer(request.uid)
        said = tuple(printable(fix.description, 400) for fix in fixes)
        # A second invocation adds to what the first one announced.
        earlier = decision.subject.annotations.get(FIXED_ANNOTATION, "")[:4096]
        note = "; ".join(dict.fromkeys(filter(None, (*earlier.split("; "), *said))))
        additions = [(fix.field, fix.key, fix.value) for fix in fixes]
        patch = json_patch(pod, [*additions, ("metadata.annotations", FIXED_ANNOTATION, note)])
        self._metrics.fixes.inc(len(fixes))
        self._log(request, decision, began, fixes=said)
        warnings = messages.bounded(f"[fix] {each}" for each in said)
        return answer(request.uid, warnings=warnings, audit={"fixes": note[:4096]}, patch=patch)

    def _unjudged(self, request: Request, began: float, why: str) -> bytes:
        mode = mode_in(request.namespace, self._watcher.inventory)
        subject = Subject(request.kind.kind, request.namespace, request.name)
        self._log(request, Decision(subject, mode), began, error=why)
        is_heard = mode in ("enforce", "warn")
        told = [f"gpu-preflight did not check this object: {why}"] if is_heard else []
        return answer(request.uid, warnings=messages.bounded(told))

    def _log(
        self,
        request: Request,
        decision: Decision,
        began: float,
        fixes: tuple[str, ...] = (),
        error: str = "",
    ) -> None:
        seconds = time.monotonic() - began
        self._output.write(log_line(request, decision, self._watcher.age, seconds, fixes, error))


def _reasons(doubts: Doubts, inventory: Inventory) -> str:
    """A kind that could never be read is the least likely to be the cause, so it is left out."""
    kinds = [source for source in doubts if inventory.state.is_listed(source)] or list(doubts)
    return printable("; ".join(doubts[source] for source in kinds[:_MOST_REASONS]), 700)
