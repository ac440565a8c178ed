"""One JSON line for each decision. It never holds env, args or the object."""

from datetime import UTC, datetime

import msgspec

from webhook.judge.decision import Decision
from webhook.model.logged import Logged, LoggedFinding
from webhook.model.owners import top_owner
from webhook.model.text import printable
from webhook.server.reviews.review import Request

_NAME_LENGTH = 320
_ONLY_IF_SET = ("skipped", "error", "fixes", "topOwner")


def log_line(
    request: Request,
    decision: Decision,
    age: float,
    seconds: float,
    fixes: tuple[str, ...] = (),
    error: str = "",
) -> bytes:
    subject = decision.subject
    findings = [
        LoggedFinding(f.rule, f.verdict, f.message, f.fix, f.field, f.doubt)
        for f in decision.findings
    ]
    line = msgspec.to_builtins(
        Logged(
            time=datetime.now(UTC),
            uid=printable(request.uid),
            user=printable(request.user_info.username, _NAME_LENGTH),
            operation=printable(request.operation, _NAME_LENGTH),
            kind=printable(subject.kind, _NAME_LENGTH),
            namespace=printable(subject.namespace, _NAME_LENGTH),
            name=printable(subject.name, _NAME_LENGTH),
            owner=printable(str(subject.owner), _NAME_LENGTH) if subject.owner else None,
            dry_run=bool(request.dry_run),
            mode=decision.mode,
            verdict=decision.verdict,
            allowed=decision.allowed,
            findings=tuple(findings),
            inventory_age_seconds=round(age, 1),
            duration_ms=round(seconds * 1000, 3),
            skipped=printable(decision.skipped),
            fixes=fixes,
            error=printable(error),
            top_owner=printable(str(top_owner(subject) or ""), _NAME_LENGTH),
        )
    )
    for key in _ONLY_IF_SET:
        if not line[key]:
            del line[key]
    return msgspec.json.encode(line)
