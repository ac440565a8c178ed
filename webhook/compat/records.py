"""Released records and constants whose shape has changed, in terms of today's."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from webhook.compat.stand_in import StandIn
from webhook.decode.base import has_key_under
from webhook.judge.decision import Judged
from webhook.model import namespaces, nodes
from webhook.model.demand import Demand
from webhook.model.pools import Pool
from webhook.model.selectors import Requirement, Term
from webhook.model.taints import Taint, Toleration
from webhook.platforms import gke, hami, vcluster, volcano
from webhook.platforms.gke.compute_class import COMPUTE_CLASS
from webhook.platforms.karpenter.providers import COUNT_LABELS
from webhook.rules import rule

CLOUD_COUNT_LABELS = (gke.COUNT, *COUNT_LABELS)
_DEFAULT_CLASS = "cloud.google.com/default-compute-class"


class Trait(nodes.Trait):
    ON_REQUEST = "on-request"
    GKE = gke.PLATFORM.trait
    HAMI = hami.PLATFORM.trait
    VCLUSTER = vcluster.PLATFORM.trait
    VOLCANO_VGPU = volcano.PLATFORM.trait


class _Limited(nodes.Node, frozen=True):
    """A shape that carries its pool's limits."""

    max_nodes: int | None = 1
    totals: dict[str, int] = {}


class Node(metaclass=StandIn):
    today = nodes.Node

    def __new__(
        cls,
        name: str,
        labels: dict[str, str] | None = None,
        taints: tuple[Taint, ...] = (),
        sizes: dict[str, int] | None = None,
        advertised: dict[str, int] | None = None,
        traits: frozenset[str] = frozenset(),
        unsized: frozenset[str] = frozenset(),
        unlabelled: frozenset[str] = frozenset(),
        shared: frozenset[str] = frozenset(),
        choices: dict[str, tuple[Requirement, ...]] | None = None,
        max_nodes: int | None = 1,
        totals: dict[str, int] | None = None,
        provider: str = "",
    ) -> Any:
        stated = (name, labels or {}, taints, sizes or {}, advertised or {}, traits, unsized)
        rest = (unlabelled, shared, choices or {}, provider)
        return _Limited(*stated, *rest, max_nodes=max_nodes, totals=totals or {})


def as_pool(shapes: Iterable[nodes.Node]) -> Pool:
    listed = tuple(shapes)
    if not listed:
        return Pool("", ())
    first = listed[0]
    label = COMPUTE_CLASS if Trait.ON_REQUEST in first.traits else ""
    limits = (first.max_nodes, first.totals) if isinstance(first, _Limited) else (None, {})
    return Pool(first.name, listed, *limits, requested_by=label)


def shapes_of(pool: Pool) -> tuple[nodes.Node, ...]:
    marked = [
        shape.marked(Trait.ON_REQUEST) if pool.requested_by else shape for shape in pool.shapes
    ]
    limits: dict[str, Any] = {"max_nodes": pool.max_nodes, "totals": pool.totals}
    return tuple(_Limited(**asdict(shape) | limits) for shape in marked)


class Pools(metaclass=StandIn):
    today = Pool

    def __new__(cls, nodes: tuple[nodes.Node, ...]) -> Any:
        return as_pool(nodes)


class Machine(metaclass=StandIn):
    today = nodes.NodeRecord

    def __new__(
        cls,
        name: str,
        labels: dict[str, str],
        taints: tuple[Taint, ...],
        capacity: dict[str, int],
        allocatable: dict[str, int],
        provider: str,
        traits: frozenset[str],
        hami_cards: int = 0,
        hami_shares: int = 0,
    ) -> Any:
        stated = (name, labels, taints, capacity, allocatable, provider, traits)
        return nodes.NodeRecord(*stated, container_cap=hami_cards, shares=hami_shares)


class Namespace(metaclass=StandIn):
    today = namespaces.Namespace

    def __new__(
        cls,
        mode: str = "",
        fix: str = "",
        has_compute_class: bool = False,
        has_selector: bool = False,
        tolerations: tuple[Toleration, ...] = (),
    ) -> Any:
        labels = {_DEFAULT_CLASS: "default"} if has_compute_class else {}
        return namespaces.Namespace(mode, fix, labels, has_selector, tolerations)


class Rule(metaclass=StandIn):
    today = rule.Rule

    def __class_getitem__(cls, check: object) -> type:
        return cls

    def __new__(
        cls, id: str, at_most: rule.Verdict, check: Any, gke_only: bool = False, resource: str = ""
    ) -> Any:
        return rule.Rule(id, at_most, check, gke.PLATFORM if gke_only else None, resource)


def _alternatives(demand: Demand) -> tuple[Term, ...]:
    if not demand.terms:
        return (demand.selector,)
    return tuple(demand.selector + term for term in demand.terms if term)


alternatives = property(_alternatives)
max_nodes = property(lambda node: None if Trait.POOL in node.traits else 1)
totals = property(lambda node: {})
pool_shapes = property(shapes_of)
hami_cards = property(lambda record: record.container_cap)
hami_shares = property(lambda record: record.shares)
has_compute_class = property(lambda namespace: has_key_under(namespace.labels, _DEFAULT_CLASS))
gke_only = property(lambda rule: rule.platform is gke.PLATFORM)


class Entry(Struct, rename="camel", omit_defaults=True):
    time: datetime
    uid: str
    user: str
    operation: str
    kind: str
    namespace: str
    name: str
    owner: str | None  # Kind/name
    dry_run: bool
    mode: str
    verdict: str  # what enforcing would do
    allowed: bool
    findings: tuple[Judged, ...]
    inventory_age_seconds: float
    duration_ms: float
    skipped: str = ""  # why the rules were not run
    fixes: tuple[str, ...] = ()  # what /mutate changed
    error: str = ""  # why the object was admitted unjudged
