"""Wording that several rules share."""

from webhook.fit.fit import Fit
from webhook.fit.ranking import drawback
from webhook.fit.repair import Change
from webhook.inventory.bitsets import Nodes
from webhook.inventory.view import Inventory
from webhook.model.selectors import NODE_NAME
from webhook.model.taints import Taint
from webhook.model.text import plural, series

KUBELET_IGNORES = "with nodeName, the kubelet ignores a resource that it doesn't list"


def run_report(fit: Fit) -> str:
    return f"run `kubectl gpu-preflight report -n {fit.namespace}`"


def beyond_known_sizes(fit: Fit) -> tuple[str, int] | None:
    """The resource and its largest known amount, if only nodes of unknown size could have more."""
    index = fit.inventory.index
    for name in fit.accelerators:
        if 0 < (most := index.largest(name, fit.matching)) < fit.needs.get(name, 0):
            return name, most
    return None


def the_nodes(inventory: Inventory, nodes: Nodes) -> str:
    """`the 3 nodes`, `the only node`."""
    counted = count_nodes(inventory, nodes)
    return f"the only {counted[2:]}" if is_one(inventory, nodes) else f"the {counted}"


def count_nodes(inventory: Inventory, nodes: Nodes) -> str:
    """`3 nodes`, `1 pool`, `3 nodes and 1 pool`."""
    counts = _counts(inventory, nodes)
    return " and ".join([plural(count, noun) for count, noun in counts if count]) or "0 nodes"


def _counts(inventory: Inventory, nodes: Nodes) -> list[tuple[int, str]]:
    if not nodes & inventory.pools:
        return [(nodes.bit_count(), "node")]
    pools = sum(1 for _ in inventory.index.pools_among(nodes & inventory.known))
    # The cloud's machine types are worth a word only where nothing of the cluster's is.
    types = 0 if nodes & inventory.known else (nodes & inventory.machine_types).bit_count()
    live = (nodes & ~inventory.pools).bit_count()
    return [(live, "node"), (pools, "pool"), (types, "machine type")]


def is_one(inventory: Inventory, nodes: Nodes) -> bool:
    return sum(count for count, _ in _counts(inventory, nodes)) == 1


def has(nodes: Nodes, inventory: Inventory | None = None) -> str:
    is_single = is_one(inventory, nodes) if inventory else nodes.bit_count() == 1
    return "has" if is_single else "have"


def selection(fit: Fit) -> str:
    """`with accelerator=a100`, or a summary where the selection is long; empty if there is none."""
    demand = fit.demand
    if demand.node_name:
        return f"named {demand.node_name}"
    requirements = demand.requirements
    if len(demand.terms) > 1 or len(requirements) > 2:
        return "that the pod selects"
    return f"with {series(map(str, requirements))}" if requirements else ""


def least_tainted(fit: Fit, among: Nodes) -> list[Taint]:
    """Taints that it is enough to tolerate to reach one of these nodes."""
    needed = []
    for taint, nodes in fit.repelling:
        if among & ~nodes:
            among &= ~nodes
        else:
            needed.append(taint)
    return needed


def and_tolerate(fit: Fit, nodes: Nodes) -> str:
    """What a suggestion that leads to these nodes must add so that it works."""
    taints = least_tainted(fit, nodes)
    return f" and tolerate {series(map(str, taints))}" if taints else ""


def instruction(fit: Fit, change: Change, others: list[Change] | None = None) -> str:
    requirement = change.requirement
    if requirement.origin:
        there = f"with {change.key}={change.value}" if change.value else "that the pod fits"
        return f"replace {requirement.origin} with one for a node {there}"
    if change.value is not None:
        if change.key == NODE_NAME:
            return f"use the node {change.value}"
        return f"select {change.key}={change.value}"
    if requirement.field.endswith(".nodeName"):
        return "remove nodeName"
    if empties_term(fit, change, others):
        return "remove the required node affinity"
    return f"remove the requirement on {requirement.key}"


def empties_term(fit: Fit, change: Change, others: list[Change] | None = None) -> bool:
    """Whether the changes leave a term without requirements, which would match no node."""
    removed = {c.requirement for c in others or [change] if c.value is None}
    return any(change.requirement in term and removed.issuperset(term) for term in fit.demand.terms)


def leads_to(fit: Fit, nodes: Nodes, size: str = "") -> str:
    """`(2 nodes with 8)`, with what is worse there."""
    there = count_nodes(fit.inventory, nodes) + (f" with {size}" if size else "")
    return f"({'; '.join(filter(None, (there, drawback(fit, nodes))))})"
