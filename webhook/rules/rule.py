"""What a rule is, and what it finds."""

from collections.abc import Callable, Iterable
from enum import Enum, auto
from typing import Generic, Literal, TypeVar

from msgspec import Struct

from webhook.fit.fit import Fit
from webhook.inventory.view import Inventory
from webhook.model.queues import Queueing
from webhook.model.releases import Limit
from webhook.model.workload import Workload
from webhook.platforms import Platform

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
    # The classes, queues or quotas that rule the object out. Pools go with `rests_on_nodes`.
    limits: tuple[Limit, ...] = ()
    # Its `doubt` is a setting of the site's, for which `rules: {<id>: deny}` vouches.
    doubts_a_setting: bool = False
    # Other ways in which its pods were tried on the nodes. Doubt about those counts too.
    tried: tuple[Fit, ...] = ()


class Basis(Enum):
    """What a rule's findings rest on, and so what must be known for one to be a proof."""

    OBJECT = auto()
    NODES = auto()  # which nodes can exist
    SIZES = auto()  # that, and how large they are


def _nothing(inventory: Inventory) -> str:
    return ""


class Rule(Struct, Generic[Check], frozen=True):
    """A rule, and all that the judge, the report and `doctor` need to know about it."""

    id: str
    at_most: Verdict
    check: Check
    # Only this platform enforces what the rule says.
    platform: Platform | None = None
    # The rule has nothing to say of an object that doesn't ask for this, and is not run.
    resource: str = ""
    rests_on: Basis = Basis.NODES
    # Whether a finding can be why a pod waits. Advice and site policy can't.
    explains_waiting: bool = True
    # Whether its fix can be made to a Pod that exists.
    is_mendable_in_place: bool = False
    # It tells of a state that passes, so no setting makes it refuse.
    is_transient: bool = False
    # It speaks where the cluster has no accelerator, which silences the others about nodes.
    is_about_empty_cluster: bool = False
    # A setting that makes its findings proofs without a complete inventory.
    proven_by: str = ""

    # What it finds keeps a pod waiting even where a healthy node has room for it.
    holds_back: bool = False

    # What it needs of the cluster. Each gives words for `doctor`, or none if they don't apply.

    # Why it has nothing to check here.
    idle: Callable[[Inventory], str] = _nothing
    # Why it can prove no more than `proves_anyway` here, even though the nodes are known.
    lacks: Callable[[Inventory], str] = _nothing
    # What it proves whichever nodes may appear.
    proves_anyway: Callable[[Inventory], str] = _nothing


class Placed(Struct, frozen=True):
    """A workload with the fit of each pod set that is in scope, by name."""

    workload: Workload
    fits: dict[str, Fit]
    inventory: Inventory
    queueings: tuple[Queueing, ...] = ()
