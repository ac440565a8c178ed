"""A pod or pod template as a Demand, by the scheduler's arithmetic."""

from webhook.decode.base import Metadata, Name, Shape, join
from webhook.model.demand import ClaimRef, Colocation, Container, Demand
from webhook.model.quantity import STORAGE, Quantity, is_extended, is_native, milli, rounded
from webhook.model.selectors import NODE_NAME, Requirement, Term
from webhook.model.taints import Toleration

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


class Resources(Shape, frozen=True):
    requests: dict[Name, Quantity] = {}
    limits: dict[Name, Quantity] = {}


class ContainerSpec(Shape, frozen=True):
    name: str = ""
    resources: Resources = Resources()
    restart_policy: str = ""


class Expression(Shape, frozen=True):
    key: Name = ""
    operator: str = ""
    values: tuple[str, ...] = ()


class NodeSelectorTerm(Shape, frozen=True):
    match_expressions: tuple[Expression, ...] = ()
    match_fields: tuple[Expression, ...] = ()


class NodeSelector(Shape, frozen=True):
    node_selector_terms: tuple[NodeSelectorTerm, ...] = ()

    def terms(self, field: str = "") -> tuple[Term, ...]:
        return tuple(
            _term(term, f"{field}.nodeSelectorTerms[{i}]")
            for i, term in enumerate(self.node_selector_terms)
        )


class NodeAffinity(Shape, frozen=True, rename={"required": _REQUIRED}):
    required: NodeSelector = NodeSelector()


class LabelSelector(Shape, frozen=True):
    match_labels: dict[str, str] = {}
    match_expressions: tuple[Expression, ...] = ()


class PodAffinityTerm(Shape, frozen=True):
    topology_key: str = ""
    label_selector: LabelSelector = LabelSelector()


class PodAffinity(Shape, frozen=True, rename={"required": _REQUIRED}):
    required: tuple[PodAffinityTerm, ...] = ()


class Affinity(Shape, frozen=True):
    node_affinity: NodeAffinity = NodeAffinity()
    pod_affinity: PodAffinity = PodAffinity()
    pod_anti_affinity: PodAffinity = PodAffinity()


class PodClaim(Shape, frozen=True):
    resource_claim_name: str = ""
    resource_claim_template_name: str = ""


class Gate(Shape, frozen=True):
    name: str = ""


class PodSpec(Shape, frozen=True):
    containers: tuple[ContainerSpec, ...] = ()
    init_containers: tuple[ContainerSpec, ...] = ()
    resources: Resources | None = None
    overhead: dict[Name, Quantity] = {}
    node_selector: dict[Name, str] = {}
    node_name: str = ""
    affinity: Affinity | None = None
    tolerations: tuple[Toleration, ...] = ()
    resource_claims: tuple[PodClaim, ...] = ()
    scheduling_gates: tuple[Gate, ...] = ()
    scheduler_name: str = ""
    runtime_class_name: str = ""
    priority: int = 0


class PodTemplate(Shape, frozen=True):
    metadata: Metadata = Metadata()
    spec: PodSpec = PodSpec()


def decode_demand(spec: PodSpec, metadata: Metadata, template_field: str = "") -> Demand:
    field = join(template_field, "spec")
    resources, containers = pod_resources(spec, field)
    selector = [
        Requirement(key, "In", (value,), f"{field}.nodeSelector[{key}]")
        # In the API server's order, so that a manifest and its object get the same findings.
        for key, value in sorted(spec.node_selector.items())
    ]
    if spec.node_name:
        selector.append(Requirement(NODE_NAME, "In", (spec.node_name,), f"{field}.nodeName"))
    terms: tuple[Term, ...] = ()
    together: tuple[Colocation, ...] = ()
    apart: tuple[Colocation, ...] = ()
    if affinity := spec.affinity:
        terms = affinity.node_affinity.required.terms(f"{field}.affinity.nodeAffinity.{_REQUIRED}")
        together = _colocations(affinity.pod_affinity, f"{field}.affinity.podAffinity")
        apart = _colocations(affinity.pod_anti_affinity, f"{field}.affinity.podAntiAffinity")
    return Demand(
        field=field,
        resources=resources,
        containers=containers,
        selector=tuple(selector),
        terms=terms,
        node_name=spec.node_name,
        tolerations=spec.tolerations,
        claims=_claims(spec.resource_claims, field) if spec.resource_claims else (),
        affinity=together,
        anti_affinity=apart,
        scheduler=spec.scheduler_name or "default-scheduler",
        runtime_class=spec.runtime_class_name,
        has_overhead=bool(spec.overhead),
        gates=tuple([gate.name for gate in spec.scheduling_gates]),
        labels=metadata.labels,
        annotations=metadata.annotations,
    )


def pod_resources(spec: PodSpec, field: str) -> tuple[dict[str, int], tuple[Container, ...]]:
    """The pod's effective request, and the containers that it comes from."""
    containers = []
    running: dict[str, int] = {}
    peak: dict[str, int] = {}
    for i, init in enumerate(spec.init_containers):
        container = _container(init.resources, f"{field}.initContainers[{i}].resources")
        containers.append(container)
        # A sidecar keeps running, beside later init containers too; the others take turns.
        for name, amount in container.thousandths.items():
            beside_sidecars = running.get(name, 0) + amount
            peak[name] = max(peak.get(name, 0), beside_sidecars)
            if init.restart_policy == "Always":
                running[name] = beside_sidecars
    for i, main in enumerate(spec.containers):
        container = _container(main.resources, f"{field}.containers[{i}].resources")
        containers.append(container)
        for name, amount in container.thousandths.items():
            running[name] = running.get(name, 0) + amount
    for name, amount in peak.items():
        running[name] = max(running.get(name, 0), amount)

    if spec.resources:
        whole_pod = _container(spec.resources, f"{field}.resources")
        # A pod-level limit stands in for the request only where no container asks for any.
        replaced = {
            name: amount
            for name, amount in whole_pod.thousandths.items()
            if is_native(name)
            and name != STORAGE
            and (name in whole_pod.requests or name not in running or name.startswith("hugepages-"))
        }
        running |= replaced
        containers.insert(
            0, Container(whole_pod.field, whole_pod.requests, whole_pod.limits, replaced)
        )
    for name, quantity in spec.overhead.items():
        running[name] = running.get(name, 0) + milli(quantity, f"{field}.overhead[{name}]")
    names = sorted(running, key=lambda name: (not is_extended(name), name))
    return {n: rounded(n, running[n]) for n in names if running[n] > 0}, tuple(containers)


def _container(resources: Resources, field: str) -> Container:
    thousandths = {n: milli(q, f"{field}.limits[{n}]") for n, q in resources.limits.items()}
    for name, quantity in resources.requests.items():
        thousandths[name] = milli(quantity, f"{field}.requests[{name}]")
    return Container(field, resources.requests, resources.limits, thousandths)


def _term(term: NodeSelectorTerm, field: str) -> Term:
    labels = [
        Requirement(e.key, e.operator, e.values, f"{field}.matchExpressions[{i}]")
        for i, e in enumerate(term.match_expressions)
    ]
    # metadata.name is the only field that the API accepts here.
    names = [
        Requirement(NODE_NAME, e.operator, e.values, f"{field}.matchFields[{i}]")
        for i, e in enumerate(term.match_fields)
    ]
    return (*labels, *names)


def _colocations(affinity: PodAffinity, field: str) -> tuple[Colocation, ...]:
    found = []
    for i, term in enumerate(affinity.required):
        selector = term.label_selector
        pinned = {
            e.key: e.values[0]
            for e in selector.match_expressions
            if e.operator == "In" and e.values
        }
        at = f"{field}.{_REQUIRED}[{i}]"
        found.append(Colocation(at, term.topology_key, selector.match_labels | pinned))
    return tuple(found)


def _claims(claims: tuple[PodClaim, ...], field: str) -> tuple[ClaimRef, ...]:
    return tuple(
        ClaimRef(
            f"{field}.resourceClaims[{i}]",
            "ResourceClaim" if claim.resource_claim_name else "ResourceClaimTemplate",
            name,
        )
        for i, claim in enumerate(claims)
        if (name := claim.resource_claim_name or claim.resource_claim_template_name)
    )
