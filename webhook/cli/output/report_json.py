"""The report as JSON, with an entry for every pod."""

import msgspec

from webhook.cli.output.layout import echo_json
from webhook.diagnosis.pending.results import Report


def render(report: Report) -> None:
    pods = msgspec.to_builtins(report.pods)
    for pod in pods:
        pod |= pod.pop("answer")
    echo_json(
        {
            "time": report.time.replace(microsecond=0),
            "devices": report.devices if report.sees_nodes else None,
            "pods": pods,
            "workloads": report.workloads,
            "notes": report.notes,
        }
    )
