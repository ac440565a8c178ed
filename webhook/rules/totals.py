"""What the rules about many pods share: whether the cluster can grow, and the arithmetic."""

from webhook.inventory.packing import Shortfall
from webhook.model.demand import Spread
from webhook.model.quantity import PODS, describe, is_extended, show
from webhook.model.selectors import HOSTNAME
from webhook.model.text import plural
from webhook.rules.rule import Placed


def can_grow(placed: Placed) -> bool:
    """Whether nodes may come that no total here includes."""
    inventory = placed.inventory
    return bool(
        inventory.is_open
        or inventory.blind_spot
        or any(fit.speculative for fit in placed.fits.values())
    )


def cause_of(spread: Spread) -> str:
    return f"the host port {spread.port}" if spread.port else "their required anti-affinity"


def remedies(short: Shortfall) -> str:
    """What else helps, besides fewer pods."""
    if short.spread is None:
        return "add nodes"
    if short.spread.port:
        return "do without the host port, or add nodes"
    return "make the anti-affinity preferred, or add nodes"


def numbers(short: Shortfall) -> str:
    """`2 pods of 8 nvidia.com/gpu need 16, but the cluster holds 8 for them: room for 1 pod`."""
    pods = plural(short.pods, "pod")
    if spread := short.spread:
        each = "a node" if spread.topology_key == HOSTNAME else f"a {spread.topology_key}"
        return (
            f"{pods} each need {each} of their own, for {cause_of(spread)}, but the cluster has"
            f" {short.held:,} that they fit"
        )
    if short.resource != PODS:
        needed = describe(short.resource, short.needed, up=True)
        return f"{pods} need {needed}, but the cluster holds {show(short.resource, short.held)}"
    first, *others = short.batches
    for name, amount in first.needs.items():
        if is_extended(name) and all(batch.needs.get(name) == amount for batch in others):
            held = f"holds {short.held * amount:,} for them: room for {plural(short.held, 'pod')}"
            return f"{pods} of {amount} {name} need {short.pods * amount:,}, but the cluster {held}"
    return f"there are {pods}, but the cluster holds at most {short.held:,} of them"
