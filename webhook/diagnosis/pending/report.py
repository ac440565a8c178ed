"""From a survey of the cluster to a report."""

from collections.abc import Hashable

from webhook.decode import activity, sources
from webhook.diagnosis.census import census, totals
from webhook.diagnosis.pending.case import Case
from webhook.diagnosis.pending.results import LAYERS, Diagnosis, Report
from webhook.diagnosis.pending.stalls import stalls
from webhook.diagnosis.pending.triage import triage
from webhook.diagnosis.survey import Survey
from webhook.judge.scope import in_scope
from webhook.model.activity import Pod
from webhook.model.errors import ForbiddenError, UserError
from webhook.model.vendors import FRACTION_ANNOTATIONS


def report(survey: Survey, pod: str = "") -> Report:
    """On the pod that the survey was told to look for, or else on all that it covers."""
    if activity.PODS in survey.access.refused:
        raise ForbiddenError(survey.access.gaps[activity.PODS])
    namespaces = survey.inventory.state.all(sources.NAMESPACES)
    # Every cluster has kube-system, so without it the list of namespaces is partial.
    if survey.namespace and "kube-system" in namespaces and survey.namespace not in namespaces:
        raise UserError(f"there is no namespace {survey.namespace}")
    pods, notes = _named(survey, pod) if pod else (_accelerator_pods(survey), [])
    diagnoses = [each for alike in _alike(pods) for each in _diagnose(alike, survey)]
    diagnoses.sort(
        key=lambda d: (LAYERS.index(d.answer.layer), -(d.waiting_seconds or 0), d.namespace, d.name)
    )
    workloads = [] if pod else stalls(survey)
    nodes = census(survey.inventory, survey.occupancy)
    devices = totals(nodes, sees_every_pod=survey.sees_every_pod)
    return Report(
        survey.now, survey.namespace, devices, nodes, diagnoses, workloads, notes + gaps(survey)
    )


def gaps(survey: Survey) -> list[str]:
    """What couldn't be read, and what that costs."""
    notes, others = [], list(survey.inventory.unreadable.values())
    for source, gap in survey.access.gaps.items():
        if source is activity.PODS:
            notes.append(f"{gap}, so who holds the devices is not fully known")
        else:
            others.append(gap)
    if others:
        notes.append(f"{'; '.join(others)}: what only those would show is left out")
    return notes


def _named(survey: Survey, name: str) -> tuple[list[Pod], list[str]]:
    pod = survey.named
    if pod is None:
        raise UserError(
            f"namespace {survey.namespace} has no pod {name}; leave the name out to see all"
        )
    if any(each is pod for each in survey.waiting):
        return [pod], []
    state = pod.phase.replace("Pending", "starting") if pod.deleted is None else "Terminating"
    where = f" on {pod.node}" if pod.node else ""
    return [], [f"{name} waits for no node: it is {state}{where}"]


def _accelerator_pods(survey: Survey) -> list[Pod]:
    return [
        pod
        for pod in survey.waiting
        if survey.namespace in ("", pod.namespace) and pod.waiting
        if in_scope(pod.waiting.demand, survey.inventory.config)
        or any(key in pod.waiting.demand.annotations for key in FRACTION_ANNOTATIONS)
    ]


def _alike(pods: list[Pod]) -> list[list[Pod]]:
    groups: dict[Hashable, list[Pod]] = {}
    for pod in sorted(pods, key=lambda pod: (pod.created or 0, pod.name)):
        assert pod.waiting
        waiting, demand = pod.waiting, pod.waiting.demand
        identity = (pod.namespace, pod.workload, pod.revision, pod.gang, pod.priority, pod.trouble)
        state = (demand.gates, waiting.message, waiting.nominated)
        groups.setdefault((identity, state, repr(demand.placement)), []).append(pod)
    return list(groups.values())


def _diagnose(pods: list[Pod], survey: Survey) -> list[Diagnosis]:
    case = Case(pods, survey)
    answer = triage(case)
    return [
        Diagnosis(p.namespace, p.name, str(p.workload), survey.age(p.created), case.words, answer)
        for p in pods
    ]
