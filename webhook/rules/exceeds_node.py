"""A pod that no matching node holds whole, even when empty.

Reads the pod's effective request: accelerators, CPU, memory, storage and hugepages together.
"""

from collections.abc import Iterator

from webhook.fit.fit import Fit
from webhook.fit.ranking import drawback, reserved, shares_instead
from webhook.fit.repair import Change, offering_all, one_change, shrink
from webhook.inventory.bitsets import Nodes
from webhook.inventory.view import Inventory
from webhook.model.labels import INSTANCE_TYPES, is_type_label
from webhook.model.nodes import Trait
from webhook.model.quantity import describe, is_extended, rounded, show
from webhook.model.text import series
from webhook.model.vendors import TPU
from webhook.rules.daemon_room import beside_daemons
from webhook.rules.no_matching_node import lacking
from webhook.rules.phrases import (
    KUBELET_IGNORES,
    and_tolerate,
    empties_term,
    has,
    instruction,
    is_one,
    leads_to,
    selection,
    the_nodes,
)
from webhook.rules.pool_words import largest_type, only_pool, only_type, over_limit, pools_ruled_out
from webhook.rules.rule import Basis, Finding, Rule


def check(fit: Fit) -> Iterator[Finding]:
    if fit.holding and not fit.unknown:
        yield from beside_daemons(fit)
        return
    if limited := _held_by_a_limit(fit):
        yield limited
        return
    above = _above_ceilings(fit)
    # Where the selection is at fault too, only a pod too large for every node is a second fault.
    selected = bool(fit.matching) and not lacking(fit)
    if fit.holding or not fit.candidates or (fit.sized and not selected):
        yield from (_above_ceiling(fit, name) for name in above)
        return

    among = offering_all(fit, fit.matching if selected else fit.candidates)
    cuts, nodes = shrink(fit, among)
    yield from (_above_ceiling(fit, name) for name in above if name not in cuts)
    if not cuts:  # Only its pool's limit keeps it from a machine that it doesn't select.
        return
    message = _message(fit, cuts, among, nodes, selected)
    if certain := [name for name in above if name in cuts]:
        message += f", and maxPerNode rules out more than {_ceiling(fit, certain[0])}"
    # Of a pod that pins its machine type, that type's size is all there is to say.
    if selected and not any(map(fit.demand.values_of, INSTANCE_TYPES)):
        message += pools_ruled_out(fit, _named_pool(fit, among))
    yield Finding(
        field=fit.demand.field_of(_as_written(fit, next(iter(cuts)))),
        message=message,
        fix=_fix(fit, cuts, nodes),
        rests_on_nodes=not certain,
        doubt=KUBELET_IGNORES if fit.demand.node_name and fit.matching and not selected else "",
        about=tuple(cuts),
    )


def _held_by_a_limit(fit: Fit) -> Finding | None:
    shapes = 0 if fit.holding else fit.matching & fit.inventory.index.trait(Trait.OVER_LIMIT)
    if not (shapes and (shapes := fit.large_enough(shapes))):
        return None
    pool, shapes = next(fit.inventory.index.pools_among(shapes))
    why, needed = over_limit(fit, pool, shapes)
    name = next(iter(fit.needs), "")
    return Finding(
        field=fit.demand.field_of(_as_written(fit, name)),
        message=f"the pool {pool.name} can launch no machine that holds it: {why}",
        fix=f"have the pool's limit raised to {needed} or more",
        about=(name,),
    )


def _above_ceilings(fit: Fit) -> list[str]:
    """Requests above `maxPerNode`, which a known node of that size would outrank."""
    inventory = fit.inventory
    if not inventory.config.ceilings:
        return []
    asked = fit.demand.resources | fit.needs
    unlisted = inventory.index.trait(Trait.CATALOGUE)
    return [
        name
        for name, ceiling in inventory.config.ceilings.items()
        if asked.get(name, 0) > ceiling and not inventory.serves(name)
        if not (fit.demand.node_name or inventory.index.at_least(name, asked[name]) & ~unlisted)
    ]


def _ceiling(fit: Fit, name: str) -> str:
    return show(name, fit.inventory.config.ceilings[name])


def _above_ceiling(fit: Fit, name: str) -> Finding:
    asked = describe(name, (fit.demand.resources | fit.needs)[name], up=True)
    return Finding(
        field=fit.demand.field_of(_as_written(fit, name)),
        message=f"each pod needs {asked}, and maxPerNode rules out more than {_ceiling(fit, name)}",
        fix=f"ask for {_ceiling(fit, name)} or fewer",
        rests_on_nodes=False,
        about=(name,),
    )


def _as_written(fit: Fit, name: str) -> str:
    return next((wrong for wrong, meant in fit.unknown.items() if meant == name), name)


def _message(fit: Fit, cuts: dict[str, int], among: Nodes, largest: Nodes, selected: bool) -> str:
    index = fit.inventory.index
    device = next((name for name in fit.needs if is_extended(name) and cuts.get(name, 1)), "")
    which = (selected and selection(fit)) or (f"with {device}" if device else "")
    nodes = f"{the_nodes(fit.inventory, among)} {which}".rstrip()
    if any(among & fit.at_least(name, fit.needs[name]) for name in cuts) or 0 in cuts.values():
        needs = series([describe(name, amount, up=True) for name, amount in fit.needs.items()])
        each = only_type(index, among) or (
            nodes if is_one(fit.inventory, among) else f"any of {nodes}"
        )
        return f"each pod needs {needs} on one node, which is more than {each} has"
    needs = series([describe(name, fit.needs[name], up=True) for name in cuts])
    most = series([show(name, fit.largest(name, among)) for name in cuts])
    if machine := only_type(index, among):
        return f"each pod needs {needs}, but {machine} has {most}"
    if machine := largest_type(fit, next(iter(cuts)), largest):
        most = series([show(name, amount) for name, amount in cuts.items()])
        pool = _named_pool(fit, among)
        which = f"of the pool {pool}" if pool else which
        return f"each pod needs {needs}, but the largest machine {which}, {machine}, has {most}"
    return f"each pod needs {needs}, but {nodes} {has(among, fit.inventory)} at most {most}"


def _named_pool(fit: Fit, among: Nodes) -> str:
    is_typed = among & fit.inventory.index.trait(Trait.TYPED)
    return only_pool(fit, among) if is_typed and not among & fit.inventory.machine_types else ""


def _lower(fit: Fit, cuts: dict[str, int]) -> str:
    kept = {name: amount for name, amount in cuts.items() if amount}
    steps = []
    if len(cuts) == 1 and kept and is_extended(next(iter(cuts))):
        # A TPU pod takes a whole host, so fewer won't do.
        most = next(iter(cuts.values()))
        steps.append(f"ask for {most}" if TPU in cuts else f"ask for {most} or fewer")
    elif kept:
        steps.append(
            f"ask for at most {series([describe(n, a) for n, a in kept.items()], limit=20)}"
        )
    if any(_is_a_sum(fit, name) for name in kept):
        steps[0] += " in the whole pod"
    steps += [f"remove {name}" for name in cuts if name not in kept]
    return " and ".join(steps)


def _is_a_sum(fit: Fit, name: str) -> bool:
    written = _as_written(fit, name)
    shares = [c.thousandths[written] for c in fit.demand.containers if c.thousandths.get(written)]
    return len(shares) != 1 or rounded(name, shares[0]) != fit.needs[name]


def _fix(fit: Fit, cuts: dict[str, int], nodes: Nodes) -> str:
    lower, name = _lower(fit, cuts) + and_tolerate(fit, nodes), next(iter(cuts))
    # A sick node of unknown size is doubt, not something to recommend.
    target = fit.sized & ~(fit.inventory.index.unsized(name) & ~fit.inventory.pools)
    target &= ~shares_instead(fit) & ~reserved(fit)
    change = one_change(fit, target) if target else None
    if not change:
        return lower
    if change.value and change.key == change.requirement.key and is_type_label(change.key):
        return f"{_larger_type(fit, name, change)}, or {lower}"
    return f"{lower}, or {_elsewhere(fit, name, change)}"


def _larger_type(fit: Fit, name: str, change: Change) -> str:
    pool = only_pool(fit, change.nodes)
    where = f"the smallest in the pool {pool}" if pool else "the smallest that holds it"
    notes = (f"{show(name, fit.largest(name, change.nodes))}, {where}", drawback(fit, change.nodes))
    step = f"select {change.value}{and_tolerate(fit, change.nodes)}"
    return f"{step} ({'; '.join(filter(None, notes))})"


def _elsewhere(fit: Fit, name: str, change: Change) -> str:
    """The other model that has that many, or the requirement that keeps the pod from it."""
    most = fit.inventory.index.largest(name, change.nodes)
    there = leads_to(fit, change.nodes, show(name, most) if most else "")
    step = instruction(fit, change)
    # The finding's field is the resource's, and an affinity can name one key many times.
    if (place := change.requirement.field.partition("Execution.")[2]) and not empties_term(
        fit, change
    ):
        step += f" at {place}"
    return f"{step}{and_tolerate(fit, change.nodes)} {there}"


def _proves_anyway(inventory: Inventory) -> str:
    return "counts above maxPerNode" if inventory.config.ceilings else ""


RULE = Rule(
    "exceeds-node",
    "deny",
    check,
    rests_on=Basis.SIZES,
    proven_by="maxPerNode",
    proves_anyway=_proves_anyway,
)
