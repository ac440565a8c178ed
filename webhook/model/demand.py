"""What one pod needs from one node."""

from itertools import chain

from msgspec import Struct

from webhook.model.lookup import Absent, Unknown
from webhook.model.quantity import Quantity, is_extended
from webhook.model.records import Claim
from webhook.model.releases import Limit
from webhook.model.selectors import Requirement, Term
from webhook.model.taints import Taint, Toleration


class Container(Struct, frozen=True):
    field: str
    # As written.
    requests: dict[str, Quantity]
    limits: dict[str, Quantity]
    # In thousandths, with a missing request taken from its limit.
    thousandths: dict[str, int]

    def field_of(self, resource: str) -> str:
        # An extended resource's limit is what its author wrote; the request is a copy.
        by_limit = resource in self.limits and (
            is_extended(resource) or resource not in self.requests
        )
        return f"{self.field}.{'limits' if by_limit else 'requests'}"


class ClaimRef(Struct, frozen=True):
    field: str
    kind: str  # ResourceClaim or ResourceClaimTemplate
    name: str
    found: Claim | Absent | Unknown = Unknown("it was not looked up")


class Colocation(Struct, frozen=True):
    """A required pod affinity or anti-affinity term."""

    field: str
    topology_key: str
    labels: dict[str, str]


class Demand(Struct, frozen=True):
    field: str  # the pod spec's place in its object
    resources: dict[str, int]  # what the scheduler compares; no zeros
    containers: tuple[Container, ...] = ()
    selector: Term = ()  # nodeSelector and nodeName
    terms: tuple[Term, ...] = ()  # required node affinity: one must hold, and an empty one never
    node_name: str = ""
    tolerations: tuple[Toleration, ...] = ()
    claims: tuple[ClaimRef, ...] = ()
    affinity: tuple[Colocation, ...] = ()
    anti_affinity: tuple[Colocation, ...] = ()
    scheduler: str = "default-scheduler"
    runtime_class: str = ""
    has_overhead: bool = False
    gates: tuple[str, ...] = ()
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    # Something will add selectors or tolerations before the pod is scheduled.
    gains_labels: bool = False
    gains_tolerations: bool = False
    # The other objects that have added to it.
    limits: tuple[Limit, ...] = ()
    gains_devices: bool = False  # its controller may ask for some that it doesn't
    # It stands for a ResourceClaimTemplate that is judged without a pod.
    is_claim_alone: bool = False

    @property
    def placement(self) -> tuple[object, ...]:
        """Equal for two pods that the same nodes can hold, wherever they stand in their object."""

        def meaning(term: Term) -> set[tuple[object, ...]]:
            return {(r.key, r.operator, frozenset(r.values)) for r in term}

        devices = [
            {n: a for n, a in c.thousandths.items() if is_extended(n)} for c in self.containers
        ]
        return (
            self.resources,
            [each for each in devices if each],
            [meaning(term) for term in (self.selector, *self.terms)],
            set(self.tolerations),
            [(claim.kind, claim.name) for claim in self.claims],
            [(term.topology_key, term.labels) for term in self.affinity],
            [(term.topology_key, term.labels) for term in self.anti_affinity],
            self.scheduler,
            self.runtime_class,
        )

    @property
    def requirements(self) -> Term:
        return (*self.selector, *chain.from_iterable(self.terms))

    @property
    def alternatives(self) -> tuple[Term, ...]:
        """Each complete set of requirements under which a node would match."""
        if not self.terms:
            return (self.selector,)
        return tuple(self.selector + term for term in self.terms if term)

    def requirement_on(self, key: str) -> Requirement | None:
        return next((r for r in self.requirements if r.key == key and r.needs_label), None)

    def values_of(self, key: str) -> list[str]:
        """The values that the pod pins this label to; none if any other value could do."""
        found: set[str] = set()
        for alternative in self.alternatives:
            pins = [set(r.values) for r in alternative if r.key == key and r.operator == "In"]
            if not pins:
                return []
            found |= set.intersection(*pins)
        return sorted(found)

    def tolerates(self, taint: Taint) -> bool:
        return any(toleration.tolerates(taint) for toleration in self.tolerations)

    def field_of(self, resource: str) -> str:
        """Where the largest share of this resource is asked for."""
        best = max(self.containers, key=lambda c: c.thousandths.get(resource, 0), default=None)
        if best is None or resource not in best.thousandths:
            return f"{self.field}.overhead"
        return best.field_of(resource)
