"""The site demands a model selector, and an accelerator pod has none.

Site policy, not proof: `requireSelector` names the labels. One of them is enough, in the
nodeSelector or in every term of the required node affinity. A platform's own demand only warns.
"""

from collections.abc import Callable, Iterator

from webhook.fit.fit import Fit
from webhook.fit.repair import offering_all, values_among
from webhook.inventory.bitsets import EVERY
from webhook.inventory.view import Inventory
from webhook.model.text import series
from webhook.platforms import Platform, implementing
from webhook.rules.rule import Basis, Finding, Rule

_REQUIRING = implementing(Platform.required_label)


def check(fit: Fit) -> Iterator[Finding]:
    yield from _by_the_site(fit)
    for platform in _REQUIRING:
        if key := platform.required_label(fit.demand, fit.inventory):
            values = values_among(fit.inventory.index, key, fit.large_enough(EVERY))
            yield Finding(
                field=f"{fit.demand.field}.nodeSelector",
                message=f"{platform.name} refuses such a pod here unless it chooses a model",
                fix=f"add a nodeSelector for {key}: {series(values, 'or', 12) or '<model>'}",
                rests_on_nodes=False,
                doubt=f"that depends on {platform.name}'s version",
                about=tuple(fit.accelerators),
                identity=key,
            )


def _by_the_site(fit: Fit) -> Iterator[Finding]:
    demand, config, index = fit.demand, fit.inventory.config, fit.inventory.index
    keys = config.require_selector
    if not keys or not fit.accelerators or demand.gains_labels:
        return

    def chooses(is_key: Callable[[str], bool]) -> bool:
        return demand.always(lambda r: r.operator in ("In", "Gt", "Lt") and is_key(r.key))

    if chooses(lambda key: key in keys):
        return

    nodes = fit.holding or fit.sized or offering_all(fit, fit.candidates)
    for key in keys:
        if values := values_among(index, key, nodes):
            fix = f"add a nodeSelector for {key}: {series(values, 'or', 12)}"
            break
    else:
        # Such as a TPU pod at a site whose label is on its GPU nodes only.
        if nodes and chooses(config.is_accelerator_label):
            return
        fix = f"add a nodeSelector for {series(keys, 'or')}"
    yield Finding(
        field=f"{demand.field}.nodeSelector",
        message=f"accelerator pods here must choose a model with {series(keys, 'or')}",
        fix=fix,
        rests_on_nodes=False,
    )


def _idle(inventory: Inventory) -> str:
    return "" if inventory.config.require_selector else "requireSelector is not set"


RULE = Rule(
    "selector-required", "deny", check, rests_on=Basis.OBJECT, explains_waiting=False, idle=_idle
)
