"""Whether a queue could ever admit some pods together, and if not, why. Reasons are data."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from math import prod

from msgspec import Struct

from webhook.model.demand import Demand
from webhook.model.quantity import PODS
from webhook.model.queues import Allowance, Ask, Flavor, Queue, ResourceGroup
from webhook.model.selectors import Requirement, Term
from webhook.model.taints import Taint

# With more ways than this to share pod sets among flavors, one is taken to work.
_MOST_ASSIGNMENTS = 2048


class Uncovered(Struct, frozen=True):
    ask: Ask
    resources: tuple[str, ...]


class NoFlavor(Struct, frozen=True):
    ask: Ask
    # Each flavor, with the pod's requirement or the flavor's taint that rules it out.
    mismatches: tuple[tuple[Flavor, Requirement | Taint], ...]


class TooLarge(Struct, frozen=True):
    asks: tuple[Ask, ...]
    resource: str
    flavors: tuple[Flavor, ...]  # of those that the pods can take, the roomiest first
    is_split: bool = False  # several pod sets, which may take different flavors

    @property
    def needed(self) -> int:
        return sum(ask.count * ask.resources.get(self.resource, 0) for ask in self.asks)

    @property
    def allowance(self) -> Allowance:
        return self.flavors[0].allowances[self.resource]

    @property
    def is_zero(self) -> bool:
        return not self.allowance.most


class NoNodes(Struct, frozen=True):
    """The flavors that have the quota lead to no node that the pods fit."""

    ask: Ask
    flavors: tuple[Flavor, ...]


Obstacle = Uncovered | NoFlavor | TooLarge | NoNodes
HasNodes = Callable[[Ask, Flavor], bool]


def obstacle(queue: Queue, asks: Sequence[Ask], has_nodes: HasNodes) -> Obstacle | None:
    """What the queue itself would never admit comes before what it admits to no avail."""
    if queue.needs_cover:
        covered = {name for group in queue.groups for name in group.resources}
        for ask in asks:
            if lacking := [name for name in ask.resources if name not in covered and name != PODS]:
                return Uncovered(ask, tuple(lacking))
    choices = []
    for group in queue.groups:
        found = _choices(group, asks)
        if not isinstance(found, list):
            return found
        choices += found
    for ask, flavors in choices:
        if not any(has_nodes(ask, flavor) for flavor in flavors):
            return NoNodes(ask, tuple(flavors))
    return None


def mismatch(demand: Demand, flavor: Flavor) -> Requirement | Taint | None:
    """Only the keys of the flavor's own labels are compared."""
    if requirement := _unmet(demand.selector, flavor):
        return requirement
    if demand.terms and all(_unmet(term, flavor) for term in demand.terms):
        return _unmet(demand.terms[0], flavor)
    if demand.gains_tolerations:
        return None
    for taint in flavor.taints:
        if not (demand.tolerates(taint) or any(t.tolerates(taint) for t in flavor.tolerations)):
            return taint
    return None


def _unmet(term: Term, flavor: Flavor) -> Requirement | None:
    for requirement in term:
        value = flavor.labels.get(requirement.key)
        if value is not None and not requirement.accepts(value):
            return requirement
    return None


_Choice = tuple[Ask, list[Flavor]]


def _choices(group: ResourceGroup, asks: Sequence[Ask]) -> list[_Choice] | NoFlavor | TooLarge:
    """For each pod set that takes something of this group, the flavors that could hold it."""
    choices: list[_Choice] = []
    for ask in asks:
        if ask.resources.keys().isdisjoint(group.resources):
            continue
        reasons = [(flavor, mismatch(ask.demand, flavor)) for flavor in group.flavors]
        matching = [flavor for flavor, reason in reasons if reason is None]
        if not matching:
            return NoFlavor(ask, tuple((flavor, why) for flavor, why in reasons if why))
        choices.append((ask, matching))
    # Pod sets that have no choice add up, and say more together than each would alone.
    for flavor in group.flavors:
        bound = [ask for ask, flavors in choices if len(flavors) == 1 and flavors[0] is flavor]
        if bound and (resource := _excess(bound, flavor)):
            return _too_large(bound, resource, [flavor])
    roomy = []
    for ask, flavors in choices:
        roomy.append((ask, [flavor for flavor in flavors if not _excess([ask], flavor)]))
        if not roomy[-1][1]:
            return _alone_too_large(ask, flavors)
    return _too_large_together(roomy, group) or roomy


def _excess(asks: Sequence[Ask], flavor: Flavor) -> str:
    """A resource of which these pod sets take more than the flavor has."""
    for name, allowance in flavor.allowances.items():
        if sum(ask.count * ask.resources.get(name, 0) for ask in asks) > allowance.most:
            return name
    return ""


def _too_large(
    asks: Sequence[Ask], resource: str, flavors: Iterable[Flavor], *, is_split: bool = False
) -> TooLarge:
    taking = tuple(ask for ask in asks if resource in ask.resources)
    ordered = sorted(flavors, key=lambda flavor: -flavor.allowances[resource].most)
    return TooLarge(taking, resource, tuple(ordered), is_split)


def _alone_too_large(ask: Ask, flavors: list[Flavor]) -> TooLarge:
    # A flavor without any quota of something says least about what to change.
    def has_some_of_all(flavor: Flavor) -> bool:
        return all(a.most for name, a in flavor.allowances.items() if name in ask.resources)

    flavors = list(filter(has_some_of_all, flavors)) or flavors
    resource = Counter(_excess([ask], flavor) for flavor in flavors).most_common(1)[0][0]
    return _too_large([ask], resource, [f for f in flavors if _excess([ask], f) == resource])


def _too_large_together(choices: list[_Choice], group: ResourceGroup) -> TooLarge | None:
    if len(choices) < 2:
        return None
    asks = [ask for ask, _ in choices]
    names = {flavor.name for _, flavors in choices for flavor in flavors}
    flavors = [flavor for flavor in group.flavors if flavor.name in names]
    for name in group.resources:
        needed = sum(ask.count * ask.resources.get(name, 0) for ask in asks)
        if needed > sum(flavor.allowances[name].most for flavor in flavors):
            return _too_large(asks, name, flavors, is_split=len(flavors) > 1)
    options = [each for _, each in choices]
    if len(asks) > 16 or prod(map(len, options)) > _MOST_ASSIGNMENTS:
        return None
    resource = ""
    for assignment in product(*options):
        excesses = (
            _excess([ask for ask, f in zip(asks, assignment, strict=True) if f is flavor], flavor)
            for flavor in flavors
        )
        if not (resource := next(filter(None, excesses), "")):
            return None
    return _too_large(asks, resource, flavors, is_split=True)
