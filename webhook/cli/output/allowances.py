"""A namespace's queues and quotas, as blocks of the inventory's text."""

from collections.abc import Callable, Iterator

from webhook.cli.output.layout import bold, wrapped
from webhook.diagnosis.offers.allowances import Allowances
from webhook.model.text import series

Field = Callable[[str, str], list[str]]


def allowance_blocks(found: Allowances | None, field: Field) -> Iterator[list[str]]:
    if found is None:
        return
    if not (found.queues or found.quotas or found.limit_ranges):
        yield wrapped(f"No queue, ResourceQuota or LimitRange was seen for {found.name}.")
    for queue in found.queues:
        lines = bold(wrapped(f"{queue.platform} queue {queue.name}"))
        for flavor in queue.flavors:
            labels = series([f"{key}={value}" for key, value in flavor.node_labels.items()])
            where = f" in the flavor {flavor.name}" if flavor.name else ""
            lines += field("at most", _amounts(flavor.most) + where + (labels and f" ({labels})"))
        if not (queue.flavors or queue.unavailable):
            lines += field("at most", "no limit")
        yield lines + field("unavailable", queue.unavailable)
    for quota in found.quotas:
        lines = bold(wrapped(f"ResourceQuota {quota.name}")) + field("hard", _amounts(quota.hard))
        yield lines + field("only for", series(quota.scopes))
    for bounds in found.limit_ranges:
        lines = bold(wrapped(f"LimitRange {bounds.name}, for each {bounds.type.lower()}"))
        yield (
            lines + field("max", _amounts(bounds.max)) + field("default", _amounts(bounds.default))
        )


def _amounts(amounts: dict[str, str]) -> str:
    return series([f"{amount} {name}" for name, amount in amounts.items()], limit=12)
