"""What the API server itself refuses about devices, for manifests that it hasn't seen.

Reads each container's requests and limits as written. The pod templates of custom resources
are among those: the server first validates them when their pods are created.
"""

from collections.abc import Iterator

from webhook.inventory.view import Inventory
from webhook.model import vendors
from webhook.model.demand import Container, Demand
from webhook.model.quantity import is_extended, is_native, milli
from webhook.model.spelling import by_likeness
from webhook.rules.rule import Basis, Finding, Rule


def check(demand: Demand, inventory: Inventory) -> Iterator[Finding]:
    for container in demand.containers:
        for name in container.limits | container.requests:
            if not is_native(name) and (fault := _fault(demand, container, name, inventory)):
                field = f"{container.field_of(name)}[{name}]"
                yield Finding(field, *fault, rests_on_nodes=False, identity=name)


def _fault(
    demand: Demand, container: Container, name: str, inventory: Inventory
) -> tuple[str, str] | None:
    if not is_extended(name):
        nearest = by_likeness(name, inventory.offered_names or [vendors.NVIDIA_GPU])[0]
        fix = f"use a full name, such as {nearest}"
        return f"{name} is not a resource: a device's name starts with its vendor's domain", fix
    if container.field == f"{demand.field}.resources":
        return f"{name} can't be asked for at the level of the pod", "move it to a container"
    if "kubernetes.io/" in name:  # The API server treats these as its own, and is lenient.
        return None
    request, limit = container.requests.get(name), container.limits.get(name)
    for written in (limit, request):
        if written is not None and (milli(written) % 1000 or milli(written) < 0):
            whole = max(-(-milli(written) // 1000), 1)
            return f"{name} comes in whole devices, not {written}", f"ask for {whole}"
    if limit is None and (default := container.default_limits.get(name)) is not None:
        if request is None or milli(request) == default:
            return None
        message = f"{name} has a request of {request}, and a LimitRange sets its limit to"
        return f"{message} {default // 1000}", f"add {name}: {request} to limits"
    if limit is None:
        return f"{name} has a request and no limit", f"add {name}: {request} to limits"
    if request is not None and milli(request) != milli(limit):
        message = f"{name} has a request of {request} and a limit of {limit}, which must be equal"
        return message, "remove the request: it defaults to the limit"
    return None


RULE = Rule("invalid-resources", "deny", check, rests_on=Basis.OBJECT)
