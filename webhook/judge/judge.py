"""From an object to a decision."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from webhook.decode.base import Json
from webhook.decode.workload import decode_object
from webhook.fit.fit import Fit
from webhook.fixes import plan_fixes
from webhook.fixes.base import Fix
from webhook.inventory.view import Inventory
from webhook.judge import doubt, scope
from webhook.judge.decision import Context, Decision, Judged
from webhook.judge.written import as_written
from webhook.model.demand import Demand
from webhook.model.errors import BadInputError
from webhook.model.text import printable
from webhook.model.workload import Quota, Workload
from webhook.resolve import resolve
from webhook.resolve.queues import queueings_of
from webhook.resolve.runtimes import with_runtimes
from webhook.rules import API_RULES, CLAIM_RULES, POD_RULES, QUOTA_RULES, WORKLOAD_RULES
from webhook.rules.rule import Finding, Placed, Rule, Verdict

# An object with more faults than this is generated, and its first ones tell the story.
MOST_FINDINGS = 32
_LONGEST_TEXT = 700


class _Found(Struct, frozen=True):
    rule: Rule[Any]
    finding: Finding
    fits: dict[str, Fit] = {}  # of the pod sets that it concerns
    pod_set: str = ""  # for a pod rule

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.rule.id, self.pod_set, self.finding.identity


def judge(
    obj: Json, inventory: Inventory, context: Context, old: Json | None = None
) -> Decision | None:
    """None for a kind that isn't judged. Raises BadInputError for an object that is malformed."""
    kinds = inventory.config.judged_kinds
    new = decode_object(obj, kinds, context.namespace)
    if new is None:
        return None
    return decide(
        new, inventory, context, (old and decode_object(old, kinds, context.namespace)) or None
    )


def decide(
    new: Workload | Quota,
    inventory: Inventory,
    context: Context,
    old: Workload | Quota | None = None,
) -> Decision:
    if isinstance(new, Workload):
        new = with_runtimes(new, inventory)
    if isinstance(old, Workload):
        old = with_runtimes(old, inventory)
    mode = context.mode or scope.mode_in(new.subject.namespace, inventory)
    skipped = scope.exemption(new, mode, inventory.config, context)
    if not skipped and old and not scope.is_material(new, old):
        skipped = "the update changes no placement and raises no size"
    invalid = () if skipped and context.admitted else _invalid(new, inventory, context)
    if skipped:
        return Decision(new.subject, mode, invalid, skipped)

    found = _find(new, inventory, context)
    if not found:
        return Decision(new.subject, mode, invalid)
    earlier = {each.identity for each in _find(old, inventory, context)} if old else ()
    kept: list[tuple[_Found, Judged]] = []
    for each in found:
        judged = _weigh(each, new, inventory, context, is_old=each.identity in earlier)
        if not any(_explains(*other, each, judged) for other in kept):
            kept = [other for other in kept if not _outweighs(each, judged, *other)]
            kept.append((each, judged))
    return Decision(new.subject, mode, (*invalid, *dict.fromkeys(judged for _, judged in kept)))


def mutate(pod: Json, inventory: Inventory, context: Context) -> tuple[Decision, list[Fix]]:
    """The fixes for a new pod, where they are turned on."""
    workload = decode_object(pod, inventory.config.judged_kinds, context.namespace)
    if not isinstance(workload, Workload) or not workload.is_pod:
        raise BadInputError("only Pods are changed", "kind")
    namespace, config = workload.subject.namespace, inventory.config
    mode = scope.mode_in(namespace, inventory)
    demand = resolve(workload, workload.pod_sets[0].demand, inventory, admitted=True)
    skipped = scope.exemption(workload, mode, config, context)
    decision = Decision(workload.subject, mode, skipped=skipped)
    if skipped or workload.is_mirror or demand.scheduler in config.exempt.schedulers:
        return decision, []
    if not scope.fixes_in(namespace, inventory):
        return decision, []
    return decision, plan_fixes(Fit(demand, inventory, namespace), trust_nodes=not context.stale)


def place(workload: Workload, inventory: Inventory, context: Context) -> Placed:
    """Fits every pod set that is in scope, as its pods will reach the scheduler."""
    config, fits = inventory.config, {}
    for pod_set in workload.pod_sets:
        demand = pod_set.demand
        if scope.in_scope(demand, config) and demand.scheduler not in config.exempt.schedulers:
            demand = as_scheduled(workload, demand, inventory, context)
            fits[pod_set.name] = Fit(demand, inventory, workload.subject.namespace)
    if not (fits or workload.min_resources):
        return Placed(workload, fits, inventory)
    queueings = queueings_of(
        workload, inventory, admitted=context.admitted, is_released=context.is_released
    )
    return Placed(workload, fits, inventory, queueings)


def as_scheduled(
    workload: Workload, demand: Demand, inventory: Inventory, context: Context
) -> Demand:
    """The demand resolved, and with what our own mutations will add."""
    demand = resolve(workload, demand, inventory, admitted=context.admitted)
    namespace = workload.subject.namespace
    if context.is_released:
        return replace(demand, gains_tolerations=False)
    if (workload.is_pod and context.admitted) or not scope.fixes_in(namespace, inventory):
        return demand
    for fix in plan_fixes(Fit(demand, inventory, namespace), trust_nodes=not context.stale):
        if workload.is_pod or not (fix.is_for_validity and workload.kind.is_built_in):
            demand = fix.apply(demand)
    return demand


def _find(obj: Workload | Quota, inventory: Inventory, context: Context) -> list[_Found]:
    settings = inventory.config.rules
    if isinstance(obj, Quota):
        every = (_Found(r, f) for r in QUOTA_RULES for f in r.check(obj, inventory))
        return [each for each in every if settings.get(each.rule.id) != "off"][:MOST_FINDINGS]
    misspellings_only = doubt.only_misspellings_matter(obj, inventory)
    found = []
    for each in _run_rules(place(obj, inventory, context)):
        if settings.get(each.rule.id) == "off":
            continue
        if each.finding.is_misspelling or not (
            misspellings_only or doubt.is_moot(each.rule, each.finding, list(each.fits.values()))
        ):
            found.append(each)
        if len(found) == MOST_FINDINGS:
            break
    return found


def _run_rules(placed: Placed) -> Iterator[_Found]:
    asked: set[str] = set()
    for name, fit in placed.fits.items():
        asked.update(fit.demand.resources)
        for rule in CLAIM_RULES if fit.demand.is_claim_alone else POD_RULES:
            if not rule.resource or rule.resource in fit.demand.resources:
                for finding in rule.check(fit):
                    yield _Found(rule, finding, {name: fit}, name)
    if not (placed.fits or placed.workload.min_resources):
        return
    for whole in WORKLOAD_RULES:
        if not whole.resource or whole.resource in asked:
            for finding in whole.check(placed):
                yield _Found(whole, finding, {name: placed.fits[name] for name in finding.pod_sets})


def _weigh(
    found: _Found, obj: Workload | Quota, inventory: Inventory, context: Context, *, is_old: bool
) -> Judged:
    rule, finding = found.rule, as_written(found.finding, obj)
    # Namespaces' mode labels are part of the inventory too, so staleness softens everything.
    why = context.stale
    refuses = inventory.config.rules.get(rule.id, rule.at_most) == "deny"
    if refuses and not why:
        why = doubt.doubt_about(rule, finding, obj, found.fits, inventory)
        # `check` sees the whole release at once, and the webhook one object at a time.
        if not why and context.admitted:
            why = doubt.doubt_about_the_release(finding, obj, found.fits, inventory)
        why = why or ("the object had this fault before the update" if is_old else "")
    return _judged(rule, finding, "deny" if refuses and not why else "warn", why)


def _judged(rule: Rule[Any], finding: Finding, verdict: Verdict, why: str) -> Judged:
    # These quote the object and the cluster, and are shown in terminals, headers and logs.
    texts = (finding.field, finding.message, finding.fix, why)
    return Judged(rule.id, verdict, *[printable(text, _LONGEST_TEXT) for text in texts])


def _same_cause(wider: _Found, other: _Found) -> bool:
    about = other.finding.about
    is_comparable = wider.rule is not other.rule and wider.pod_set == other.pod_set
    return is_comparable and bool(about) and set(about) <= set(wider.finding.about)


def _explains(first: _Found, first_judged: Judged, second: _Found, second_judged: Judged) -> bool:
    """A later finding with the same cause is dropped, unless it alone is a proof."""
    is_weaker = first_judged.verdict == "warn" and second_judged.verdict == "deny"
    return _same_cause(first, second) and not is_weaker


def _outweighs(second: _Found, second_judged: Judged, first: _Found, first_judged: Judged) -> bool:
    is_stronger = second_judged.verdict == "deny" and first_judged.verdict == "warn"
    return is_stronger and _same_cause(first, second)


def _invalid(obj: Workload | Quota, inventory: Inventory, context: Context) -> tuple[Judged, ...]:
    """What the API server will refuse. No mode, exemption or doubt of ours changes that."""
    if isinstance(obj, Quota) or (context.admitted and obj.kind.is_built_in):
        return ()
    why = "" if obj.kind.is_built_in else "its controller or a webhook may mend the pods"
    judged = []
    for rule in API_RULES:
        setting = inventory.config.rules.get(rule.id, rule.at_most)
        if setting == "off":
            continue
        verdict: Verdict = "deny" if setting == "deny" and not why else "warn"
        for pod_set in obj.pod_sets:
            demand = as_scheduled(obj, pod_set.demand, inventory, context)
            findings = islice(rule.check(demand, inventory), MOST_FINDINGS)
            judged += [_judged(rule, as_written(each, obj), verdict, why) for each in findings]
    return tuple(judged[:MOST_FINDINGS])
