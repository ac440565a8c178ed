import pytest

from webhook.diagnosis.pending.scheduler_words import Group, parse

PREEMPTION = (
    " no new claims to deallocate, preemption: 0/5 nodes are available: 2 No preemption victims"
    " found for incoming pod, 3 Preemption is not helpful for scheduling."
)


def test_a_message_is_split_into_groups_without_the_part_on_preemption():
    words = parse(
        "0/5 nodes are available: 2 Insufficient nvidia.com/gpu, 3 node(s) had untolerated taint"
        " {sku: gpu}." + PREEMPTION
    )
    assert words.groups == (
        Group(3, "node(s) had untolerated taint {sku: gpu}"),
        Group(2, "Insufficient nvidia.com/gpu"),
    )
    assert (words.cut, words.unmodelled) == (False, [])


@pytest.mark.parametrize(
    ("message", "cut", "unaccounted"),
    [
        ("0/90 nodes are available: 1 node(s) had taint {a: b}, 9 node(s) had ta ...", True, 80),
        ("0/2 nodes are available: 2 Insufficient cpu, 2 Insufficient me ...", True, 0),
        ("0/2 nodes are available: 2 Insufficient cpu, 2 Insufficient memory.", False, 0),
        ("0/2 nodes are available: 2 Insufficient cpu. preemption: 0/2 nodes ...", False, 0),
        ("0/9 nodes are available: pod has unbound immediate PersistentVolumeClaims.", False, 0),
        ("0/5 nodes are available: 1 Insufficient cpu." + PREEMPTION, False, 4),
        ("no nodes available to schedule pods", False, 0),
    ],
)
def test_only_a_message_that_lost_groups_counts_as_cut(message, cut, unaccounted):
    words = parse(message)
    assert (words.cut, words.unaccounted) == (cut, unaccounted)
