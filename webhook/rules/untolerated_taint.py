"""Every node that fits repels the pod.

Reads the tolerations. It only warns, because one can still be added to a Pending pod.
"""

from collections.abc import Iterator

from webhook.fit.fit import Fit
from webhook.fit.ranking import reserved
from webhook.fit.reasons import Step
from webhook.model.taints import Taint
from webhook.model.text import series
from webhook.rules.phrases import has, least_tainted, the_nodes
from webhook.rules.rule import Finding, Rule


def check(fit: Fit) -> Iterator[Finding]:
    if not fit.repelling or fit.stopped_at is not Step.TAINTS or fit.unknown:
        return
    nodes = fit.holding & fit.reaching
    present = [str(taint) for taint, tainted in fit.repelling if tainted & nodes]
    needed = least_tainted(fit, nodes & ~reserved(fit) or nodes)
    # A team's or a maintenance taint may be meant to keep this very pod away.
    is_the_vendors = all(fit.inventory.config.is_accelerator(taint.key) for taint in needed)
    noun = "tolerations" if len(needed) > 1 else "toleration"
    fix = f"add the {noun} {series(map(_toleration, needed))}"
    if not is_the_vendors:
        fix += " if the pod belongs there"
    if not nodes & ~reserved(fit):
        # It would take CPU and memory that the accelerators' own pods need.
        fix = "add a node without accelerators that it fits, or ask for a device"
    yield Finding(
        field=f"{fit.demand.field}.tolerations",
        message=f"{the_nodes(fit.inventory, nodes)} that the pod fits {has(nodes, fit.inventory)}"
        f" a taint that it doesn't tolerate: {series(present, limit=3)}",
        fix=fix,
    )


def _toleration(taint: Taint) -> str:
    match = f'value: "{taint.value}"' if taint.value else "operator: Exists"
    return f"{{key: {taint.key}, {match}, effect: {taint.effect}}}"


RULE = Rule("untolerated-taint", "warn", check, is_mendable_in_place=True)
