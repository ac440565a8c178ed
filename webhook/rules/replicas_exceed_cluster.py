"""Each pod fits, but not all of them at once. Silent where the cluster can grow."""

from collections.abc import Iterator

from webhook.inventory.packing import Batch, shortfall
from webhook.model.quantity import PODS
from webhook.model.text import plural
from webhook.rules.rule import Basis, Finding, Placed, Rule
from webhook.rules.totals import can_grow, numbers, remedies


def check(placed: Placed) -> Iterator[Finding]:
    workload = placed.workload
    if workload.is_pod:
        return
    sets = {pod_set.name: pod_set for pod_set in workload.pod_sets}
    batches = [
        Batch(name, fit.needs, fit.placeable, count, count, fit.demand.spreads)
        for name, fit in placed.fits.items()
        if (count := sets[name].count) and fit.placeable and fit.accelerators and not fit.unknown
    ]
    if sum(batch.most for batch in batches) < 2 or can_grow(placed):
        return
    for together in [[batch] for batch in batches] if workload.sequential else [batches]:
        if short := shortfall(placed.inventory.index, together, 0):
            largest = max(short.batches, key=lambda batch: batch.most)
            exact = short.resource == PODS and len(short.batches) == 1
            yield Finding(
                field=sets[largest.name].count_field or "spec",
                message=f"some pods will wait: {numbers(short)}",
                fix=f"run at most {plural(short.held, 'pod')} at once, or {remedies(short)}"
                if exact
                else f"run fewer pods at once, or {remedies(short)}",
                about=tuple(batch.name for batch in short.batches),
                pod_sets=tuple(batch.name for batch in short.batches),
            )


RULE = Rule("replicas-exceed-cluster", "warn", check, rests_on=Basis.SIZES, explains_waiting=False)
