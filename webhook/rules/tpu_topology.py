"""A topology that the TPU type doesn't come in.

Reads the selection. A node of that shape outranks the table, and an unknown type passes.
"""

from collections.abc import Iterator

from webhook.fit.fit import Fit
from webhook.model.text import series
from webhook.model.tpu import TPU_TYPES
from webhook.model.vendors import TPU, TPU_TOPOLOGY, TPU_TYPE
from webhook.platforms import gke
from webhook.rules.rule import Basis, Finding, Rule
from webhook.rules.tpu_shapes import (
    and_chips,
    chips,
    nodes_of,
    other_selection,
    selected_shapes,
    topologies_for,
    with_other_selection,
)


def check(fit: Fit) -> Iterator[Finding]:
    shapes = selected_shapes(fit) if chips(fit) else []
    if not shapes or any(
        name not in TPU_TYPES or TPU_TYPES[name].offers(topology) or nodes_of(fit, name, topology)
        for name, topology in shapes
    ):
        return
    doubtful = [shape for shape in shapes if TPU_TYPES[shape[0]].may_offer(shape[1])]
    name, topology = (doubtful or shapes)[0]
    requirement = fit.demand.requirement_on(TPU_TOPOLOGY)
    assert requirement
    topologies = topologies_for(fit, name)
    chips_too = and_chips(fit, (name, topologies[0]))
    fix = f"use {series(topologies[: 1 if chips_too else 5], 'or')}{chips_too}"
    needed = [] if nodes_of(fit, name) else other_selection(fit)
    yield Finding(
        field=requirement.field,
        message=f"{name} {'may not' if doubtful else 'does not'} come in the topology {topology}",
        fix=with_other_selection(fit, needed) if needed else fix,
        rests_on_nodes=False,
        doubt="Google's sources disagree about this shape" if doubtful else "",
        about=(TPU_TOPOLOGY, TPU_TYPE, *(change.requirement.key for change in needed)),
    )


RULE = Rule(
    "tpu-topology", "deny", check, platform=gke.PLATFORM, resource=TPU, rests_on=Basis.OBJECT
)
