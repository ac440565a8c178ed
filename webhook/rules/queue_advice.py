"""What the rules about queues share: flavors put through the fit, and better queues."""

from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from webhook.fit.fit import Fit
from webhook.fit.queues import HasNodes, Obstacle, TooLarge, obstacle
from webhook.model.queues import Ask, Flavor, Queue, Queueing
from webhook.model.selectors import Requirement
from webhook.model.spelling import by_likeness
from webhook.resolve.labels import with_awaited_labels
from webhook.rules.rule import Placed

_MOST_TRIED = 16


def with_flavor(placed: Placed, fit: Fit, flavor: Flavor) -> Fit:
    """The fit of the pods once the queue has given them this flavor."""
    demand = fit.demand
    added = [Requirement(key, "In", (value,)) for key, value in flavor.labels.items()]
    demand = replace(demand, selector=(*demand.selector, *added))
    demand = with_awaited_labels(placed.workload, demand, fit.inventory)
    return Fit(demand, fit.inventory, fit.namespace)


def on_nodes(placed: Placed) -> HasNodes:
    def has_nodes(ask: Ask, flavor: Flavor) -> bool:
        fit = placed.fits.get(ask.pod_set)
        # A pod that fits nowhere by itself is for the other rules.
        if not flavor.labels or fit is None or not fit.is_possible:
            return True
        flavored = with_flavor(placed, fit, flavor)
        return flavored.is_possible or bool(flavored.speculative)

    return has_nodes


def obstacles(placed: Placed, queueing: Queueing, queue: Queue) -> Iterator[Obstacle]:
    if queue.caps:
        for unit in queueing.units:
            if found := obstacle(queue, unit, on_nodes(placed)):
                yield found


def is_unfunded(found: Obstacle) -> bool:
    """Whether the queue has no quota at all of something, which is often yet to be set."""
    return isinstance(found, TooLarge) and found.is_zero


def better_queue(placed: Placed, queueing: Queueing) -> Queue | None:
    """A queue that the namespace can use and that could admit the workload, by likeness of name."""
    others = (name for name in queueing.names if name != queueing.queue.name)
    for name in islice(by_likeness(queueing.queue.name, others), _MOST_TRIED):
        queue = queueing.look_up(name)
        if queue and not queue.trouble and not any(obstacles(placed, queueing, queue)):
            return queue
    return None


def judged_sets(placed: Placed, asks: tuple[Ask, ...]) -> tuple[str, ...]:
    return tuple(ask.pod_set for ask in asks if ask.pod_set in placed.fits)
