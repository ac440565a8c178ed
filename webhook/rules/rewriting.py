"""Devices that a webhook may rename or remove before a quota or a queue counts the pod."""

from webhook.fit.fit import Fit
from webhook.model.quantity import is_extended
from webhook.platforms import PLATFORMS


def doubt_about_rewriting(fit: Fit, name: str) -> str:
    inventory = fit.inventory
    if is_extended(name) and inventory.serves(name):
        return f"what serves {name} may rewrite its pods"
    if name not in fit.unknown:
        return ""
    return next(filter(None, (p.doubt_about_name(name, False, inventory) for p in PLATFORMS)), "")
