"""Why no node serves a pod's claims: the narrowest part of them that fails."""

from collections import defaultdict

from msgspec import Struct
from msgspec.structs import replace

from webhook.inventory.bitsets import Nodes
from webhook.inventory.dra.ask import Ask, Constraint, Test, Want
from webhook.inventory.dra.layouts import Lens
from webhook.inventory.dra.matching import DeviceSet, Matcher
from webhook.inventory.view import Inventory
from webhook.model.cel.evaluation import Result
from webhook.model.devices import CAPACITY, OPAQUE, Key, Value

_MOST_LAYOUTS = 32


class Seen(Struct, frozen=True):
    """A value that devices have: the fewest and the most of them on one node, and on how many."""

    value: Value
    fewest: int
    most: int
    nodes: int


class Values(Struct, frozen=True):
    key: Key | None = None  # None for the driver's name
    seen: tuple[Seen, ...] = ()
    is_sample: bool = False


class NoMatch(Struct, frozen=True):
    want: Want
    test: Test
    values: Values
    # Earlier clauses leave out devices that pass this one.
    is_with_others: bool = False
    is_malformed: bool = False


class NoSuchKey(Struct, frozen=True):
    want: Want
    test: Test
    key: Key
    known: tuple[Key, ...]


class NoCapacity(Struct, frozen=True):
    want: Want
    name: str
    asked: str
    values: Values


class TooFew(Struct, frozen=True):
    want: Want
    most: int


class Unmatched(Struct, frozen=True):
    constraint: Constraint
    # The most devices of one node that agree; 0 if none has the attribute.
    most: int
    known: tuple[Key, ...] = ()


class TooMany(Struct, frozen=True):
    """Each request could be served alone."""

    least: int
    most: int
    # The claims alone could be served, but not beside the pod's resource names.
    is_beside_limits: bool = False


Fault = NoMatch | NoSuchKey | NoCapacity | TooFew | Unmatched | TooMany


def fault_of(ask: Ask, inventory: Inventory, among: Nodes) -> Fault:
    """For an ask that none of these nodes serves beside the pod's resource names."""
    return _Inquiry(replace(ask, also_reads=ask.reads), inventory, among).fault()


class _Inquiry:
    def __init__(self, ask: Ask, inventory: Inventory, among: Nodes) -> None:
        self._ask, self._inventory, self._among = ask, inventory, among
        self._matchers = [
            (Matcher(layout, ask.reads), nodes & among)
            for layout, nodes in inventory.devices.layouts_for(ask)
            if nodes & among
        ]

    def fault(self) -> Fault:
        ask = self._ask
        for request in ask.requests:
            faults = [self._alone(want) for want in request]
            if faults[0] and all(faults):
                return faults[0]
        is_served_alone = self._is_served(ask.constraints)
        if ask.constraints and not is_served_alone and self._is_served(()):
            alone = (each for each in ask.constraints if not self._is_served((each,)))
            return self._unmatched(next(alone, ask.constraints[-1]))
        most = max(self._selected(m, list(ask.wants)).bit_count() for m, _ in self._matchers)
        return TooMany(ask.least_devices, most, is_served_alone)

    def _is_served(self, constraints: tuple[Constraint, ...]) -> bool:
        reach = self._inventory.devices.reach(replace(self._ask, constraints=constraints))
        return bool(reach.serving & self._among)

    def _selected(self, matcher: Matcher, wants: list[Want]) -> DeviceSet:
        devices = 0
        for want in wants:
            devices |= matcher.match(want).possible
        return devices

    def _passes(self, tests: tuple[Test, ...]) -> bool:
        return any(matcher.passing(tests) for matcher, _ in self._matchers)

    def _alone(self, want: Want) -> Fault | None:
        for i in range(len(want.tests)):
            if not self._passes(want.tests[: i + 1]):
                return self._no_match(want, i)
        for name, amount, asked in want.option.capacity:
            if not any(
                m.passing(want.tests) & m.with_capacity(name, amount) for m, _ in self._matchers
            ):
                return NoCapacity(want, name, asked, self._values((CAPACITY, name), want.tests))
        chosen = [(matcher, matcher.match(want).possible) for matcher, _ in self._matchers]
        if any(devices & m.where(lambda facts: facts.is_shareable) for m, devices in chosen):
            return None
        most = max(devices.bit_count() for _, devices in chosen)
        return TooFew(want, most) if most < want.option.count else None

    def _no_match(self, want: Want, position: int) -> Fault:
        test, earlier = want.tests[position], want.tests[:position]
        reads = test.clause.reads
        of_class = tuple(each for each in earlier if each.is_of_class)
        for key in reads:
            if not any(m.passing(of_class) & ~m.values(key)[None] for m, _ in self._matchers):
                return NoSuchKey(want, test, key, self._keys(of_class))
        return NoMatch(
            want,
            test,
            self._values(reads[0] if reads else None, earlier) if len(reads) < 2 else Values(),
            is_with_others=self._passes((*of_class, test)),
            is_malformed=any(m.results(test.clause)[Result.MALFORMED] for m, _ in self._matchers),
        )

    def _unmatched(self, constraint: Constraint) -> Unmatched:
        wants = list(filter(constraint.covers, self._ask.wants))
        most = 0
        for matcher, _ in self._matchers:
            chosen = self._selected(matcher, wants)
            for value, devices in matcher.values(constraint.key).items():
                most = max(most, 0 if value is None else (devices & chosen).bit_count())
        return Unmatched(constraint, most, () if most else self._keys(()))

    def _values(self, key: Key | None, tests: tuple[Test, ...]) -> Values:
        """What the devices that pass these tests have for the key."""
        keys = self._ask.reads
        layouts = self._inventory.devices.layouts(Lens(keys))
        live = self._among & self._inventory.live or self._among
        layouts = [(layout, nodes & live) for layout, nodes in layouts if nodes & live]
        tally: dict[Value, list[tuple[int, int]]] = defaultdict(list)
        for layout, nodes in layouts[:_MOST_LAYOUTS]:
            matcher = Matcher(layout, keys)
            passing = matcher.passing(tests)
            for value, devices in (matcher.values(key) if key else matcher.drivers()).items():
                if value is not None and value != OPAQUE and devices & passing:
                    tally[value].append(((devices & passing).bit_count(), nodes.bit_count()))
        seen = [
            Seen(value, min(groups)[0], max(groups)[0], sum(nodes for _, nodes in groups))
            for value, groups in tally.items()
        ]
        seen.sort(key=lambda each: (-each.nodes, str(each.value)))
        return Values(key, tuple(seen), is_sample=len(layouts) > _MOST_LAYOUTS)

    def _keys(self, tests: tuple[Test, ...]) -> tuple[Key, ...]:
        """The attributes and capacities of the drivers whose devices pass these tests."""
        drivers = set()
        tables = [table for _, table in self._inventory.devices.roaming]
        for matcher, nodes in self._matchers[:_MOST_LAYOUTS]:
            passing = matcher.passing(tests)
            drivers |= {name for name, devices in matcher.drivers().items() if devices & passing}
            tables += filter(None, [next(self._inventory.index.nodes(nodes)).devices])
        keys = {
            key
            for table in tables
            for key, column in table.columns.items()
            if "/" in key[1]
            if any(
                value is not None and facts.driver in drivers
                for value, facts in zip(column, table.facts, strict=True)
            )
        }
        return tuple(sorted(keys))
