"""Where one pod fits. The webhook, `check` and `report` all ask here, so they can't disagree.

The demand comes resolved: the fit compares it with the index, and looks nothing up.
"""

from webhook.fit.claims import fit_claims
from webhook.fit.filters import all_of, selected_by, untolerated
from webhook.fit.reasons import NotAdvertising, Step, Unavailable, Unhealthy
from webhook.inventory.bitsets import EVERY, Nodes
from webhook.inventory.names import meant_by
from webhook.inventory.view import Inventory
from webhook.model.demand import Demand
from webhook.model.nodes import DRA_DEVICES, Trait
from webhook.model.quantity import is_extended, is_native
from webhook.model.selectors import HOSTNAME, NODE_NAME, Requirement
from webhook.model.taints import NodeState


class Fit:
    def __init__(self, demand: Demand, inventory: Inventory, namespace: str = "default") -> None:
        self.demand = demand
        self.inventory = inventory
        self.namespace = namespace
        index = inventory.index
        eligible = self._eligible()
        self.candidates: Nodes = eligible & inventory.known

        # What is compared with nodes' sizes, and the names that nothing offers, each with the
        # name that it is a sure misspelling of.
        self.needs: dict[str, int] = {}
        self.unknown: dict[str, str | None] = {}
        self._sort_resources()
        # The accelerator names that the pod asks for, or means to.
        self.accelerators = [
            name
            for name in demand.resources
            if is_extended(name) and inventory.config.is_accelerator(self.unknown.get(name) or name)
        ]

        # The filters, in the order of `Step`.
        self.matching: Nodes = selected_by(demand, index.matching) & self.candidates
        self.sized: Nodes = index.holding(self.needs, self.candidates)
        self.holding: Nodes = self.matching & self.sized
        self.claimed = fit_claims(demand, inventory, self.holding)
        self.reaching: Nodes = self.claimed.nodes
        lasting = inventory.lasting_taints
        self.repelling = [] if demand.gains_tolerations else untolerated(demand, lasting)
        # Nodes that could take the pod if they were healthy and empty.
        self.placeable: Nodes = self.tolerated(self.holding & self.reaching)
        # Pools that might, though they don't show it.
        self.speculative = self._speculative(eligible & index.trait(Trait.POOL) & ~self.holding)

    @property
    def stopped_at(self) -> Step | None:
        """The filter at which the nodes run out, if they do."""
        if self.placeable:
            return None
        return next((step for step, left in self._steps() if not left), None)

    def rejections(self, among: Nodes) -> dict[Step, Nodes]:
        """Those of these nodes that can never take the pod, by the first filter that they fail."""
        found = {}
        for step, left in self._steps():
            if among & ~left:
                found[step] = among & ~left
                among &= left
        return found

    @property
    def selected(self) -> Nodes:
        """What the nodeSelector matches, without the affinity."""
        return all_of(self.demand.selector, self.inventory.index.matching)

    @property
    def is_possible(self) -> bool:
        """Whether some node could hold the pod, taints aside."""
        return bool(self.holding & self.reaching) and not self.unknown

    @property
    def lacks_any_accelerator(self) -> bool:
        """L1: the pod wants an accelerator of a cluster that has none."""
        inventory = self.inventory
        if inventory.has_accelerators or (self.is_possible and not self.demand.claims):
            return False
        is_label = inventory.config.is_accelerator_label
        return bool(
            self.demand.claims
            or any(not inventory.serves(name) for name in self.accelerators)
            or any(is_label(r.key) and r.needs_label for r in self.demand.requirements)
        )

    def tolerated(self, among: Nodes) -> Nodes:
        for _, nodes in self.repelling:
            among &= ~nodes
        return among

    def unavailable(self) -> dict[Unavailable, Nodes]:
        """What keeps placeable nodes from taking the pod now. A node counts once."""
        tally: dict[Unavailable, Nodes] = {}
        left = self.placeable & ~self.inventory.pools
        for reason, nodes in self._troubles():
            if nodes := nodes & left:
                tally[reason] = tally.get(reason, 0) | nodes
                left &= ~nodes
        return tally

    def usable(self) -> Nodes:
        """Placeable nodes that are healthy now, and pools."""
        sick = 0
        for _, nodes in self._troubles():
            sick |= nodes
        return self.placeable & (self.inventory.pools | ~sick)

    def _steps(self) -> tuple[tuple[Step, Nodes], ...]:
        return (
            (Step.SELECTION, self.matching),
            (Step.SIZE, self.holding),
            (Step.CLAIMS, self.holding & self.reaching),
            (Step.TAINTS, self.placeable),
        )

    def _eligible(self) -> Nodes:
        demand, eligible = self.demand, self.inventory.index.every
        for label, pools in self.inventory.on_request.items():
            if not (demand.gains_labels or demand.requirement_on(label)):
                eligible &= ~pools
        return eligible

    def _sort_resources(self) -> None:
        inventory = self.inventory
        for name, amount in self.demand.resources.items():
            if not is_extended(name):
                if is_native(name):
                    self.needs[name] = amount
            elif inventory.serves(name):
                continue
            elif inventory.index.at_least(name, 1) & self.candidates:
                self.needs[name] = amount
            else:
                meant = self.unknown[name] = meant_by(name, inventory)
                # Judging the name that was meant lets its other faults come at once. A kubelet
                # ignores a name that it doesn't know, so with nodeName there are none.
                if (
                    meant
                    and not (self.demand.node_name or inventory.serves(meant))
                    and inventory.config.is_accelerator(meant)
                    and inventory.offering(meant) & self.candidates
                ):
                    self.needs.setdefault(meant, amount)

    def _speculative(self, pools: Nodes) -> Nodes:
        if not pools:
            return 0
        demand, index = self.demand, self.inventory.index
        asked = self.needs | {name: demand.resources[name] for name in self.unknown}
        found = index.holding(asked, pools & selected_by(demand, self._may_match))
        # An autoscaler copies a pool's live nodes, with all that the pool doesn't state.
        for shapes, members in self.inventory.pool_members:
            if members & self.holding and not self.unknown:
                found |= shapes & pools
        return found

    def _may_match(self, requirement: Requirement) -> Nodes:
        # Nobody knows what a pool will call its next node.
        is_name = requirement.key in (NODE_NAME, HOSTNAME)
        return EVERY if is_name else self.inventory.index.matching(requirement)

    def _troubles(self) -> list[tuple[Unavailable, Nodes]]:
        demand, index = self.demand, self.inventory.index
        found: list[tuple[Unavailable, Nodes]] = [
            (NodeState.DELETED, index.trait(Trait.DEPARTED)),
            # A toleration gets a pod bound to a dead node, not running on it.
            (NodeState.NOT_READY, index.trait(Trait.NOT_READY)),
        ]
        for taint, nodes in untolerated(demand, self.inventory.passing_taints):
            if state := taint.passing_state:
                found.append((state, nodes))
        for name, amount in (self.needs | {DRA_DEVICES: self.claimed.local_devices}).items():
            if amount and not is_native(name):
                found.append((NotAdvertising(name), ~index.advertising(name, 1)))
                found.append((Unhealthy(name), ~index.advertising(name, amount)))
        if index.has_unlabelled and (demand.selector or demand.terms):
            found.append((NodeState.UNLABELLED, ~selected_by(demand, index.stating)))
        return found
