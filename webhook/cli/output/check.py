"""What `check` found, as text, JSON or GitHub workflow annotations."""

import json
from collections import Counter
from collections.abc import Callable

import click
import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from webhook.files.documents import FileError, Lines
from webhook.judge.decision import Decision, Judged
from webhook.model.text import plural, printable, series
from webhook.rules import API_RULES
from webhook.rules.rule import Verdict

_WORDS = {"deny": ("denied", "red"), "warn": ("warning", "yellow")}


class Result(Struct, frozen=True):
    file: str
    lines: Lines
    decision: Decision

    @property
    def findings(self) -> list[Judged]:
        """As the namespace's mode leaves them. Audit mode is silent only at admission."""
        mode = self.decision.mode
        return [
            replace(f, verdict="warn", doubt=f"the mode is {mode}; enforcing would refuse it")
            if f.verdict == "deny" and mode != "enforce" and all(f.rule != r.id for r in API_RULES)
            else f
            for f in self.decision.findings
        ]

    @property
    def verdict(self) -> Verdict:
        return replace(self.decision, findings=tuple(self.findings)).verdict

    @property
    def title(self) -> str:
        subject = self.decision.subject
        return printable(f'{subject.kind} "{subject.name}"', 320)


class Outcome(Struct):
    help_url: str
    results: list[Result] = []
    skipped: Counter[str] = field(default_factory=Counter)  # by kind
    errors: list[FileError] = []

    @property
    def summary(self) -> str:
        verdicts = Counter(result.verdict for result in self.results)
        text = (
            f"{plural(len(self.results), 'object')} checked: {verdicts['deny']} denied,"
            f" {verdicts['warn']} with warnings, {verdicts['allow']} allowed"
        )
        if unjudged := Counter(r.decision.skipped for r in self.results if r.decision.skipped):
            text += f" ({unjudged.total()} not judged: {series(unjudged, limit=2)})"
        if self.skipped:
            kinds = series(
                [f"{count} {kind}" for kind, count in self.skipped.most_common()], limit=4
            )
            text += f"; {self.skipped.total()} skipped ({kinds})"
        return printable(text)


def _text(outcome: Outcome) -> None:
    for result in outcome.results:
        if not (findings := result.findings):
            continue
        word, colour = _WORDS[result.verdict]
        file = printable(result.file)
        lines = [
            f"{file}:{result.lines.line}: {result.title}: {click.style(word, colour, bold=True)}"
        ]
        for finding in findings:
            lines.append(f"  [{finding.rule}] {finding.message}")
            lines.append(f"    at:  {finding.field} (line {result.lines.line_of(finding.field)})")
            lines.append(f"    fix: {finding.fix}")
            if finding.doubt:
                lines.append(f"    not refused: {finding.doubt}")
        if outcome.help_url and result.verdict == "deny":
            lines.append(f"  help: {printable(outcome.help_url)}")
        click.echo("\n".join(lines) + "\n")
    click.echo(outcome.summary)


def _explained(finding: Judged) -> str:
    return f"{finding.message} (not refused: {finding.doubt})" if finding.doubt else finding.message


def _json(outcome: Outcome) -> None:
    results = [
        {
            "kind": result.decision.subject.kind,
            "namespace": result.decision.subject.namespace,
            "name": result.decision.subject.name,
            "file": result.file,
            "line": result.lines.line,
            "verdict": result.verdict,
            "mode": result.decision.mode,
            "enforcedVerdict": result.decision.verdict,
            "skipped": result.decision.skipped,
            "findings": [
                msgspec.structs.asdict(f)
                | {
                    "message": _explained(f),
                    "file": result.file,
                    "line": result.lines.line_of(f.field),
                }
                for f in result.findings
            ],
        }
        for result in outcome.results
    ]
    errors = [{"file": e.file, "line": e.line, "message": e.cause} for e in outcome.errors]
    report = {"results": results, "skipped": outcome.skipped.total(), "errors": errors}
    # Unlike msgspec, json escapes all that a terminal could act on.
    click.echo(json.dumps(report, indent=2))


def _github(outcome: Outcome) -> None:
    for error in outcome.errors:
        click.echo(_annotation("error", error.file, error.line, "gpu-preflight", [error.cause]))
    for result in outcome.results:
        for f in result.findings:
            level = "error" if f.verdict == "deny" else "warning"
            text = [f"{result.title}: {_explained(f)}", f"at: {f.field}", f"fix: {f.fix}"]
            click.echo(_annotation(level, result.file, result.lines.line_of(f.field), f.rule, text))
    click.echo(outcome.summary.replace("##[", "# #["))


def _annotation(level: str, file: str, line: int | None, title: str, text: list[str]) -> str:
    def data(value: str) -> str:
        return value.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")

    place = data(file).replace(":", "%3A").replace(",", "%2C")
    message = data("\n".join(map(printable, text)))
    return f"::{level} file={printable(place)},line={line or 1},title={title}::{message}"


RENDERERS: dict[str, Callable[[Outcome], None]] = {"text": _text, "json": _json, "github": _github}
