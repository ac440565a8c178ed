"""The platforms' pools and the declared ones, bounded by the configuration."""

from msgspec.structs import replace

from webhook import config as settings
from webhook.config import Config
from webhook.inventory.index import class_of
from webhook.model import vendors
from webhook.model.nodes import ADAPTERS, DRA_DEVICES, NATIVE, WELL_KNOWN, Node, Trait
from webhook.model.pools import Pool
from webhook.model.quantity import amounts, is_extended
from webhook.platforms import PLATFORMS
from webhook.state import ClusterState


def all_pools(state: ClusterState, config: Config) -> list[Pool]:
    return configured([pool for each in PLATFORMS for pool in each.pools(state)], config)


def configured(discovered: list[Pool], config: Config) -> list[Pool]:
    declared = {pool.name: pool for pool in config.pools}
    pools = [pool.reshaped(lambda shape: _within_ceilings(shape, config)) for pool in discovered]
    names = {pool.name for pool in pools}
    for name in declared:
        if name not in names:
            pools.append(Pool(name, (Node(name, unsized=frozenset((NATIVE,))),)))
    pools = [_as_declared(p, declared[p.name]) if p.name in declared else p for p in pools]
    return [p.reshaped(lambda shape: _finished(shape, config)) for p in pools if p.max_nodes != 0]


def with_platforms(node: Node) -> Node:
    for platform in PLATFORMS:
        node = platform.finish_node(node)
    return node


def sized_by_ceilings(node: Node, config: Config) -> Node:
    """`maxPerNode` stands in for the sizes that are unknown."""
    bounds = {
        name: ceiling
        for name, ceiling in config.ceilings.items()
        if name not in node.sizes and not node.unsized.isdisjoint((name, class_of(name)))
    }
    return replace(node, sizes=node.sizes | bounds) if bounds else node


def _within_ceilings(node: Node, config: Config) -> Node:
    """A limit on a whole pool is only a loose bound on one node, which `maxPerNode` tightens."""
    return replace(
        node, sizes={n: min(s, config.ceilings.get(n, s)) for n, s in node.sizes.items()}
    )


def _as_declared(pool: Pool, declared: settings.Pool) -> Pool:
    pool = pool.reshaped(lambda shape: _bounded(shape, declared))
    return pool if declared.max_nodes is None else replace(pool, max_nodes=declared.max_nodes)


def _bounded(node: Node, pool: settings.Pool) -> Node:
    stated = amounts(pool.allocatable)
    if any(map(is_extended, stated)):
        node = replace(
            node,
            sizes={name: size for name, size in node.sizes.items() if not is_extended(name)},
            unsized=node.unsized & {NATIVE, ADAPTERS, *vendors.AWS_ADAPTERS},
            traits=node.traits - {Trait.SPECULATIVE},
        )
    return replace(
        node,
        labels=node.labels | pool.labels,
        choices={key: among for key, among in node.choices.items() if key not in pool.labels},
        taints=(*node.taints, *(each.taint for each in pool.taints if each.taint.blocks)),
        sizes=node.sizes | stated,
        unlabelled=frozenset((WELL_KNOWN,)),
    )


def _finished(node: Node, config: Config) -> Node:
    brought = [*node.unsized, *(name for name, size in node.sizes.items() if size)]
    traits = node.traits | {Trait.POOL}
    if any(map(config.is_accelerator, brought)):
        traits |= {Trait.ACCELERATOR}
    # A pool at zero publishes no slices, so it may bring any number of DRA devices.
    node = replace(node, traits=traits, unsized=node.unsized | {DRA_DEVICES})
    return with_platforms(sized_by_ceilings(node, config))
