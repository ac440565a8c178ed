"""All that one pod's claims ask for, with their classes looked up."""

from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from webhook.model.cel.clauses import Clause, clauses_of
from webhook.model.devices import ATTRIBUTES, CAPACITY, Key, MatchAttribute, Option
from webhook.model.records import Claim, DeviceClass

# What lies past these is left out, which can only let more nodes fit.
_MOST_REQUESTS = 32
_MOST_OPTIONS = 8
_MOST_CONSTRAINTS = 8
_MOST_CLAUSES = 32  # of one option
MOST_CAPACITIES = 8
_MOST_CHARACTERS = 16384  # in all the different selectors

_LEFT_OUT = Clause("")


class Test(Struct, frozen=True):
    """A clause, and the selector that it is part of."""

    clause: Clause
    selector: int
    is_of_class: bool = False


class Want(Struct, frozen=True):
    """One way to serve a request."""

    claim: int
    option: Option
    tests: tuple[Test, ...] = ()
    # False if there may be selectors besides those tested.
    is_exact: bool = False


class Constraint(Struct, frozen=True):
    claim: int
    match: MatchAttribute

    @property
    def key(self) -> Key:
        return ATTRIBUTES, self.match.attribute

    def covers(self, want: Want) -> bool:
        return want.claim == self.claim and self.match.covers(want.option)


class Ask(Struct, frozen=True, cache_hash=True):
    requests: tuple[tuple[Want, ...], ...] = ()
    constraints: tuple[Constraint, ...] = ()
    # Keys to read besides, so that an edit of an ask can use the same groups of nodes.
    also_reads: tuple[Key, ...] = ()
    # For trying a fix: what is unsure counts against it.
    is_cautious: bool = False

    @property
    def wants(self) -> Iterator[Want]:
        return (want for request in self.requests for want in request)

    @property
    def least_devices(self) -> int:
        return sum(min(want.option.count for want in request) for request in self.requests)

    @property
    def capacities(self) -> list[Key]:
        return sorted({(CAPACITY, name) for w in self.wants for name, _, _ in w.option.capacity})

    @property
    def reads(self) -> tuple[Key, ...]:
        tested = {key for want in self.wants for test in want.tests for key in test.clause.reads}
        matched = (each.key for each in self.constraints)
        return tuple(sorted({*tested, *matched, *self.capacities, *self.also_reads}))

    def plus(self, want: Want) -> "Ask":
        return replace(self, requests=(*self.requests, (want,)))

    def swapping(self, old: Want, new: Want) -> "Ask":
        requests = (tuple(new if w is old else w for w in each) for each in self.requests)
        return replace(self, requests=tuple(requests))


def ask_of(claims: tuple[Claim, ...], classes: Mapping[str, DeviceClass]) -> Ask:
    """A request that names a class which is not here is left out: that may bring anything."""
    requests = [
        (i, options)
        for i, claim in enumerate(claims)
        for options in claim.options
        if len(options) <= _MOST_OPTIONS and all(o.device_class in classes for o in options)
    ]
    constraints = [Constraint(i, match) for i, c in enumerate(claims) for match in c.constraints]
    reader = _Reader()
    return Ask(
        tuple(
            tuple(reader.want(i, option, classes[option.device_class]) for option in options)
            for i, options in requests[:_MOST_REQUESTS]
        ),
        tuple(constraints[:_MOST_CONSTRAINTS]),
    )


def want_of_class(name: str, device_class: DeviceClass, count: int = 1) -> Want:
    """So many of a class's devices, in a claim of their own."""
    return _Reader().want(-1, Option(name, "", name, count), device_class)


class _Reader:
    """Splits selectors into clauses, until it has read its share of text."""

    def __init__(self) -> None:
        self._read: set[str] = set()
        self._characters = 0

    def want(self, claim: int, option: Option, device_class: DeviceClass) -> Want:
        tests = [
            Test(clause, i, is_of_class)
            for is_of_class, listed in ((True, device_class.selectors), (False, option.selectors))
            for i, expression in enumerate(listed)
            for clause in self._clauses(expression)
        ]
        is_whole = bool(option.name and device_class.selectors) and len(tests) <= _MOST_CLAUSES
        # Caches keep the result, and must not keep the text that was left out.
        kept = replace(option, selectors=(), capacity=option.capacity[:MOST_CAPACITIES])
        return Want(claim, kept, tuple(tests[:_MOST_CLAUSES]), is_whole)

    def _clauses(self, expression: str) -> tuple[Clause, ...]:
        if expression not in self._read:
            if self._characters + len(expression) > _MOST_CHARACTERS:
                return (_LEFT_OUT,)
            self._read.add(expression)
            self._characters += len(expression)
        return clauses_of(expression)
