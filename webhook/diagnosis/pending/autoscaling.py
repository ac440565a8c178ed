"""Is a node on its way? What the autoscaler's events and status say."""

import re

from msgspec import Struct

from webhook.decode import sources
from webhook.decode.autoscaler import STATUS_NAME, STATUS_NAMESPACE
from webhook.diagnosis.pending.case import Case, kubectl
from webhook.diagnosis.survey import Survey
from webhook.model.activity import Event
from webhook.model.records import NodeGroup
from webhook.model.text import duration
from webhook.model.vendors import GKE_POOL

_MOST_GROUPS = 4


class Outlook(Struct, frozen=True):
    summary: str
    fix: str


_STATUS = kubectl("describe", "configmap", STATUS_NAME, namespace=STATUS_NAMESPACE)
UNDER_WAY = Outlook(
    "a scale-up is under way", "wait for the node: `kubectl get nodes --watch` shows it arrive"
)
_QUOTA = Outlook(
    "the scale-up failed on the cloud's quota",
    "raise the cloud project's quota for this accelerator in this region",
)
_STOCK_OUT = Outlook(
    "the cloud is out of stock",
    "add a pool in another zone, use a reservation, or select another model",
)
_LIMITS = Outlook(
    "the autoscaler's resource limits allow no such node",
    "raise the auto-provisioning limits (with Karpenter, the NodePool's spec.limits)",
)
_AT_MAXIMUM = Outlook("the node group is at its maximum", "raise the node group's maximum size")
_BACKOFF = Outlook(
    "the autoscaler is in backoff after a failed scale-up",
    f"it tries again within 30 minutes; for the cause, run {_STATUS}",
)
# The first that matches a message is its meaning.
_MEANINGS = (
    (r"max cluster .*limit|cluster-wide|exceed limits|max total nodes|resource limits", _LIMITS),
    (r"quota|LimitExceeded", _QUOTA),
    (
        r"out of resources|POOL_EXHAUSTED|stock.?out|Insufficient\w*Capacity|AllocationFailed",
        _STOCK_OUT,
    ),
    (r"backoff", _BACKOFF),
    (r"max node group size", _AT_MAXIMUM),
)


class Prospect(Struct, frozen=True):
    # None unless the autoscaler has spoken of this pod, or of a group that would take it.
    outlook: Outlook | None
    evidence: tuple[str, ...]
    # The state of a group that may have nothing to do with the pod.
    elsewhere: Outlook | None = None


def prospect(case: Case) -> Prospect:
    survey = case.survey
    events = [e for p in case.pods for e in survey.events("Pod", p.namespace, p.name, p.created)]
    events.sort(key=lambda event: (event.time, event.reason != "TriggeredScaleUp"))
    latest = list({event.reason: event for event in events}.values())
    outlook = _of_event(events[-1]) if events else None
    if outlook is _BACKOFF:  # An earlier event may have the cause.
        causes = [_of_event(event) for event in latest]
        outlook = next((each for each in causes if each in (_QUOTA, _STOCK_OUT)), outlook)
    evidence = [_quoted(event, survey) for event in latest]

    own, others = _groups(case, latest)
    states = [(g, state) for g in own or others if (state := _of_group(g, survey))][:_MOST_GROUPS]
    evidence += [_described(group, state, is_own=bool(own)) for group, state in states]
    by_status = next((s for _, s in states if s is UNDER_WAY), states[0][1] if states else None)
    # The status is rewritten every few seconds, and an event may be an hour old.
    if own and by_status and not (by_status is _BACKOFF and outlook in (_QUOTA, _STOCK_OUT)):
        outlook = by_status
    return Prospect(outlook, tuple(evidence), None if own else by_status)


def _groups(case: Case, events: list[Event]) -> tuple[list[NodeGroup], list[NodeGroup]]:
    """The node groups that are known to suit the pod, and the others."""
    fit, inventory = case.fit, case.survey.inventory
    pools = [pool.name for pool in inventory.index.nodes(fit.placeable & inventory.pools)]
    pools += fit.demand.values_of(GKE_POOL)
    groups = [
        g for status in inventory.all(sources.AUTOSCALER_STATUS).values() for g in status.groups
    ]
    own = [
        group
        for group in groups
        if any(_mentions(group.name, pool, r"[^\W_]") for pool in pools)
        or any(_mentions(event.message, group.name) for event in events)
    ]
    return own, [group for group in groups if group not in own]


def _mentions(text: str, name: str, part_of_a_name: str = r"[\w-]") -> bool:
    pattern = f"(?<!{part_of_a_name}){re.escape(name)}(?!{part_of_a_name})"
    return bool(name) and name in text and bool(re.search(pattern, text))


def _meaning(message: str) -> Outlook | None:
    return next((o for words, o in _MEANINGS if re.search(words, message, re.IGNORECASE)), None)


def _of_event(event: Event) -> Outlook | None:
    if event.reason in ("TriggeredScaleUp", "Nominated"):
        return UNDER_WAY
    return _meaning(event.message) or (_BACKOFF if event.reason == "FailedScaleUp" else None)


def _of_group(group: NodeGroup, survey: Survey) -> Outlook | None:
    if group.scale_up == "InProgress":
        return UNDER_WAY
    if group.scale_up in ("Backoff", "Unhealthy"):
        cause = f"{group.error_code} {group.error_message}".strip()
        if not cause:  # Before 1.30 the status has no error, and only its events do.
            events = survey.events("ConfigMap", STATUS_NAMESPACE, STATUS_NAME, None)
            cause = next((e.message for e in events[::-1] if _mentions(e.message, group.name)), "")
        return _meaning(cause) or _BACKOFF
    return _AT_MAXIMUM if group.max_size is not None and group.target >= group.max_size else None


def _quoted(event: Event, survey: Survey) -> str:
    return f"{event.reason}, {duration(survey.age(event.time) or 0)} ago: {event.message}"


def _described(group: NodeGroup, state: Outlook, *, is_own: bool) -> str:
    size = f"{group.target}" + ("" if group.max_size is None else f" of at most {group.max_size}")
    error = ": ".join(filter(None, (group.error_code, group.error_message)))
    which = "" if is_own else ", which may not suit the pod"
    return f"node group {group.name} (size {size}){which}: {state.summary}" + (
        f" ({error})" if error else ""
    )
