"""What is asked of the judge, and what it answers."""

from msgspec import Struct

from webhook.config import Mode
from webhook.model.workload import Subject
from webhook.rules.rule import Verdict


class Context(Struct, frozen=True):
    namespace: str = "default"  # where the object names none
    user: str = ""
    # The API server has defaulted, mutated and validated the object. False for a manifest.
    admitted: bool = False
    # Why the inventory can't be trusted at the moment, if it can't.
    stale: str = ""
    # Outranks the configuration and the namespace's label.
    mode: Mode | None = None
    # The pod exists and nothing holds it, so it has all the tolerations that it will get.
    is_released: bool = False


class Judged(Struct, frozen=True, omit_defaults=True):
    """A finding with its verdict."""

    rule: str
    verdict: Verdict
    field: str
    message: str
    fix: str
    doubt: str = ""  # why it only warns


class Decision(Struct, frozen=True):
    subject: Subject
    mode: Mode
    findings: tuple[Judged, ...] = ()
    skipped: str = ""  # why the rules were not run

    @property
    def verdict(self) -> Verdict:
        """What enforcing would do, whatever the mode."""
        for finding in self.findings:
            if finding.verdict == "deny":
                return "deny"
        return "warn" if self.findings else "allow"

    @property
    def allowed(self) -> bool:
        return self.mode != "enforce" or self.verdict != "deny"
