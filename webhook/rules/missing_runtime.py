"""A runtime that an accelerator workload names, and that doesn't exist. It may be created next."""

from collections.abc import Iterator

from webhook.model.lookup import Absent
from webhook.model.text import series
from webhook.rules.rule import Basis, Finding, Placed, Rule


def check(placed: Placed) -> Iterator[Finding]:
    for reference in placed.workload.runtimes:
        if isinstance(reference.found, Absent):
            yield Finding(
                field=reference.field,
                message=f"there is no {series(reference.kinds, 'or')} named {reference.name},"
                " and no pod is made without it",
                fix="create it, or name one that exists",
                rests_on_nodes=False,
                identity=reference.name,
            )


RULE = Rule("missing-reference", "warn", check, rests_on=Basis.OBJECT)
