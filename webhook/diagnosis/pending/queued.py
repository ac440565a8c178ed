"""A pod that a gate or a queue holds back from the scheduler."""

from webhook.diagnosis.pending.case import Case
from webhook.diagnosis.pending.results import Answer
from webhook.model.text import kubectl, series
from webhook.model.workload import Owner
from webhook.platforms import PLATFORMS


def gated(case: Case) -> Answer:
    pod, gates = case.pod, case.fit.demand.gates
    for platform in PLATFORMS:
        if not platform.held_work or not any(g.startswith(platform.gate_prefix) for g in gates):
            continue
        for owner in (Owner("", "Pod", pod.name), pod.workload):
            if entry := case.survey.queue_entry(platform.held_work, pod.namespace, owner):
                kind = platform.held_work.kind.lower()
                describe = kubectl("describe", kind, entry.name, namespace=pod.namespace)
                reason = f": {entry.message}" if entry.message else ""
                summary = f"{platform.name} holds it in the queue {entry.queue}{reason}"
                return Answer("queued", summary, f"wait for admission, or see {describe}")
    edit = kubectl("edit", "pod", pod.name, namespace=pod.namespace)
    fix = f"wait for the gate's controller; if there is none, remove spec.schedulingGates: {edit}"
    return Answer("queued", f"the scheduling gate {series(gates)} holds it", fix)


def held_with_its_group(case: Case) -> Answer | None:
    pod = case.pod
    for platform in PLATFORMS:
        if pod.gang and platform.pod_groups and case.fit.demand.scheduler in platform.schedulers:
            group = case.survey.queue_entry(platform.pod_groups, pod.namespace, pod.gang)
            if group and not group.is_admitted:
                held = f"{platform.name} holds its group in the queue {group.queue}"
                return Answer(
                    "queued",
                    f"{held}: {group.message}".rstrip(": "),
                    f"see what the queue has left: {kubectl('describe', 'queue', group.queue)}",
                )
    return None
