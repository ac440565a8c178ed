"""The DRA claims and templates that a pod names."""

from msgspec.structs import replace

from webhook.decode import sources
from webhook.inventory.view import Inventory
from webhook.model.demand import Demand

CLAIM_SOURCES = {source.kind: source for source in (sources.CLAIMS, sources.CLAIM_TEMPLATES)}


def with_claims(demand: Demand, inventory: Inventory, namespace: str) -> Demand:
    if not demand.claims:
        return demand
    claims = [
        replace(ref, found=inventory.state.get(CLAIM_SOURCES[ref.kind], ref.name, namespace))
        for ref in demand.claims
    ]
    return replace(demand, claims=tuple(claims))
