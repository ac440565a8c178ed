"""A TPU pod that names a node pool that nobody knows.

Pools that GKE provisions get generated names, so the selector also stops it from making one.
"""

from collections.abc import Iterator

from webhook.decode import sources
from webhook.inventory.fit import Fit
from webhook.inventory.repair import values_among
from webhook.model.vendors import GKE_POOL, TPU
from webhook.rules.base import Finding, Rule
from webhook.rules.tpu_shapes import chips


def check(fit: Fit) -> Iterator[Finding]:
    names = fit.demand.values_of(GKE_POOL) if chips(fit) else []
    if not names or any(_is_known(fit, name) for name in names):
        return
    requirement = fit.demand.requirement_on(GKE_POOL)
    assert requirement
    index = fit.inventory.index
    nodes = fit.sized
    for other in fit.demand.selector:
        nodes &= index.matching(other) if other.key != GKE_POOL else nodes
    pools = values_among(index, GKE_POOL, nodes, names[0])
    yield Finding(
        field=requirement.field,
        message=f"no known node pool is named {names[0]}, and naming one blocks auto-provisioning",
        fix=f"remove the requirement on {GKE_POOL}" + (f", or select {pools[0]}" if pools else ""),
        about=(GKE_POOL,),
    )


def _is_known(fit: Fit, name: str) -> bool:
    inventory = fit.inventory
    # The autoscaler lists a pool at zero by its instance group: gke-<cluster>-<pool>-<hash>-grp.
    statuses = inventory.all(sources.AUTOSCALER_STATUS).values()
    return (
        bool(inventory.index.column(GKE_POOL).having(name))
        or any(pool.name == name for pool in inventory.config.pools)
        or any(f"-{name}-" in f"-{group.name}-" for status in statuses for group in status.groups)
    )


RULE = Rule("tpu-nodepool", "warn", check, gke_only=True, resource=TPU)
