"""A finding about a pod that a controller puts together, in terms of what its author wrote."""

from msgspec.structs import replace

from webhook.model.releases import Limit
from webhook.model.sources import runtime_of, source_of
from webhook.model.workload import Quota, Workload
from webhook.rules.rule import Finding


def as_written(finding: Finding, obj: Workload | Quota) -> Finding:
    if isinstance(obj, Quota) or not obj.sources:
        return finding
    field = source_of(finding.field, obj.sources, finding.about)
    if not (found := runtime_of(field, obj)):
        return replace(finding, field=field)
    reference, runtime = found
    inside = field.removeprefix(f"{runtime.root}.")
    return replace(
        finding,
        field=reference.field,
        message=f"{finding.message} (from the {runtime}, at {inside})",
        limits=(*finding.limits, Limit(f"the {runtime}", runtime.releases)),
    )
