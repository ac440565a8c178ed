"""The nodes that reach enough DRA devices for a pod's claims."""

from msgspec import Struct

from webhook.fit.filters import any_of
from webhook.inventory.bitsets import EVERY, Nodes
from webhook.inventory.devices import count_devices
from webhook.inventory.view import Inventory
from webhook.model.demand import ClaimRef, Demand
from webhook.model.nodes import DRA_DEVICES
from webhook.model.records import Claim


class ClaimFit(Struct, frozen=True):
    # The least devices that the claims take, and how many must come from the node's own slices.
    devices: int = 0
    local_devices: int = 0
    nodes: Nodes = EVERY


NO_CLAIMS = ClaimFit()


def fit_claims(demand: Demand, inventory: Inventory, among: Nodes) -> ClaimFit:
    if not demand.claims:
        return NO_CLAIMS
    index = inventory.index
    devices = local = _least_devices(demand.claims)
    for pool in inventory.roaming_slices:
        if any(not s.terms or any_of(s.terms, index.matching) & among for s in pool):
            roaming = count_devices(pool)
            local = 0 if roaming is None else max(local - roaming, 0)
    return ClaimFit(devices, local, index.at_least(DRA_DEVICES, local) if local else EVERY)


def _least_devices(refs: tuple[ClaimRef, ...]) -> int:
    # Naming a claim twice shares its devices; naming a template twice doesn't.
    claims = {ref.name if ref.kind == "ResourceClaim" else ref.field: ref.found for ref in refs}
    return sum(c.least_devices for c in claims.values() if isinstance(c, Claim) and not c.allocated)
