"""The fit says why a node doesn't take a pod as data."""

from tests.notation import GPU, cluster, node, pod
from webhook.decode.workload import decode_object
from webhook.fit.fit import Fit
from webhook.fit.reasons import NotAdvertising, Step, Unhealthy
from webhook.model.taints import NodeState


def fit_on(*nodes):
    where = cluster(*nodes)
    workload = decode_object(pod(gpu=4, model="a100"), where.config.judged_kinds, "default")
    return Fit(workload.pod_sets[0].demand, where.inventory)


def named(fit, tally):
    return {why: [n.name for n in fit.inventory.index.nodes(at)] for why, at in tally.items()}


def test_a_node_is_turned_away_by_the_first_filter_that_it_fails():
    fit = fit_on(
        node("other", gpu=1, model="t4", taints=["team"]),
        node("small", gpu=2, model="a100", taints=["team"]),
        node("tainted", gpu=4, model="a100", taints=["team"]),
    )
    assert named(fit, fit.rejections(fit.candidates)) == {
        Step.SELECTION: ["other"],
        Step.SIZE: ["small"],
        Step.TAINTS: ["tainted"],
    }
    assert fit.stopped_at is Step.TAINTS


def test_a_node_that_would_fit_is_unavailable_for_one_reason():
    fit = fit_on(
        node("cordoned", gpu=4, model="a100", cordoned=True, healthy={GPU: 0}),
        node("silent", gpu=4, model="a100", healthy={GPU: 0}),
        node("short", gpu=4, model="a100", healthy={GPU: 3}),
    )
    assert named(fit, fit.unavailable()) == {
        NodeState.CORDONED: ["cordoned"],
        NotAdvertising(GPU): ["silent"],
        Unhealthy(GPU): ["short"],
    }
    assert (fit.stopped_at, fit.usable()) == (None, 0)
