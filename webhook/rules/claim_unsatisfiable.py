"""A DRA claim for more devices than any matching node reaches, or than the API allows.

Reads `resourceClaims`. Selectors are CEL and aren't evaluated: every device that a node
reaches counts, so the bound is generous and a shortfall is a proof.
"""

from collections.abc import Iterator

from webhook.fit.fit import Fit
from webhook.fit.reasons import Step
from webhook.model.demand import ClaimRef
from webhook.model.lookup import Absent, Unknown
from webhook.model.nodes import DRA_DEVICES
from webhook.model.text import plural, series
from webhook.rules.rule import Finding, Rule

MOST_DEVICES = 32


def check(fit: Fit) -> Iterator[Finding]:
    if not fit.demand.claims:
        return
    inventory = fit.inventory
    faults = [finding for ref in fit.demand.claims if (finding := _fault(fit, ref))]
    yield from faults
    if fit.stopped_at is not Step.CLAIMS or any(not f.doubt for f in faults):
        return
    devices, local = fit.claimed.devices, fit.claimed.local_devices
    most = inventory.index.largest(DRA_DEVICES, fit.holding) + devices - local
    yield Finding(
        field=f"{fit.demand.field}.resourceClaims",
        message=f"the pod's claims need {plural(devices, 'device')}, but no node that it fits"
        f" reaches more than {most}",
        fix=f"claim {most} or fewer" if most else "select nodes whose DRA driver publishes devices",
        doubt=inventory.devices.doubt,
    )


def _fault(fit: Fit, ref: ClaimRef) -> Finding | None:
    devices, claim = fit.inventory.devices, ref.found

    def finding(message: str, fix: str, doubt: str = "") -> Finding:
        return Finding(
            ref.field, message, fix, rests_on_nodes=False, doubt=doubt, identity=ref.name
        )

    if isinstance(claim, Absent):
        message = f"namespace {fit.namespace} has no {ref.kind} {ref.name}"
        return finding(message, "create it, or correct the name", "it may be created next")
    if isinstance(claim, Unknown) or claim.allocated:
        return None
    if claim.least_devices > MOST_DEVICES:
        return finding(
            f"{ref.kind} {ref.name} needs {claim.least_devices} devices,"
            f" but one claim can hold at most {MOST_DEVICES}",
            f"claim {MOST_DEVICES} or fewer",
        )
    classes = devices.classes
    for options in claim.requests:
        if options and all(devices.lacks_class(name) for name, _ in options):
            return finding(
                f"{ref.kind} {ref.name} names the DeviceClass {options[0][0]}, which doesn't exist",
                f"use {series(sorted(classes), 'or')}" if classes else "install the DRA driver",
                "it may be created next",
            )
    return None


RULE = Rule(
    "claim-unsatisfiable",
    "deny",
    check,
    lacks=lambda inventory: inventory.devices.doubt,
    proves_anyway=lambda _: "claims above the API's own limit",
)
