"""Which layer it is. The one place that decides, in the order that the questions must be asked."""

from msgspec.structs import replace

from webhook.decode import activity
from webhook.diagnosis.pending import contention, no_supply, sick_nodes
from webhook.diagnosis.pending.autoscaling import prospect
from webhook.diagnosis.pending.case import Case, kubectl
from webhook.diagnosis.pending.results import Answer
from webhook.inventory.bitsets import Nodes
from webhook.model.node import Trait
from webhook.model.text import plural, series
from webhook.model.workload import Owner


def triage(case: Case) -> Answer:
    fit, inventory = case.fit, case.survey.inventory
    if case.pod.node and case.pod.trouble:
        summary = f"it has its node, {case.pod.node}, but doesn't start: {case.pod.trouble}"
        return _other(case, summary)
    fits_nowhere = bool(fit.unknown) or not fit.placeable
    if fit.demand.gates:
        is_hopeless = fits_nowhere and any(f.verdict == "deny" for f in case.findings)
        return _impossible(case) if is_hopeless and not fit.lacks_any_accelerator else _gated(case)
    if inventory.has(Trait.VCLUSTER):
        return _other(case, "it runs on the host cluster's nodes, which vcluster doesn't show")
    if fit.lacks_any_accelerator:
        return no_supply.explain(case, prospect(case))
    if fits_nowhere:
        return _beyond_known_nodes(case)
    if not fit.placeable & ~inventory.pools:
        return no_supply.explain(case, prospect(case))
    usable = fit.usable() & inventory.live
    answer = _on_healthy_nodes(case, usable) if usable else sick_nodes.explain(case)
    if answer.layer in ("L2", "L3") and (inventory.pools or inventory.signs_of_growth):
        return _with_prospect(case, answer)
    return answer


def _beyond_known_nodes(case: Case) -> Answer:
    """Node groups at zero show no labels or sizes, so only the autoscaler knows that one fits."""
    survey, findings = case.survey, case.findings
    if not any(f.doubt for f in findings) or any(f.verdict == "deny" for f in findings):
        return _impossible(case)
    coming = prospect(case)
    if coming.outlook or case.fit.speculative:
        return no_supply.explain(case, coming)
    inventory = survey.inventory
    may_grow = inventory.is_open and (inventory.has(Trait.CLOUD) or inventory.has(Trait.AUTOSCALED))
    if may_grow and activity.EVENTS in survey.access.refused:
        summary = "no node fits it now, and the events that would show one coming can't be read"
        return replace(_other(case, summary), findings=findings)
    return _impossible(case)


def _on_healthy_nodes(case: Case, usable: Nodes) -> Answer:
    pod, words, demand = case.pod, case.words, case.fit.demand
    if node := case.waiting.nominated:
        return _other(case, f"the scheduler is making room for it on {node}")
    if pod.gang and demand.scheduler == "volcano":
        group = case.survey.queue_entry(activity.POD_GROUPS, pod.namespace, pod.gang)
        if group and not group.is_admitted:
            return Answer(
                "queued",
                f"Volcano holds its group in the queue {group.queue}: {group.message}".rstrip(": "),
                f"see what the queue has left: {kubectl('describe', 'queue', group.queue)}",
            )
    # Freeing devices wouldn't help a pod that the scheduler turns away before it counts them.
    is_otherwise = words and words.unmodelled and not words.shortages
    if not is_otherwise and (answer := contention.explain(case, usable)):
        return answer
    # A claim or its class may be missing.
    findings = case.findings if demand.claims else ()
    return replace(_other(case, _unexplained(case, usable)), findings=findings)


def _unexplained(case: Case, usable: Nodes) -> str:
    survey, demand = case.survey, case.fit.demand
    fits = f"it fits {plural(usable.bit_count(), 'healthy node')}"
    if not case.words:
        return f"{fits}, and {demand.scheduler} has not answered for it; is that scheduler running?"
    if case.words.unmodelled:
        return f"the scheduler says: {series(case.words.unmodelled, limit=3)}"
    if not survey.sees_every_pod:
        return f"{fits} when empty; whether they are full can't be seen"
    if served := [name for name in demand.resources if survey.inventory.serves(name)]:
        return f"{fits}, but nodes don't show how much {series(served)} is free"
    if demand.claims:
        return f"{fits}, but which devices its claims select can't be told from here"

    def nominees() -> list[tuple[str, str, int]]:
        waiting = [(pod, pod.waiting.nominated) for pod in survey.waiting if pod.waiting]
        return [(f"{p.namespace}/{p.name}", node, p.priority) for p, node in waiting if node]

    for name, node, priority in survey.once("nominees", nominees):
        is_ours = survey.occupancy.knows(node) and survey.occupancy.is_among(node, usable)
        if is_ours and priority >= case.pod.priority:
            return f"{fits}, but the scheduler keeps room on {node} for {name}"
    return f"{fits} and there is room now; the scheduler has another reason, or has yet to retry"


def _impossible(case: Case) -> Answer:
    findings = case.findings
    if not findings:
        return _other(case, "no node that can be seen fits it")
    kind = case.pod.workload.kind
    if kind in ("Deployment", "StatefulSet", "ReplicaSet", "Job"):
        findings = tuple(replace(f, field=f"spec.template.{f.field}") for f in findings)
    # Of all that placement rests on, only a Pod's tolerations can be changed afterwards.
    if kind == "Job" or (kind == "Pod" and findings[-1].rule != "untolerated-taint"):
        again = f"{findings[-1].fix}; then delete the {kind} and apply it again"
        findings = (*findings[:-1], replace(findings[-1], fix=again))
    return Answer(
        "L4",
        "; ".join(finding.message for finding in findings),
        "; ".join(finding.fix for finding in findings),
        findings=findings,
    )


def _gated(case: Case) -> Answer:
    pod, gates = case.pod, case.fit.demand.gates
    summary = f"the scheduling gate {series(gates)} holds it"
    if any(gate.startswith("kueue.x-k8s.io/") for gate in gates):
        for owner in (Owner("", "Pod", pod.name), pod.workload):
            if entry := case.survey.queue_entry(activity.KUEUE_WORKLOADS, pod.namespace, owner):
                describe = kubectl("describe", "workload", entry.name, namespace=pod.namespace)
                reason = f": {entry.message}" if entry.message else ""
                summary = f"Kueue holds it in the queue {entry.queue}{reason}"
                return Answer("queued", summary, f"wait for admission, or see {describe}")
    edit = kubectl("edit", "pod", pod.name, namespace=pod.namespace)
    fix = f"wait for the gate's controller; if there is none, remove spec.schedulingGates: {edit}"
    return Answer("queued", summary, fix)


def _other(case: Case, summary: str) -> Answer:
    describe = kubectl("describe", "pod", case.pod.name, namespace=case.pod.namespace)
    return Answer("other", summary, f"read its events: {describe}")


def _with_prospect(case: Case, answer: Answer) -> Answer:
    coming = prospect(case)
    if not coming.outlook:
        return answer
    return replace(
        answer,
        summary=f"{answer.summary}; {coming.outlook.summary}",
        fix=f"{answer.fix}; or {coming.outlook.fix}",
        evidence=(*answer.evidence, *coming.evidence),
    )
