"""The inventory's DRA devices as text, each with a request to paste."""

import json

from webhook.cli.output.layout import bold, wrapped
from webhook.diagnosis.offers.requests import DeviceOffer
from webhook.model.text import plural, printable


def offer_block(offer: DeviceOffer) -> list[str]:
    exactly = offer.request["exactly"]
    title = f"{offer.model or 'Any device'} of the class {offer.device_class}"
    # JSON's strings are YAML's too, and these lines are never wrapped.
    request = [
        f"- name: {offer.request['name']}",
        "  exactly:",
        f"    deviceClassName: {json.dumps(offer.device_class)}",
        f"    count: 1  # up to {offer.largest_count}",
    ]
    for selector in exactly.get("selectors", ()):
        expression = json.dumps(selector["cel"]["expression"])
        request += ["    selectors:", "    - cel:", f"        expression: {expression}"]
    return [
        *bold(wrapped(f"{title}, {plural(offer.nodes, 'node')}")),
        "  In a ResourceClaimTemplate, under spec.spec.devices.requests:",
        *(f"      {printable(line)}" for line in request),
    ]
