"""A selection that matches no node, or none that has the pod's devices.

Reads nodeSelector, required node affinity and nodeName. Each requirement that has to change
is one finding, and their fixes work together.
"""

from collections.abc import Iterator

from webhook.fit.fit import Fit
from webhook.fit.repair import Change, changes, target_of, values_among
from webhook.inventory.bitsets import Nodes, smallest
from webhook.model.quantity import is_extended
from webhook.model.selectors import NODE_NAME
from webhook.model.text import series
from webhook.model.vendors import TPU
from webhook.platforms import Platform, implementing
from webhook.rules.phrases import KUBELET_IGNORES, and_tolerate, instruction, leads_to
from webhook.rules.pool_words import pools_ruled_out
from webhook.rules.rule import Finding, Rule

_DOUBTING = implementing(Platform.doubt_about_selection)


def lacking(fit: Fit) -> list[str]:
    """The pod's devices that no matching node has."""
    at_least = fit.inventory.index.at_least
    return [
        name for name in fit.needs if is_extended(name) and not fit.matching & at_least(name, 1)
    ]


def check(fit: Fit) -> Iterator[Finding]:
    demand = fit.demand
    if fit.holding or not fit.candidates or (fit.matching and not lacking(fit)):
        return
    target = target_of(fit)
    needed = changes(fit, target)
    if demand.terms and not any(demand.terms):
        nodes = needed[0].nodes if needed else target & fit.selected
        yield Finding(
            field=f"{demand.field}.affinity.nodeAffinity",
            message="a node selector term with no requirements matches no node",
            fix=f"remove the required node affinity{and_tolerate(fit, nodes)}",
        )
    for change in needed:
        requirement = change.requirement
        yield Finding(
            field=requirement.field,
            message=_from(requirement.origin)
            + _message(fit, change)
            + (pools_ruled_out(fit) if change is needed[0] else ""),
            fix=f"{instruction(fit, change, needed)}{and_tolerate(fit, change.nodes)}"
            f"{_more_chips(fit, change.nodes)} {leads_to(fit, change.nodes)}",
            doubt=_doubt(fit),
            about=(requirement.key,),
        )


def _from(origin: str) -> str:
    return f"{origin} limits where the pod can run, and " if origin else ""


def _more_chips(fit: Fit, nodes: Nodes) -> str:
    """A TPU pod takes a whole host. `exceeds-node` tells where that has fewer chips."""
    index, asked = fit.inventory.index, fit.needs.get(TPU, 0)
    if not asked or nodes & ~index.at_least(TPU, asked + 1) or nodes & index.unsized(TPU):
        return ""
    return f" and ask for {smallest(index.sizes[TPU], nodes)} {TPU}"


def _message(fit: Fit, change: Change) -> str:
    index, requirement = fit.inventory.index, change.requirement
    key, by_name = requirement.key, requirement.key == NODE_NAME and requirement.operator == "In"
    alone = index.matching(requirement) & fit.candidates
    if alone:
        whose = f"named {series(requirement.values)}" if by_name else f"with {requirement}"
        if missing := [n for n in fit.needs if is_extended(n) and not alone & index.at_least(n, 1)]:
            return f"no node {whose} has {series(missing, 'or')}"
        if other := next((r for r in fit.demand.selector if not alone & index.matching(r)), None):
            return f"no node {whose} also has {other}"
        return f"no node {whose} also meets the pod's other requirements"
    if fit.inventory.unseen.pins_a_pool(requirement):
        return f"the pool {series(requirement.values, 'or')} has no known machine with devices"
    if by_name:
        return f"no node is named {series(requirement.values, 'or')}"
    if requirement.operator in ("Gt", "Lt") and requirement.bound is None:
        return f"{requirement} matches no node: {requirement.operator} takes one whole number"
    if not index.column(key).is_short:
        return f"no node has {requirement}"
    if values := values_among(index, key, fit.candidates & fit.inventory.known):
        return f"no node has {requirement}; the cluster has {series(values)}"
    if index.column(key).present & fit.candidates:
        return f"no node has {requirement}, and no known machine type"
    return f"no node has {requirement}" + (", or that label at all" if requirement.values else "")


def _doubt(fit: Fit) -> str:
    if fit.demand.node_name and fit.matching:
        return KUBELET_IGNORES
    return next(filter(None, (p.doubt_about_selection(fit.demand) for p in _DOUBTING)), "")


RULE = Rule("no-matching-node", "deny", check)
