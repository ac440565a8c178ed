"""How much the empty cluster holds. Every figure is an upper bound, so a shortfall is a proof."""

from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from math import inf
from operator import or_

from msgspec import Struct

from webhook.inventory import bitsets
from webhook.inventory.bitsets import Nodes
from webhook.inventory.index import Index
from webhook.model.node import Trait
from webhook.model.quantity import PODS

_MOST_GROUPS = 16


class Batch(Struct, frozen=True):
    """Alike pods, of which between `least` and `most` take part."""

    name: str
    needs: dict[str, int]
    nodes: Nodes
    least: int
    most: int


class Shortfall(Struct, frozen=True):
    batches: tuple[Batch, ...]
    pods: int  # of these batches, that must run together
    resource: str  # PODS where packing runs out, not a sum
    needed: int
    held: int


def copies(index: Index, needs: Mapping[str, int], among: Nodes, enough: float = inf) -> float:
    """How many such pods these nodes hold at once. Counting stops at `enough`."""
    needs = {**needs, PODS: 1}
    among = index.holding(needs, among)
    count: float = 0
    for bit, pool in index.each(among & index.trait(Trait.POOL)):
        each = min((pool.sizes[r] // n for r, n in needs.items() if r in pool.sizes), default=inf)
        # maxNodes includes the pool's live nodes, unless they are larger than it says.
        members = index.members(pool) & among
        if each < inf:
            members &= ~index.holding({r: n * (int(each) + 1) for r, n in needs.items()})
        nodes = inf if pool.max_nodes is None else max(pool.max_nodes, members.bit_count())
        by_limit = min(
            (pool.totals[r] // n for r, n in needs.items() if r in pool.totals), default=inf
        )
        # Karpenter's limits stop new nodes, and leave those that exist already.
        count += min(each * nodes, by_limit)
        among &= ~(bit | (members if each * nodes <= by_limit else 0))

    depth = 0
    while among and count < enough:
        if count + among.bit_count() >= enough:
            return enough
        fewest = _fewest(index, needs, among)
        if fewest == inf:
            return inf
        count += (fewest - depth) * among.bit_count()
        depth = int(fewest)
        among = index.holding({r: n * (depth + 1) for r, n in needs.items()}, among)
    return count


def supply(index: Index, resource: str, among: Nodes) -> float:
    """The sum of a resource over these nodes, with pools at their largest."""
    pools = among & index.trait(Trait.POOL)
    if index.unsized(resource) & (among ^ pools):
        return inf
    amount: float = bitsets.total(index.sizes.get(resource, ()), among ^ pools)
    for pool in index.nodes(pools & index.at_least(resource, 1)):
        nodes = inf if pool.max_nodes is None else pool.max_nodes
        amount += min(pool.sizes.get(resource, inf) * nodes, pool.totals.get(resource, inf))
    return amount


def shortfall(index: Index, batches: list[Batch], size: int) -> Shortfall | None:
    """A proof that no `size` of these pods, with each batch's least, can run together."""
    everyone = sum(batch.most for batch in batches)
    for group in _groups(batches):
        outside = everyone - sum(batch.most for batch in group)
        pods = max(sum(batch.least for batch in group), size - outside)
        if pods <= 0:
            continue
        nodes = reduce(or_, (batch.nodes for batch in group))
        # No pod of the group is smaller than this one.
        smallest = {r: min(b.needs.get(r, 0) for b in group) for r in group[0].needs}
        held = copies(index, {r: n for r, n in smallest.items() if n}, nodes, pods)
        if len(group) > 1:
            held = min(
                held, sum(min(b.most, copies(index, b.needs, b.nodes, b.most)) for b in group)
            )
        if held < pods:
            return Shortfall(group, pods, PODS, pods, int(held))
        for resource in dict.fromkeys(r for batch in group for r in batch.needs if len(group) > 1):
            needed, held = _cheapest(group, pods, resource), supply(index, resource, nodes)
            if held < needed:
                return Shortfall(group, pods, resource, needed, int(held))
    return None


def _groups(batches: list[Batch]) -> Iterator[tuple[Batch, ...]]:
    """All the batches; then each with those at least as large; then each alone."""

    def covers(large: Batch, small: Batch) -> bool:
        return all(large.needs.get(r, 0) >= n for r, n in small.needs.items() if "/" in r)

    if len(batches) == 1:
        return iter([tuple(batches)])
    few = batches[:_MOST_GROUPS]
    groups = [batches, *([b for b in batches if covers(b, small)] for small in few), *zip(few)]
    distinct = {tuple(b.name for b in group): tuple(group) for group in groups if group}
    return iter(distinct.values())


def _cheapest(group: Iterable[Batch], pods: int, resource: str) -> int:
    """The least of a resource that this many pods of the group can take."""
    ordered = sorted(group, key=lambda batch: batch.needs.get(resource, 0))
    optional = pods - sum(batch.least for batch in ordered)
    amount = 0
    for batch in ordered:
        extra = min(optional, batch.most - batch.least)
        optional -= extra
        amount += (batch.least + extra) * batch.needs.get(resource, 0)
    return amount


def _fewest(index: Index, needs: Mapping[str, int], among: Nodes) -> float:
    """How many such pods the tightest of these nodes holds, by its known sizes."""
    fewest = inf
    for resource, need in needs.items():
        # Devices come first and are usually what runs out, which spares the search in memory.
        enough = index.at_least(resource, need * int(fewest)) if fewest < inf else 0
        if tighter := among ^ (among & (enough | index.unsized(resource))):
            fewest = bitsets.smallest(index.sizes[resource], tighter) // need
    return fewest
