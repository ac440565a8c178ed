"""Released classes and functions whose shape has changed, in terms of today's."""

from datetime import datetime

from msgspec import Struct

from webhook.judge.decision import Judged


class Entry(Struct, rename="camel", omit_defaults=True):
    time: datetime
    uid: str
    user: str
    operation: str
    kind: str
    namespace: str
    name: str
    owner: str | None  # Kind/name
    dry_run: bool
    mode: str
    verdict: str  # what enforcing would do
    allowed: bool
    findings: tuple[Judged, ...]
    inventory_age_seconds: float
    duration_ms: float
    skipped: str = ""  # why the rules were not run
    fixes: tuple[str, ...] = ()  # what /mutate changed
    error: str = ""  # why the object was admitted unjudged
