"""When a finding is no proof, and when it is no finding. The one place that weighs doubt."""

from typing import Any

from webhook.config import matches
from webhook.fit.fit import Fit
from webhook.fit.ranking import reserved
from webhook.inventory.view import Inventory
from webhook.judge.machines import doubt_about_machines, is_bounded
from webhook.model.kinds import LOCAL_MANAGERS
from webhook.model.nodes import Trait
from webhook.model.quantity import is_extended
from webhook.model.releases import releases_of
from webhook.model.vendors import is_adapter
from webhook.model.workload import PodSet, Quota, Workload
from webhook.platforms import KNOWN_SCHEDULERS, PLATFORMS, Platform, implementing
from webhook.rules.rule import Basis, Finding, Rule

_REMOTE_MANAGERS = {platform.remote_manager for platform in PLATFORMS}
_DOUBTING = implementing(Platform.doubt_about_workload)


def only_misspellings_matter(workload: Workload, inventory: Inventory) -> bool:
    """The pods run on nodes that we don't see, or may rightly run nowhere."""
    return bool(
        workload.is_node_agent
        or workload.brings_nodes
        or workload.managed_by in _REMOTE_MANAGERS
        or inventory.hidden_by
    )


def is_moot(rule: Rule[Any], finding: Finding, fits: list[Fit]) -> bool:
    """Whether "fits no node" says nothing about the pod."""
    if not finding.rests_on_nodes or rule.is_about_empty_cluster:
        return False
    if rule.rests_on is Basis.SIZES and fits and all(f.holding and f.can_have_more for f in fits):
        return True
    return any(fit.lacks_any_accelerator or _is_ordinary_work(fit) for fit in fits)


def _is_ordinary_work(fit: Fit) -> bool:
    """A pod that wants only a network adapter needs no pool to show accelerators."""
    if fit.accelerators:
        return False
    names = [name for name in fit.demand.resources if is_extended(name)]
    if not names or not all(map(is_adapter, names)) or fit.demand.claims:
        return False
    is_kept_off = fit.is_possible and not fit.holding & ~reserved(fit)
    return bool(fit.speculative or (fit.inventory.is_open and is_kept_off))


def doubt_about(
    rule: Rule[Any],
    finding: Finding,
    obj: Workload | Quota,
    fits: dict[str, Fit],
    inventory: Inventory,
) -> str:
    """Why this finding must not refuse the object, or nothing if it is a proof."""
    owner = obj.subject.owner
    if isinstance(obj, Quota):
        return finding.doubt or (f"{owner} manages this quota" if owner else "")
    concerned = [pod_set for pod_set in obj.pod_sets if pod_set.name in fits]
    tried = [*fits.values(), *finding.tried]
    is_vouched = finding.doubts_a_setting and inventory.config.rules.get(rule.id) == "deny"
    return (
        ("" if is_vouched else finding.doubt)
        or _about_the_workload(obj, inventory)
        or _about_the_pod_sets(concerned)
        or next(filter(None, [_about_the_pods(rule, fit) for fit in fits.values()]), "")
        or (_about_the_nodes(rule, tried, inventory) if finding.rests_on_nodes else "")
    )


def doubt_about_the_release(
    finding: Finding, obj: Workload | Quota, fits: dict[str, Fit], inventory: Inventory
) -> str:
    """One commit may be raising both the workload and what rules it out."""
    limits = list(finding.limits)
    if finding.rests_on_nodes:
        limits += (limit for fit in fits.values() for limit in fit.demand.limits)
    if not (limits or inventory.pools_by_release):
        return ""
    for release in releases_of(obj.subject.labels, obj.subject.annotations):
        names = [limit.name for limit in limits if release in limit.releases]
        if finding.rests_on_nodes and release in inventory.pools_by_release:
            names.append(f"the pool {inventory.pools_by_release[release]}")
        if names:
            return f"{names[0]} also belongs to {release}, which may be about to change it"
    return ""


def _about_the_workload(workload: Workload, inventory: Inventory) -> str:
    owner = workload.subject.owner
    if workload.is_node_agent:
        return "a DaemonSet's and a node's own pods are never refused"
    if owner and (owner.group, owner.kind) in inventory.config.admitted_owners:
        return f"its owner, {owner}, was admitted"
    if workload.managed_by in _REMOTE_MANAGERS:
        return ""
    if workload.managed_by not in LOCAL_MANAGERS:
        return f"{workload.managed_by} manages it, and may run it elsewhere"
    for platform in _DOUBTING:
        if doubt := platform.doubt_about_workload(workload, inventory):
            return doubt
    if workload.suspended and not any(p.queues(workload, inventory) for p in PLATFORMS):
        return "it is suspended, and may be changed before it runs"
    return ""


def _about_the_pod_sets(pod_sets: list[PodSet]) -> str:
    for pod_set in pod_sets:
        if pod_set.doubt:
            return pod_set.doubt
    for pod_set in pod_sets:
        if not pod_set.count:
            return "it has no replicas at present"
    return ""


def _about_the_pods(rule: Rule[Any], fit: Fit) -> str:
    demand, platform = fit.demand, rule.platform
    name = demand.scheduler
    if name not in KNOWN_SCHEDULERS and not matches(name, fit.inventory.config.schedulers):
        advice = "if it doesn't, list it in schedulers"
        return f"the scheduler {name} may place pods by rules of its own; {advice}"
    if platform and not fit.inventory.has(platform.trait):
        name = platform.name
        return f"only {name} enforces this, and this cluster shows no sign of {name}"
    if platform and platform.is_waived(demand):
        return f"an annotation waives {platform.name}'s own check"
    return ""


def _about_the_nodes(rule: Rule[Any], fits: list[Fit], inventory: Inventory) -> str:
    if inventory.blind_spot:
        return inventory.blind_spot
    if inventory.is_open and not (fits and all(map(is_bounded, fits))):
        settings = ", or ".join(filter(None, (rule.proven_by, "pools with inventory: complete")))
        return (
            f"the inventory is open ({inventory.evidence[0]}), so such a node may appear;"
            f" to refuse, configure {settings}"
        )
    for fit in fits:
        if fit.speculative:
            pool = next(inventory.index.nodes(fit.speculative))
            is_vague = Trait.SPECULATIVE in pool.traits
            how = "; to refuse, state its size in pools" if is_vague else ""
            return f"the pool {pool.name} may bring such a node{how}"
        if doubt := doubt_about_machines(fit):
            return doubt
    return ""
