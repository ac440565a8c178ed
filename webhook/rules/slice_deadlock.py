"""Pods that keep together in one node pool without keeping other jobs out of it.

Two such jobs can each take part of a slice, and then both wait forever.
"""

from collections.abc import Iterator

from webhook.model.vendors import TPU
from webhook.platforms import gke
from webhook.rules.rule import Basis, Finding, Placed, Rule
from webhook.rules.tpu_shapes import chips, slice_hosts

_JOB_NAME = "batch.kubernetes.io/job-name"


def check(placed: Placed) -> Iterator[Finding]:
    subject = placed.workload.subject
    # JobSet and LeaderWorkerSet add the anti-affinity themselves when asked to.
    if any(key.endswith("/exclusive-topology") for key in subject.annotations):
        return
    for name, fit in placed.fits.items():
        together = next((t for t in fit.demand.affinity if t.topology_key == gke.POOL_LABEL), None)
        if not together or not chips(fit) or slice_hosts(fit) == 1:
            continue
        if any(term.topology_key == gke.POOL_LABEL for term in fit.demand.anti_affinity):
            continue
        if placed.workload.kind.key == ("batch", "Job") and not subject.name.endswith("-"):
            key, value = _JOB_NAME, subject.name
        else:
            key, value = next(iter(together.labels.items()), (_JOB_NAME, subject.name))
        yield Finding(
            field=together.field,
            message="nothing keeps other jobs out of this job's node pool, so two jobs can each"
            " hold part of a slice and wait forever",
            fix="add the required podAntiAffinity term"
            f" {{topologyKey: {gke.POOL_LABEL}, namespaceSelector: {{}}, labelSelector:"
            f" {{matchExpressions: [{{key: {key}, operator: Exists}},"
            f' {{key: {key}, operator: NotIn, values: ["{value}"]}}]}}}}',
            rests_on_nodes=False,
            pod_sets=(name,),
        )


RULE = Rule(
    "slice-deadlock",
    "warn",
    check,
    platform=gke.PLATFORM,
    resource=TPU,
    rests_on=Basis.OBJECT,
    explains_waiting=False,
)
