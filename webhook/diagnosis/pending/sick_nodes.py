"""L2: every node that the pod would fit is unusable. Which, why, and what mends them?"""

from webhook.diagnosis.pending import plugin_health
from webhook.diagnosis.pending.callouts import stranded_holders
from webhook.diagnosis.pending.case import Case, kubectl
from webhook.diagnosis.pending.plugin_health import Cause
from webhook.diagnosis.pending.results import Answer
from webhook.diagnosis.survey import Survey
from webhook.inventory.bitsets import Nodes
from webhook.model.text import plural, series
from webhook.rules.phrases import beyond_known_sizes

_SILENT = "not advertising "
_UNHEALTHY = "short of healthy "
_MOST_FIXES = 3


def explain(case: Case) -> Answer:
    survey, ailments = case.survey, case.ailments
    causes = [
        cause
        for ailment, nodes in ailments.items()
        for cause in _remembered_causes(survey, ailment, nodes)
    ]
    evidence = [f"{case.names(cause.nodes)}: {cause.state}" for cause in causes]
    fixes = [cause.fix for cause in causes[:_MOST_FIXES]]
    if len(causes) > 1:
        fixes = [f"for {case.names(c.nodes)}: {c.fix}" for c in causes[:_MOST_FIXES]]
    count = sum(ailments.values()).bit_count()
    if len(ailments) == 1:
        state = next(iter(ailments))
        which = (
            "the only node that fits it is"
            if count == 1
            else f"all {count:,} nodes that fit it are"
        )
        summary = f"{which} {state}"
    else:
        tally = series(f"{nodes.bit_count():,} {state}" for state, nodes in ailments.items())
        summary = f"the {plural(count, 'node')} that fit it are unusable: {tally}"
    if beyond := beyond_known_sizes(case.fit):
        name, most = beyond
        summary += f". Whether it would fit is unknown: no other node has more than {most} {name}"
        fixes = [f"ask for {most} or fewer; or {'; '.join(fixes)}"]
    if stranded := stranded_holders(case):
        summary += f"; {stranded.text}"
        fixes.append(stranded.fix)
    return Answer("L2", summary, "; ".join(fixes), tuple(evidence))


def _remembered_causes(survey: Survey, ailment: str, nodes: Nodes) -> list[Cause]:
    return survey.once(("causes", ailment, nodes), lambda: _causes(survey, ailment, nodes))


def _causes(survey: Survey, ailment: str, nodes: Nodes) -> list[Cause]:
    if ailment.startswith(_SILENT):
        return plugin_health.causes(survey, ailment.removeprefix(_SILENT), nodes)
    node, *others = sorted(survey.inventory.index.nodes(nodes), key=lambda node: node.name)
    uncordon = kubectl("uncordon", node.name, *(each.name for each in others[:7]))
    describe = kubectl("describe", "node", node.name)
    if ailment.startswith(_UNHEALTHY):
        resource = ailment.removeprefix(_UNHEALTHY)
        size = f" of {node.sizes[resource]}" if resource in node.sizes else ""
        state = f"devices are unhealthy; {node.name} advertises {node.advertised[resource]}{size}"
        log = plugin_health.log_command(survey, resource, node)
        return [
            Cause(state, f"reset or replace them; the device plugin's log names them: {log}", nodes)
        ]
    fix = {
        "cordoned": f"when the maintenance is over, {uncordon}",
        "NotReady": f"bring the machine or its kubelet back; start with {describe}",
        "under disk pressure": f"free disk space on {node.name}, such as unused images and logs."
        " Don't tolerate the taint: the kubelet would evict the pod",
        "starting": f"wait for the node to finish starting; if it doesn't, {describe}",
        "being removed": "wait for a node to replace it, or add one",
        "not labelled yet": f"check that the vendor's node labeller runs on {node.name}",
    }.get(ailment, f"see the node's conditions: {describe}")
    return [Cause(ailment, fix, nodes)]
