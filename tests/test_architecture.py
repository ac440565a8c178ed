"""What the import contracts can't see: names in strings and identifiers."""

import ast
import re
from pathlib import Path

import pytest

from webhook.rules import RULES

PACKAGE = Path(__file__).parent.parent / "webhook"
CORE = ("fit", "inventory", "resolve", "judge", "diagnosis")
PLATFORM = re.compile(
    r"gke|karpenter|kueue|hami|volcano|vcluster|cluster.?autoscaler|cluster.?api"
    r"|\b(eks|aks|kai)\b|cloud\.google",
    re.IGNORECASE,
)


def sources(*folders):
    return [path for folder in folders for path in sorted((PACKAGE / folder).rglob("*.py"))]


@pytest.mark.parametrize("folder", CORE)
def test_the_core_names_no_platform(folder):
    named = {path.name: PLATFORM.search(path.read_text()) for path in sources(folder)}
    assert named
    assert {name: found[0] for name, found in named.items() if found} == {}


def test_the_judge_the_triage_and_doctor_name_no_rule():
    modules = {rule.check.__module__.rpartition(".")[2] for rule in RULES.values()}
    named = [
        (path.name, word)
        for path in sources("judge", "diagnosis", "cli/checkup")
        for node in ast.walk(ast.parse(path.read_text()))
        for word in (getattr(node, "value", None), getattr(node, "name", None))
        if isinstance(word, str) and (word in RULES or word in modules)
    ]
    assert named == []
