"""What DaemonSets leave of each node. It is no proof: their pods can be evicted."""

from collections.abc import Iterable, Mapping
from functools import reduce
from operator import and_, or_

from webhook.inventory.bitsets import EVERY, Nodes
from webhook.inventory.index import Index
from webhook.model.demand import Demand
from webhook.model.quantity import is_native
from webhook.model.selectors import Term

# Nodes that run the same DaemonSets, and what those take on each.
Share = tuple[Nodes, dict[str, int]]

# Past this, nodes are not told apart any further, and so seem to have more left than they do.
_MOST_SHARES = 64


class Daemons:
    def __init__(self, pods: Iterable[Demand]) -> None:
        self._pods = [pod for pod in pods if pod.resources]
        self._known: tuple[Index, list[Share]] | None = None

    def roomy(self, index: Index, needs: Mapping[str, int], among: Nodes) -> Nodes:
        """Those of these nodes that hold the needs beside their DaemonSets' pods."""
        found = 0
        for nodes, taken in self._shares(index):
            if nodes & among:
                both = {name: need + taken.get(name, 0) for name, need in needs.items()}
                found |= index.holding(both, nodes & among)
        return found

    def left(self, index: Index, resource: str, among: Nodes) -> int:
        """As `Index.largest`, less what DaemonSets take: the size that a fix may quote."""
        sizes = [
            index.largest(resource, nodes & among) - taken.get(resource, 0)
            for nodes, taken in self._shares(index)
            if nodes & among
        ]
        return max([0, *sizes])

    def __bool__(self) -> bool:
        return bool(self._pods)

    def _shares(self, index: Index) -> list[Share]:
        known = self._known
        if known is None or known[0] is not index:
            known = self._known = index, _shares(self._pods, index)
        return known[1]


def _shares(pods: list[Demand], index: Index) -> list[Share]:
    shares: list[Share] = [(index.every, {})]
    for pod in pods:
        # Devices are left to the report, which sees who really holds them.
        takes = {name: amount for name, amount in pod.resources.items() if is_native(name)}
        running = index.holding(pod.resources, _targets(pod, index))
        may_split = len(shares) < _MOST_SHARES
        after = []
        for nodes, taken in shares:
            inside, outside = nodes & running, nodes & ~running
            if not inside or (outside and not may_split):
                after.append((nodes, taken))
                continue
            after.append((inside, taken | {n: taken.get(n, 0) + a for n, a in takes.items()}))
            if outside:
                after.append((outside, taken))
        shares = after
    return shares


def _targets(pod: Demand, index: Index) -> Nodes:
    def meeting(term: Term) -> Nodes:
        return reduce(and_, map(index.stating, term), EVERY)

    nodes = meeting(pod.selector)
    if pod.terms:
        nodes &= reduce(or_, map(meeting, filter(None, pod.terms)), 0)
    for taint, tainted in index.taints.items():
        if not taint.passing_state and not pod.tolerates(taint):
            nodes &= ~tainted
    return nodes
