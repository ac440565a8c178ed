"""What the rules about many pods share: whether the cluster can grow, and the arithmetic."""

from webhook.inventory.packing import Shortfall
from webhook.model.quantity import PODS, describe, is_extended, show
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


def numbers(short: Shortfall) -> str:
    """`2 pods of 8 nvidia.com/gpu need 16, but the cluster holds 8 for them: room for 1 pod`."""
    pods = plural(short.pods, "pod")
    if short.resource != PODS:
        needed = describe(short.resource, short.needed, up=True)
        return f"{pods} need {needed}, but the cluster holds {show(short.resource, short.held)}"
    first, *others = short.batches
    for name, amount in first.needs.items():
        if is_extended(name) and all(batch.needs.get(name) == amount for batch in others):
            held = f"holds {short.held * amount:,} for them: room for {plural(short.held, 'pod')}"
            return f"{pods} of {amount} {name} need {short.pods * amount:,}, but the cluster {held}"
    return f"there are {pods}, but the cluster holds at most {short.held:,} of them"
