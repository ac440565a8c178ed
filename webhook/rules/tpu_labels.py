"""A TPU request without both of GKE's labels, in the selector or the required affinity."""

from collections.abc import Iterator

from webhook.fit.fit import Fit
from webhook.fit.repair import values_among
from webhook.model.text import series
from webhook.model.tpu import DYNAMIC_SLICE, TPU_TYPES
from webhook.model.vendors import TPU, TPU_TOPOLOGY, TPU_TYPE
from webhook.platforms import gke
from webhook.rules.rule import Basis, Finding, Rule
from webhook.rules.tpu_shapes import and_chips, chips, topologies_for


def missing_labels(fit: Fit) -> list[str]:
    demand = fit.demand
    if not chips(fit) or demand.gains_labels or DYNAMIC_SLICE in demand.annotations:
        return []
    return [key for key in (TPU_TYPE, TPU_TOPOLOGY) if not demand.requirement_on(key)]


def check(fit: Fit) -> Iterator[Finding]:
    if missing := missing_labels(fit):
        labels, chips_too = _fix(fit, missing)
        yield Finding(
            field=f"{fit.demand.field}.nodeSelector",
            message=f"GKE runs a pod with {TPU} only if it selects {series(missing)}",
            fix=f"add {labels} to nodeSelector{chips_too}",
            about=(TPU,) if chips_too else (),
            rests_on_nodes=False,
        )


def _fix(fit: Fit, missing: list[str]) -> tuple[str, str]:
    """The labels to add, and the change of chips that they take, if any."""
    index, demand = fit.inventory.index, fit.demand
    wanted = demand.values_of(TPU_TOPOLOGY)
    types = (
        demand.values_of(TPU_TYPE)
        or values_among(index, TPU_TYPE, fit.holding or fit.sized or fit.candidates)
        or [name for name, shapes in TPU_TYPES.items() if any(map(shapes.offers, wanted))]
    )
    if missing == [TPU_TYPE]:
        return f"{TPU_TYPE}: {series(types[:4], 'or') or '<type>'}", ""
    name = types[0] if types else "<type>"
    topologies = topologies_for(fit, name)
    selected = values_among(index, TPU_TOPOLOGY, fit.holding)
    topologies = [t for t in topologies if t in selected] or topologies or ["<topology>"]
    chips_too = and_chips(fit, (name, topologies[0]))
    labels = f"{TPU_TOPOLOGY}: {series(topologies[: 1 if chips_too else 4], 'or')}"
    if TPU_TYPE in missing:
        labels = f"{TPU_TYPE}: {name} and {labels}"
    return labels, chips_too


RULE = Rule("tpu-labels", "deny", check, platform=gke.PLATFORM, resource=TPU, rests_on=Basis.OBJECT)
