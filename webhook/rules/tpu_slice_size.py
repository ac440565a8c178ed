"""A job whose pods don't make whole multi-host slices.

A slice starts work only when every host has a pod. It warns, because sub-slicing rightly
runs fewer.
"""

from collections import defaultdict
from collections.abc import Iterator

from webhook.model.text import plural
from webhook.model.tpu import SKIP_CHECK
from webhook.model.vendors import TPU
from webhook.model.workload import PodSet
from webhook.platforms import gke
from webhook.rules.rule import Basis, Finding, Placed, Rule
from webhook.rules.tpu_shapes import Shape, selected_shapes, slice_hosts


def check(placed: Placed) -> Iterator[Finding]:
    workload = placed.workload
    # A pod, or a part that another controller made, is only some of the job.
    if workload.is_pod or workload.subject.owner:
        return
    slices: dict[tuple[Shape, int], list[PodSet]] = defaultdict(list)
    for pod_set in workload.pod_sets:
        fit = placed.fits.get(pod_set.name)
        if not pod_set.is_counted:
            return
        if fit and (hosts := slice_hosts(fit)) > 1 and SKIP_CHECK not in fit.demand.annotations:
            slices[selected_shapes(fit)[0], hosts].append(pod_set)

    for ((name, topology), hosts), sets in slices.items():
        team = sum(each.count // each.teams for each in sets)
        # Jobs of one pod each can still make a slice between them.
        pods = sum(each.count for each in sets) if team == 1 else team
        if pods % hosts:
            yield Finding(
                field=max(sets, key=lambda each: each.count).count_field or "spec",
                message=f"a {topology} slice of {name} has {hosts} hosts and needs a pod on each,"
                f" but the job runs {plural(pods, 'pod')}",
                fix=f"run {-(-pods // hosts) * hosts} pods at once",
                rests_on_nodes=False,
                pod_sets=tuple(each.name for each in sets),
            )


RULE = Rule(
    "tpu-slice-size",
    "warn",
    check,
    platform=gke.PLATFORM,
    resource=TPU,
    rests_on=Basis.OBJECT,
    explains_waiting=False,
)
