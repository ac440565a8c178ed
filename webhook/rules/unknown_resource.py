"""A resource name that nothing offers.

Reads the containers' requests and limits. Suggests the name that was meant, or else the
sibling that loses least: a larger MIG profile before a smaller one, and another vendor's last.
"""

from collections.abc import Iterator
from itertools import groupby

from webhook.fit.fit import Fit
from webhook.fit.repair import values_among
from webhook.model import vendors
from webhook.model.nodes import DRA_DEVICES
from webhook.model.spelling import by_likeness
from webhook.model.text import series
from webhook.platforms import Platform, implementing
from webhook.rules.phrases import KUBELET_IGNORES, and_tolerate, count_nodes
from webhook.rules.rule import Finding, Rule
from webhook.rules.stand_ins import drawback, loss_of, may_replace, rank

_DOUBTING = implementing(Platform.doubt_about_name)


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
    wanted = meant or name
    siblings = _siblings(fit, wanted)
    for _, equals in groupby(siblings, key=lambda other: loss_of(wanted, other)):
        if fix := _use_one_of(fit, wanted, list(equals), amount):
            return fix
    if siblings:
        return f"use {siblings[0]}, on nodes that have it"
    if meant:
        return f"use {meant}"
    if fit.accelerators and inventory.index.at_least(DRA_DEVICES, 1) & inventory.live:
        return "ask through a DRA claim instead; `kubectl gpu-preflight inventory` prints one"
    if inventory.is_open and vendors.vendor_of(name):
        return f"add a pool whose machines have {name}, or select one"
    return f"remove it, or install the device plugin that offers {name}"


def _use_one_of(fit: Fit, wanted: str, names: list[str], amount: int) -> str:
    index = fit.inventory.index
    roomy = (name for name in names if fit.holding & index.at_least(name, amount))
    present = (name for name in names if index.largest(name, fit.holding))
    name = next(roomy, None) or next(present, None)
    if name is None:
        return ""
    step, nodes = f"use {name}", fit.holding & index.at_least(name, amount)
    if not nodes:
        most = index.largest(name, fit.holding)
        step, nodes = (
            f"{step} and ask for {most} or fewer",
            fit.holding & index.at_least(name, most),
        )
    there = filter(None, (count_nodes(fit.inventory, nodes), drawback(wanted, name)))
    return f"{step}{and_tolerate(fit, nodes)} ({'; '.join(there)})"


def _siblings(fit: Fit, name: str) -> list[str]:
    """Offered names that could stand in for this one, the best first."""
    is_accelerator = fit.inventory.config.is_accelerator
    domain = name.partition("/")[0] + "/"
    like_a_device = is_accelerator(name) or any(
        word in name.lower() for word in ("gpu", "tpu", "npu")
    )
    if vendors.is_share_name(name) or name == vendors.TPU:
        return []
    related = [
        other
        for other in fit.inventory.offered_names
        if other not in fit.demand.resources
        if other != vendors.TPU or "tpu" in name.lower()  # It takes labels and an exact count too.
        if other.startswith(domain) or (like_a_device and is_accelerator(other))
    ]
    related = [other for other in related if may_replace(name, other, fit.inventory.is_open)]
    return sorted(by_likeness(name, related), key=lambda other: rank(name, other))


def _doubt(fit: Fit, name: str, meant: str | None) -> str:
    if fit.demand.node_name:
        return KUBELET_IGNORES
    if not (fit.accelerators or fit.demand.claims):
        return "it is no accelerator name that is known here, so a scheduler extender may serve it"
    if name.startswith(vendors.DEVICE_CLASS_PREFIX):
        return "that DeviceClass may be created next"
    doubts = (p.doubt_about_name(name, bool(meant), fit.inventory) for p in _DOUBTING)
    return next(filter(None, doubts), "")


RULE = Rule("unknown-resource", "deny", check, proves_anyway=lambda _: "sure misspellings")
