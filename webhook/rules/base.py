"""What a rule is, and what it finds."""

from collections.abc import Callable, Iterable
from typing import Generic, Literal, TypeVar

from msgspec import Struct

from webhook.inventory.fit import Fit
from webhook.inventory.inventory import Inventory
from webhook.model.workload import Workload

Verdict = Literal["allow", "warn", "deny"]
Check = TypeVar("Check", bound=Callable[..., Iterable["Finding"]], covariant=True)


class Finding(Struct, frozen=True):
    field: str
    message: str
    fix: str
    # False if no node that might appear could make the finding wrong.
    rests_on_nodes: bool = True
    # A reason, known only to the rule, why this is no proof.
    doubt: str = ""
    # The names and labels at fault. An earlier finding about them all has the same cause.
    about: tuple[str, ...] = ()
    # Tells a rule's findings apart when an update is compared with the object before it.
    identity: str = ""
    is_misspelling: bool = False
    # The pod sets that a workload rule's finding concerns.
    pod_sets: tuple[str, ...] = ()


class Rule(Struct, Generic[Check], frozen=True):
    id: str
    at_most: Verdict
    check: Check
    # Only GKE enforces what the rule says.
    gke_only: bool = False
    # The rule has nothing to say of an object that doesn't ask for this, and is not run.
    resource: str = ""


class Placed(Struct, frozen=True):
    """A workload with the fit of each pod set that is in scope, by name."""

    workload: Workload
    fits: dict[str, Fit]
    inventory: Inventory
