"""A workload that its queue could never admit, even when idle and with all that it may borrow.

Reads what the queue counts as one workload, and each pod's requests, selectors and tolerations.
"""

from bisect import bisect_left
from collections.abc import Iterator
from math import inf

from msgspec.structs import replace

from webhook.fit.fit import Fit
from webhook.fit.queues import NoFlavor, NoNodes, Obstacle, TooLarge, Uncovered, mismatch, obstacle
from webhook.inventory.view import Inventory
from webhook.model.quantity import PODS, describe, is_extended, show
from webhook.model.queues import Allowance, Ask, Flavor, Queue, Queueing
from webhook.model.selectors import Requirement
from webhook.model.taints import Taint
from webhook.model.text import plural, series
from webhook.platforms import PLATFORMS
from webhook.rules.queue_advice import (
    better_queue,
    is_unfunded,
    judged_sets,
    obstacles,
    on_nodes,
    with_flavor,
)
from webhook.rules.rewriting import doubt_about_rewriting
from webhook.rules.rule import Basis, Finding, Placed, Rule


def check(placed: Placed) -> Iterator[Finding]:
    for queueing in placed.queueings:
        found = next(obstacles(placed, queueing, queueing.queue), None)
        if found is None or is_unfunded(found):
            continue
        finding = _finding(placed, queueing, found)
        asks = found.asks if isinstance(found, TooLarge) else (found.ask,)
        yield replace(
            finding,
            fix=finding.fix + _or_elsewhere(placed, queueing, found),
            rests_on_nodes=isinstance(found, NoNodes),
            doubt=queueing.doubt or finding.doubt or _rewriting(placed, queueing, asks),
            identity=queueing.queue.name,
            pod_sets=judged_sets(placed, asks),
            limits=(*queueing.queue.limits, *queueing.limits),
            tried=_flavored(placed, found) if isinstance(found, NoNodes) else (),
        )


def _flavored(placed: Placed, found: NoNodes) -> tuple[Fit, ...]:
    return tuple(with_flavor(placed, placed.fits[found.ask.pod_set], f) for f in found.flavors)


def _rewriting(placed: Placed, queueing: Queueing, asks: tuple[Ask, ...]) -> str:
    if not queueing.counts_pods:
        return ""
    fits = [placed.fits[name] for name in judged_sets(placed, asks)]
    doubts = (doubt_about_rewriting(fit, name) for fit in fits for name in fit.demand.resources)
    return next(filter(None, doubts), "")


def _finding(placed: Placed, queueing: Queueing, found: Obstacle) -> Finding:
    match found:
        case Uncovered():
            return _uncovered(queueing.queue, found)
        case NoFlavor():
            return _no_flavor(queueing.queue, found)
        case NoNodes():
            return _no_nodes(queueing, found)
        case TooLarge():
            return _too_large(placed, queueing, found)


def _field(ask: Ask, resource: str) -> str:
    demand = ask.demand
    is_asked = any(resource in container.thousandths for container in demand.containers)
    return demand.field_of(resource) if is_asked else demand.field


def _uncovered(queue: Queue, found: Uncovered) -> Finding:
    names = series(found.resources)
    covered = series(name for group in queue.groups for name in group.resources) or "nothing"
    return Finding(
        field=_field(found.ask, found.resources[0]),
        message=f"its pods ask for {names}, but {queue.title} covers only {covered}, and admits"
        " nothing that asks for more",
        fix=f"have {names} added to the queue's coveredResources, with a quota",
        doubt="" if queue.groups else "the queue has no quota at all, which may be yet to be set",
    )


def _no_flavor(queue: Queue, found: NoFlavor) -> Finding:
    def what(flavor: Flavor, why: Requirement | Taint) -> str:
        if isinstance(why, Taint):
            return f"{flavor.name} has the taint {why}"
        return f"{flavor.name} has {why.key}={flavor.labels[why.key]}"

    # A toleration keeps the model that the author chose.
    flavor, why = min(found.mismatches, key=lambda pair: not isinstance(pair[1], Taint))
    demand = found.ask.demand
    if isinstance(why, Taint):
        field, steps = f"{demand.field}.tolerations", []
    else:
        field = why.field
        keys = dict.fromkeys(r.key for r in demand.requirements if r.key in flavor.labels)
        steps = [f"select {series([f'{key}={flavor.labels[key]}' for key in keys])}"]
    anywhere = replace(demand, selector=(), terms=())
    if taints := [
        str(t) for t in flavor.taints if mismatch(anywhere, replace(flavor, taints=(t,)))
    ]:
        steps.append(f"tolerate {series(taints)}")
    reasons = series([what(*pair) for pair in found.mismatches], limit=4)
    return Finding(
        field=field,
        message=f"no flavor of {queue.title} suits its pods: {reasons}",
        fix=" and ".join(steps),
    )


def _no_nodes(queueing: Queueing, found: NoNodes) -> Finding:
    def labels(flavor: Flavor) -> str:
        return f"{series([f'{k}={v}' for k, v in flavor.labels.items()])} (flavor {flavor.name})"

    return Finding(
        field=queueing.field,
        message=f"{queueing.queue.title} would send its pods to nodes with"
        f" {series(map(labels, found.flavors), 'or', 3)}, and they fit no such node",
        fix="have the flavor's nodeLabels matched to nodes that the pods fit",
        doubt="an admission check may bring such nodes" if queueing.queue.amends_pods else "",
    )


def _too_large(placed: Placed, queueing: Queueing, found: TooLarge) -> Finding:
    name, pods = found.resource, sum(ask.count for ask in found.asks)
    needed = describe(name, found.needed, up=True)
    if name == PODS:
        needs = f"{plural(pods, 'pod')} must be admitted together"
    elif not found.asks[0].pod_set and not found.asks[0].demand.containers:
        needs = f"the group needs {needed} at once"
    else:
        needs = f"{pods:,} pods need {needed} together" if pods > 1 else f"a pod needs {needed}"
    largest = max(found.asks, key=lambda ask: ask.count * ask.resources[name])
    fewer = _fewer_pods(placed, queueing, largest)
    if fewer:
        which = f" in {largest.pod_set}" if len(placed.workload.pod_sets) > 1 else ""
        fix = f"run {plural(fewer, 'pod')}{which}"
    elif found.is_split:
        fix = "run fewer or smaller pods"
    else:
        fix = f"ask for at most {describe(name, int(found.allowance.most))}"
        fix += " in all" if pods > 1 else ""
    return Finding(
        field=largest.count_field if fewer else _field(largest, name),
        message=f"{needs}, but {queueing.queue.title} {_holds(found)}",
        fix=fix,
        doubt=found.allowance.doubt,
    )


def _holds(found: TooLarge) -> str:
    name = found.resource
    if found.is_split:
        sizes = [f"{_most(name, f.allowances[name])} in {f.name}" for f in found.flavors]
        return f"can never hold more than {series(sizes)}, and alike pods can't be split"
    allowance = found.allowance
    words = f"can never hold more than {_most(name, allowance)}"
    if len(found.flavors) > 1 or found.flavors[0].labels:
        words += f" in the flavor {found.flavors[0].name}"
    if allowance.set_by:
        return f"{words}, set by {allowance.set_by}"
    if allowance.own is not None and allowance.own < allowance.most:
        borrowed = show(name, int(allowance.most) - allowance.own)
        return f"{words}: {show(name, allowance.own)} of its own and {borrowed} borrowed"
    return words


def _most(name: str, allowance: Allowance) -> str:
    return "any amount" if allowance.most == inf else show(name, int(allowance.most))


def _fewer_pods(placed: Placed, queueing: Queueing, ask: Ask) -> int:
    """The most pods of this set with which the queue could admit the rest too; 0 if none."""
    if not ask.count_field:
        return 0
    unit = next(unit for unit in queueing.units if any(each is ask for each in unit))

    def is_too_many(count: int) -> bool:
        asks = [replace(each, count=count) if each is ask else each for each in unit]
        return obstacle(queueing.queue, asks, lambda *_: True) is not None

    fewer = bisect_left(range(1, ask.count), True, key=is_too_many)
    asks = [replace(each, count=fewer) if each is ask else each for each in unit]
    return 0 if not fewer or obstacle(queueing.queue, asks, on_nodes(placed)) else fewer


def _or_elsewhere(placed: Placed, queueing: Queueing, found: Obstacle) -> str:
    other = better_queue(placed, queueing)
    if other is None:
        return ""
    size = ""
    if isinstance(found, TooLarge) and is_extended(name := found.resource):
        flavors = [f for group in other.groups if name in group.resources for f in group.flavors]
        if (most := max((f.allowances[name].most for f in flavors), default=inf)) < inf:
            size = f" ({show(name, int(most))})"
    return f", or use the queue {other.name}{size}"


def _lacks(inventory: Inventory) -> str:
    return "; ".join(filter(None, (p.doubt_about_queues(inventory) for p in PLATFORMS)))


def _proves_anyway(inventory: Inventory) -> str:
    held = (p for p in PLATFORMS if p.queue_source and inventory.state.all(p.queue_source))
    return series(f"{p.name}'s queues" for p in held if not p.doubt_about_queues(inventory))


RULE = Rule(
    "exceeds-queue",
    "deny",
    check,
    rests_on=Basis.OBJECT,
    holds_back=True,
    lacks=_lacks,
    proves_anyway=_proves_anyway,
)
