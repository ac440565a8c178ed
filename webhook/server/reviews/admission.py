"""Answers reviews. Whatever goes wrong here, the object is admitted."""

import logging
import time
from collections.abc import Callable, Sequence

from webhook.cluster.watch import Watcher
from webhook.config import FIXED_ANNOTATION
from webhook.fixes.base import json_patch
from webhook.judge.decision import Context, Decision
from webhook.judge.judge import judge, mutate
from webhook.judge.scope import mode_in
from webhook.model.errors import BadInputError
from webhook.model.text import printable
from webhook.model.workload import Subject
from webhook.server.metrics import Metrics
from webhook.server.output import LineWriter
from webhook.server.reviews import messages
from webhook.server.reviews.decision_log import log_line
from webhook.server.reviews.review import Request, answer

log = logging.getLogger(__name__)

# Told of each decision with findings. It must not block.
Observer = Callable[[Request, Decision], None]
_MOST_FIXES = 256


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

    def validate(self, request: Request) -> bytes:
        return self._guarded("validate", self._validate, request)

    def mutate(self, request: Request) -> bytes:
        return self._guarded("mutate", self._mutate, request)

    def _guarded(
        self, route: str, step: Callable[[Request, float], bytes], request: Request
    ) -> bytes:
        began = time.perf_counter()
        try:
            if request.sub_resource or request.operation not in ("CREATE", "UPDATE"):
                return answer(request.uid)
            return step(request, began)
        except BadInputError as error:
            return self._unjudged(request, began, str(error))
        except Exception as error:
            self._metrics.internal_errors.inc()
            log.exception("admitted review %s unjudged", request.uid)
            return self._unjudged(request, began, f"internal error ({type(error).__name__})")
        finally:
            self._metrics.latency[route].observe(time.perf_counter() - began)

    def _context(self, request: Request) -> Context:
        # Staleness is read before the inventory, so that a fresh verdict never meets an old one.
        user, stale = request.user_info.username, self._watcher.staleness
        return Context(request.namespace or "default", user, admitted=True, stale=stale)

    def _validate(self, request: Request, began: float) -> bytes:
        context, inventory = self._context(request), self._watcher.inventory
        old = request.old_object if request.operation == "UPDATE" else None
        decision = judge(request.object or {}, inventory, context, old)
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

    def _mutate(self, request: Request, began: float) -> bytes:
        pod = request.object or {}
        if request.operation != "CREATE" or (pod.get("apiVersion"), pod.get("kind")) != (
            "v1",
            "Pod",
        ):
            return answer(request.uid)
        context = self._context(request)
        decision, fixes = mutate(pod, self._watcher.inventory, context)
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
        seconds = time.perf_counter() - began
        self._output.write(log_line(request, decision, self._watcher.age, seconds, fixes, error))
