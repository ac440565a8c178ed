"""A queue that admits nothing at present: missing, stopped, closed to the namespace, or at zero.

Any of these may be mended a moment later, and the workload then starts by itself.
"""

from collections.abc import Iterator

from webhook.fit.queues import TooLarge
from webhook.model.queues import Queueing, Trouble
from webhook.rules.queue_advice import better_queue, obstacles
from webhook.rules.rule import Basis, Finding, Placed, Rule


def check(placed: Placed) -> Iterator[Finding]:
    for queueing in placed.queueings:
        if trouble := queueing.queue.trouble or _without_quota(placed, queueing):
            fix = trouble.fix
            if other := better_queue(placed, queueing):
                use = f"use the queue {other.name}"
                fix = f"{use}, or {fix}" if trouble.is_missing else f"{fix}, or {use}"
            yield Finding(
                field=queueing.field,
                message=f"it will wait: {trouble.message}",
                fix=fix,
                rests_on_nodes=False,
                doubt=queueing.doubt,
                identity=queueing.queue.name,
                limits=queueing.queue.limits,
            )


def _without_quota(placed: Placed, queueing: Queueing) -> Trouble | None:
    flavors = (flavor for group in queueing.queue.groups for flavor in group.flavors)
    if all(each.most for flavor in flavors for each in flavor.allowances.values()):
        return None
    for found in obstacles(placed, queueing, queueing.queue):
        if isinstance(found, TooLarge) and found.is_zero:
            cause = f", set by {found.allowance.set_by}" if found.allowance.set_by else ""
            message = f"{queueing.queue.title} has a quota of 0 {found.resource}{cause}"
            return Trouble(message, "have that quota raised")
    return None


RULE = Rule("queue-unavailable", "warn", check, rests_on=Basis.OBJECT, holds_back=True)
