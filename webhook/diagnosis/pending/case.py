"""Alike Pending pods, with the webhook's fit and findings for them."""

from functools import cached_property
from shlex import quote

from msgspec.structs import replace

from webhook.diagnosis.pending.scheduler_words import parse
from webhook.diagnosis.survey import Survey
from webhook.inventory.bitsets import Nodes
from webhook.inventory.fit import Fit
from webhook.judge.decision import Context, Judged
from webhook.judge.judge import decide, place
from webhook.model.activity import Pod
from webhook.model.text import series
from webhook.model.workload import PodSet, Subject, Workload
from webhook.rules import untolerated_taint

# Advice and site policy: none of these is why a pod finds no node.
_BESIDE_THE_POINT = (
    "no-accelerators",
    "nodes-unavailable",
    "selector-required",
    "accelerator-not-requested",
    "replicas-exceed-cluster",
    "rollout-deadlock",
    "tpu-slice-size",
    "slice-deadlock",
)


class Case:
    def __init__(self, pods: list[Pod], survey: Survey) -> None:
        self.pods = pods
        self.pod = pod = pods[0]
        self.survey = survey
        assert pod.waiting
        self.waiting = pod.waiting
        self.words = parse(pod.waiting.message)
        inventory, demand = survey.inventory, pod.waiting.demand
        self._workload = Workload(
            Subject("Pod", pod.namespace, pod.name),
            inventory.config.judged_kinds["", "Pod"],
            (PodSet("pod", demand, 1),),
        )
        fit = place(self._workload, inventory, _context(pod.namespace)).fits.get("pod")
        if fit and fit.demand.gains_tolerations and not demand.gates:
            # Its queue has released it, so it has all the tolerations that it will get.
            fit = Fit(replace(fit.demand, gains_tolerations=False), inventory, pod.namespace)
        self.fit = fit or Fit(demand, inventory, pod.namespace)

    @cached_property
    def findings(self) -> tuple[Judged, ...]:
        found = findings_of(self._workload, self.survey)
        rule = untolerated_taint.RULE
        if any(finding.rule == rule.id for finding in found):
            return found
        missed = [Judged(rule.id, "warn", f.field, f.message, f.fix) for f in rule.check(self.fit)]
        return (*found, *missed)

    @cached_property
    def ailments(self) -> dict[str, Nodes]:
        return self.fit.ailments()

    def names(self, nodes: Nodes) -> str:
        def listed() -> str:
            found = self.survey.inventory.index.nodes(nodes)
            return series(sorted(node.name for node in found), limit=4)

        return self.survey.once(("names", nodes), listed)


def findings_of(workload: Workload, survey: Survey) -> tuple[Judged, ...]:
    decision = decide(workload, survey.inventory, _context(workload.subject.namespace))
    return tuple(f for f in decision.findings if f.rule not in _BESIDE_THE_POINT)


def kubectl(*words: str, namespace: str = "") -> str:
    """A command to paste, between backticks."""
    scope = ("-n", namespace) if namespace else ()
    return f"`{' '.join(map(quote, ('kubectl', *scope, *words)))}`"


def _context(namespace: str) -> Context:
    return Context(namespace, admitted=True, mode="enforce")
