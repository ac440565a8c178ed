"""One pod that the namespace's ResourceQuota or LimitRange would refuse, with nothing else running.

The API server accepts such a template, and then never gives it a pod. Reads each container's
requests and limits, with the LimitRanges' defaults, sidecars and overhead.
"""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from webhook.fit.fit import Fit
from webhook.model.demand import Container, Demand, Role, at_once
from webhook.model.quantity import CPU, MEMORY, PODS, STORAGE, describe, is_extended, rounded, show
from webhook.model.quotas import Bounds, Policy, ResourceQuota, resource_of
from webhook.model.releases import Limit
from webhook.model.text import series
from webhook.rules.rewriting import doubt_about_rewriting
from webhook.rules.rule import Basis, Finding, Rule

_MAY_BE_FILLED = "a mutating webhook may fill that in"


def check(fit: Fit) -> Iterator[Finding]:
    if policy := fit.demand.policy:
        for finding in _findings(fit.demand, policy):
            if finding.doubt is _MAY_BE_FILLED and not policy.knows_defaults:
                continue
            yield replace(finding, doubt=finding.doubt or _doubt(fit, policy, finding.about[0]))


def _findings(demand: Demand, policy: Policy) -> Iterator[Finding]:
    requests, limits = demand.requested(), _limits(demand)
    containers = [each for each in demand.containers if each.role is not Role.POD]
    # With pod-level resources, containers need state nothing, and the sums are the pod's own.
    by_container = len(containers) == len(demand.containers)
    for bounds in policy.bounds:
        if bounds.is_for_pod:
            if by_container:
                yield from _outside(bounds, demand, None)
        else:
            for container in containers:
                yield from _outside(bounds, demand, container)
    for quota, doubt in policy.quotas:
        found = list(_above(quota, demand, requests, limits))
        if by_container:
            found += _unstated(quota, containers)
        if quota.manager:
            doubt = f"{quota.manager} manages the quota, and may raise it"
        yield from (replace(finding, doubt=finding.doubt or doubt) for finding in found)


def _limits(demand: Demand) -> dict[str, int]:
    limits = at_once(demand.containers, lambda container: container.all_limits)
    if demand.containers and demand.containers[0].role is Role.POD:
        limits |= demand.containers[0].all_limits
    return {name: limit + demand.overhead.get(name, 0) for name, limit in limits.items() if limit}


def _doubt(fit: Fit, policy: Policy, name: str) -> str:
    if not is_extended(name):
        return f"a mutating webhook may change its pods' {name}"
    if doubt := doubt_about_rewriting(fit, name):
        return doubt
    defaults = {(b.default_limits.get(name), b.default_requests.get(name)) for b in policy.bounds}
    if len(defaults - {(None, None)}) > 1 and not all(
        name in container.limits for container in fit.demand.containers
    ):
        return f"several LimitRanges have a default for {name}, and any of them may supply it"
    return ""


def _finding(by: Limit, name: str, field: str, message: str, fix: str, doubt: str = "") -> Finding:
    return Finding(
        field=field,
        message=message,
        fix=fix,
        rests_on_nodes=False,
        doubt=doubt,
        # A node's size is another cause, with another fix, so the name alone would not do.
        about=(name, by.name),
        identity=f"{name} in {by.name}",
        limits=(by,),
    )


def _amount(name: str, thousandths: int) -> str:
    return describe(name, rounded(name, thousandths), up=True)


def _at_most(name: str, thousandths: int) -> str:
    return show(name, thousandths if name == CPU else thousandths // 1000)


def _above(
    quota: ResourceQuota, demand: Demand, requests: Mapping[str, int], limits: Mapping[str, int]
) -> Iterator[Finding]:
    by = Limit(f"the ResourceQuota {quota.name}", quota.releases)
    for key, hard in quota.hard.items():
        name, is_limit = resource_of(key)
        if key in (PODS, "count/pods"):
            name, asked = PODS, 1000
        elif is_limit:
            # Kubernetes ignores any other key that starts so.
            asked = limits.get(name, 0) if name in (CPU, MEMORY, STORAGE) else 0
        else:
            asked = 0 if is_extended(name) and name == key else requests.get(name, 0)
        if asked <= hard:
            continue
        field = demand.field if name == PODS else demand.field_of(name)
        needs = f"each pod {'has a limit of' if is_limit else 'needs'} {_amount(name, asked)}"
        if not hard:
            message = f"{by.name} allows no {name}" + ("" if name == PODS else f", and {needs}")
            fix = f"have the quota's {key} raised, or use another namespace"
            yield _finding(by, name, field, message, fix, "a quota of 0 is often yet to be set")
            continue
        most = _at_most(name, hard)
        message = f"{needs}{_by_default(demand, name)}, but {by.name} allows {most} in all"
        fix = f"ask for at most {most} {name} in the whole pod, or have the quota's {key} raised"
        yield _finding(by, name, field, message, fix)


def _by_default(demand: Demand, name: str) -> str:
    is_filled = any(
        c.thousandths.get(name) and name not in c.requests and name not in c.limits
        for c in demand.containers
    )
    return " with a LimitRange's defaults" if is_filled else ""


def _unstated(quota: ResourceQuota, containers: list[Container]) -> Iterator[Finding]:
    """A quota that counts CPU or memory refuses a pod unless every container states it."""
    counted = sorted({resource_of(key) for key in quota.hard})
    for container in containers:
        lacking = [
            (name, "limits" if is_limit else "requests")
            for name, is_limit in counted
            if name in (CPU, MEMORY)
            and name not in (container.all_limits if is_limit else container.thousandths)
        ]
        if lacking:
            by = Limit(f"the ResourceQuota {quota.name}", quota.releases)
            keys = series([f"{side}.{name}" for name, side in lacking])
            message = f"{by.name} refuses a pod unless every container states {keys}"
            fix = f"set {keys} in every container, init containers too"
            yield _finding(by, lacking[0][0], container.field, message, fix, _MAY_BE_FILLED)
            return


def _outside(bounds: Bounds, demand: Demand, container: Container | None) -> Iterator[Finding]:
    """For one container or, with none, for their sums."""
    by = Limit(f"the LimitRange {bounds.limit_range}", bounds.releases)
    if container:
        requests, limits = container.thousandths, container.all_limits
    else:
        requests = at_once(demand.containers, lambda each: each.thousandths)
        limits = at_once(demand.containers, lambda each: each.all_limits)
    noun = "a container" if container else "a pod"
    for name in bounds.least | bounds.most | bounds.ratio | bounds.default_limits:
        request, limit = requests.get(name), limits.get(name)
        fault = _fault(bounds, name, request, limit)
        # `invalid-resources` speaks of a device's request without a limit.
        if fault and not (is_extended(name) and container and request and limit is None):
            field = container.field_of(name) if container else _field(demand, name)
            has, rule, fix = fault
            doubt = _MAY_BE_FILLED if not request or not limit else ""
            message = f"{noun} {has}, but {by.name} {rule}"
            yield _finding(by, name, field, message, fix, doubt)


def _field(demand: Demand, name: str) -> str:
    is_asked = any(name in container.thousandths for container in demand.containers)
    return demand.field_of(name) if is_asked else f"{demand.field}.containers"


def _fault(
    bounds: Bounds, name: str, request: int | None, limit: int | None
) -> tuple[str, str, str] | None:
    """What it has, what the LimitRange says, and the fix."""
    least, most, ratio = bounds.least.get(name), bounds.most.get(name), bounds.ratio.get(name)
    stated = [amount for amount in (request, limit) if amount is not None]
    if most is not None and max(stated, default=0) > most:
        fix = f"ask for at most {_at_most(name, most)} {name}, or have the LimitRange's max raised"
        return f"has {_amount(name, max(stated))}", f"allows at most {_at_most(name, most)}", fix
    if least is not None and (request is None or min(stated) < least):
        has = f"has {_amount(name, min(stated))}" if stated else f"has no {name}"
        floor = _amount(name, least)
        return has, f"demands at least {floor}", f"ask for at least {floor}"
    if limit is None and most is not None:
        return f"has no limit for {name}", "demands one", f"set limits.{name}"
    if ratio is not None and not (request and limit and limit * 1000 <= request * ratio):
        rule = f"demands a limit of at most {ratio / 1000:g} times the request"
        return f"has no such bound on {name}", rule, f"set requests.{name} and limits.{name} alike"
    is_default = limit is not None and limit == bounds.default_limits.get(name)
    if is_default and request and limit is not None and request > limit and not is_extended(name):
        rule = f"gives it a limit of {_at_most(name, limit)}"
        return f"requests {_amount(name, request)}", rule, f"set limits.{name} as well"
    return None


RULE = Rule("exceeds-quota", "deny", check, rests_on=Basis.OBJECT)
