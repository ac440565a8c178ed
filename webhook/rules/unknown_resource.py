"""A resource name that nothing offers.

Reads the containers' requests and limits. Suggests the name that was meant, or else the
nearest sibling that the pod would fit: `.shared`, a MIG profile, another vendor's.
"""

from collections.abc import Iterator

from webhook.fit.fit import Fit
from webhook.fit.repair import values_among
from webhook.model import vendors
from webhook.model.spelling import by_likeness
from webhook.model.text import series
from webhook.platforms import PLATFORMS
from webhook.rules.phrases import KUBELET_IGNORES, and_tolerate, count_nodes
from webhook.rules.rule import Finding, Rule


def check(fit: Fit) -> Iterator[Finding]:
    for name, meant in fit.unknown.items():
        if meant:
            fault = "obsolete" if name in vendors.OBSOLETE else "misspelt"
            message = f"no node offers {name}: the name is {fault}"
        else:
            message = f"no node offers {name}"
        if offered := fit.inventory.offered_names:
            message += f"; the cluster has {series(offered)}"
        yield Finding(
            field=fit.demand.field_of(name),
            message=message,
            fix=_fix(fit, name, meant),
            rests_on_nodes=not meant,
            doubt=_doubt(fit, name, meant),
            about=(name,),
            identity=name,
            is_misspelling=bool(meant),
        )


def _fix(fit: Fit, name: str, meant: str | None) -> str:
    inventory, index = fit.inventory, fit.inventory.index
    if meant and (meant in fit.needs or inventory.serves(meant) or not inventory.has_accelerators):
        return f"use {meant}{and_tolerate(fit, fit.holding) if fit.holding else ''}"
    for label in inventory.on_request:
        if values := values_among(index, label, inventory.offering(name)):
            return f"select {label}={values[0]}, whose nodes have it"

    amount = fit.demand.resources[name]
    siblings = _siblings(fit, meant or name)
    for sibling in siblings:
        if nodes := fit.holding & index.at_least(sibling, amount):
            return f"use {sibling}{and_tolerate(fit, nodes)} ({count_nodes(inventory, nodes)})"
    for sibling in siblings:
        if most := index.largest(sibling, fit.holding):
            nodes = fit.holding & index.at_least(sibling, most)
            return f"use {sibling} and ask for {most} or fewer{and_tolerate(fit, nodes)}"
    if siblings:
        return f"use {siblings[0]}, on nodes that have it"
    return (
        f"use {meant}" if meant else f"remove it, or install the device plugin that offers {name}"
    )


def _siblings(fit: Fit, name: str) -> list[str]:
    """Offered names that could stand in for this one, the same vendor's first."""
    is_accelerator = fit.inventory.config.is_accelerator
    domain = name.partition("/")[0] + "/"
    like_a_device = is_accelerator(name) or any(
        word in name.lower() for word in ("gpu", "tpu", "npu")
    )
    related = [
        other
        for other in fit.inventory.offered_names
        if other not in fit.demand.resources and not vendors.is_share_name(name)
        if other != vendors.TPU or "tpu" in name.lower()  # It takes labels and an exact count too.
        if other.startswith(domain) or (like_a_device and is_accelerator(other))
    ]
    return sorted(by_likeness(name, related), key=lambda other: not other.startswith(domain))


def _doubt(fit: Fit, name: str, meant: str | None) -> str:
    if fit.demand.node_name:
        return KUBELET_IGNORES
    if not (fit.accelerators or fit.demand.claims):
        return "it is no accelerator name that is known here, so a scheduler extender may serve it"
    if name.startswith(vendors.DEVICE_CLASS_PREFIX):
        return "that DeviceClass may be created next"
    doubts = (p.doubt_about_name(name, bool(meant), fit.inventory) for p in PLATFORMS)
    return next(filter(None, doubts), "")


RULE = Rule("unknown-resource", "deny", check, proves_anyway=lambda _: "sure misspellings")
