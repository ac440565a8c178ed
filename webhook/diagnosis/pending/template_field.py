"""Where a Pending pod's template lies in the workload that the report names."""

from webhook.diagnosis.pending.case import Case
from webhook.model.workload import Workload
from webhook.platforms import PLATFORMS


def template_field(case: Case) -> str:
    """What to put before a Pod's field, such as `spec.template.`; at worst, the Pod's name."""
    if case.pod.workload.kind == "Pod":
        return ""
    return _path(case) or f"Pod {case.pod.name}, "


def _path(case: Case) -> str:
    owner, survey = case.pod.workload, case.survey
    if (owner.group, owner.kind) == ("batch", "CronJob"):
        return "spec.jobTemplate.spec.template."
    if owner.group in ("apps", "batch"):
        return "spec.template."

    def jobs() -> dict[tuple[str, str, str], Workload]:
        listed = (job for p in PLATFORMS if p.jobs for job in survey.all(p.jobs))
        return {
            (job.namespace, job.workload.kind.group, job.workload.subject.name): job.workload
            for job in listed
        }

    if all(not p.jobs or p.jobs.group != owner.group for p in PLATFORMS):
        return ""
    job = survey.once("jobs", jobs).get((case.pod.namespace, owner.group, owner.name))
    pod_sets = job.pod_sets if job else ()
    # A pod's labels name its task.
    labelled = [each for each in pod_sets if each.name in case.waiting.demand.labels.values()]
    candidates = labelled or pod_sets
    return candidates[0].demand.field.removesuffix("spec") if len(candidates) == 1 else ""
