"""Pods that must run together and can't be packed on the empty cluster.

Only for a declared gang, and for a PodGroup's `minResources`. Taints are left out of it,
because a toleration can still be added.
"""

from collections.abc import Iterator

from webhook.inventory.names import meant_by
from webhook.inventory.packing import Batch, shortfall, supply
from webhook.model.quantity import PODS, describe, is_native, show
from webhook.model.text import plural
from webhook.model.workload import Gang
from webhook.rules.rule import Basis, Finding, Placed, Rule
from webhook.rules.totals import numbers, remedies


def check(placed: Placed) -> Iterator[Finding]:
    for gang in placed.workload.gangs:
        if finding := _gang(placed, gang):
            yield finding
    if placed.workload.min_resources:
        yield from _min_resources(placed)


def _gang(placed: Placed, gang: Gang) -> Finding | None:
    # Pods that are out of scope, or that another rule explains, are taken to find a place.
    batches = [
        Batch(member.pod_set, fit.needs, fit.holding, member.least, member.most, fit.demand.spreads)
        for member in gang.members
        if member.most and (fit := placed.fits.get(member.pod_set)) and fit.is_possible
    ]
    others = sum(member.most for member in gang.members) - sum(batch.most for batch in batches)
    short = shortfall(placed.inventory.index, batches, gang.size - others)
    if short is None:
        return None
    names = tuple(batch.name for batch in short.batches)
    alike = all(batch.needs == short.batches[0].needs for batch in short.batches)
    if short.resource == PODS and alike and short.held:
        fix = f"run at most {plural(short.held, 'such pod')} together, or {remedies(short)}"
    else:
        fix = f"run fewer or smaller pods together, or {remedies(short)}"
    return Finding(
        field=gang.field,
        message=f"the pods must all run at once: {numbers(short)}",
        fix=fix,
        about=names,
        identity=gang.name,
        pod_sets=names,
    )


def _min_resources(placed: Placed) -> Iterator[Finding]:
    inventory, stated = placed.inventory, placed.workload.min_resources
    # Volcano also writes quota keys there (requests.cpu, count/pods), which nodes don't have.
    devices = [
        name
        for name, amount in stated.items()
        if amount and not name.startswith(("requests.", "limits.")) and not inventory.serves(name)
        if inventory.config.is_accelerator(meant_by(name, inventory) or name)
    ]
    for name in (*devices, *(name for name in stated if devices and is_native(name))):
        held = supply(inventory.index, name, inventory.known)
        if held >= stated[name]:
            continue
        meant = meant_by(name, inventory) if name in devices else None
        doubt = "" if inventory.has_accelerators else "the cluster has no accelerator yet"
        if supply(inventory.index, name, inventory.speculative):
            doubt = "an autoscaler's pool may bring more"
        lower = f"ask for at most {show(name, int(held))}, or add nodes" if held else "add nodes"
        yield Finding(
            field=f"spec.minResources[{name}]",
            message=f"the group needs {describe(name, stated[name], up=True)} at once, but the"
            f" cluster holds {show(name, int(held))}",
            fix=f"use {meant}" if meant else lower,
            rests_on_nodes=not meant,
            doubt="" if meant else doubt,
            identity=name,
            is_misspelling=bool(meant),
        )


RULE = Rule(
    "gang-exceeds-cluster",
    "deny",
    check,
    rests_on=Basis.SIZES,
    proves_anyway=lambda _: "a misspelt name in a PodGroup",
)
