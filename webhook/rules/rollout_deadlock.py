"""A rolling update that needs a spare pod, while the old pods hold every device it could use.

Reads a Deployment's replicas and strategy. Silent where the cluster can grow.
"""

from collections.abc import Iterator

from webhook.inventory.packing import apart, copies
from webhook.model.text import plural
from webhook.rules.rule import Basis, Finding, Placed, Rule
from webhook.rules.totals import can_grow, cause_of


def check(placed: Placed) -> Iterator[Finding]:
    rollout = placed.workload.rollout
    if not rollout or rollout.max_unavailable or can_grow(placed):
        return
    for pod_set in placed.workload.pod_sets:
        fit = placed.fits.get(pod_set.name)
        if not fit or fit.unknown or not pod_set.count or not fit.accelerators:
            continue
        index, wanted = placed.inventory.index, pod_set.count + 1
        room = copies(index, fit.needs, fit.placeable, wanted)
        spaced, spread = apart(index, fit.needs, fit.placeable, fit.demand.spreads, wanted)
        why = f", given {cause_of(spread)}" if spread and spaced < room else ""
        if min(room, spaced) == pod_set.count:
            yield Finding(
                field=rollout.field,
                message="an update will hang: it starts a new pod before it stops an old one, and"
                f" the cluster has room for only {plural(pod_set.count, 'such pod')}{why}",
                fix="set rollingUpdate.maxUnavailable to 1, or the strategy's type to Recreate",
                pod_sets=(pod_set.name,),
            )


RULE = Rule("rollout-deadlock", "warn", check, rests_on=Basis.SIZES, explains_waiting=False)
