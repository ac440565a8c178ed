"""What a release offered still works, and what its users stored still opens."""

import importlib
import json
import re
from functools import cache
from pathlib import Path

import msgspec
import pytest
import yaml

from tests.released import interfaces
from tests.released.record import attributes, signature
from webhook.files.settings import read_config

RELEASES = [path.parent for path in sorted(Path(__file__).parent.glob("*/surface.json"))]
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def surface(release):
    return json.loads((release / "surface.json").read_text())


today = cache(interfaces.describe)


def calls(parameters):
    """The ways in which a caller may have passed these: fewest and most, by place and by name."""
    words = parameters.split(", ") if parameters else []
    marker = next((i for i, word in enumerate(words) if word.startswith("*")), len(words))
    for keep in (lambda word: not word.endswith("="), lambda word: True):
        placed, named = (
            [word.rstrip("=") for word in part if keep(word) and "*" not in word]
            for part in (words[:marker], words[marker:])
        )
        yield placed, named
        yield [], placed + named


def fault(module, entry):
    path, parameters = re.fullmatch(r"([\w.]+)(?:\((.*)\))?", entry).groups()
    name, _, member = path.partition(".")
    if not hasattr(module, name):
        return "is gone"
    value = getattr(module, name)
    if member and not hasattr(value, member):
        return "" if member in attributes(value) else "is gone"
    if parameters is None:
        return ""
    now = signature(getattr(value, member) if member else value)
    for placed, named in calls(parameters):
        try:
            bound = now.bind(*placed, **{word: word for word in named})
        except TypeError as error:
            return str(error)
        if any(isinstance(given, str) and given != to for to, given in bound.arguments.items()):
            return "takes its arguments in another order"
    return ""


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_every_name_imports_from_its_path_and_takes_its_arguments(release):
    faults = [
        f"{path}: {entry} {why}"
        for path, entries in surface(release)["python"].items()
        for module in [importlib.import_module(path)]
        for entry in entries
        if (why := fault(module, entry))
    ]
    assert faults == []


@pytest.mark.parametrize("part", ["flags", "keys", "server"])
def test_no_flag_key_rule_route_or_metric_is_gone(release, part):
    now = today(release)[part]
    gone = {name: set(had) - set(now.get(name, ())) for name, had in surface(release)[part].items()}
    # A resource's name in a map is a result, not a key.
    gone = {
        name: {w for w in words if not re.search(r"perNode\..*/", w)}
        for name, words in gone.items()
    }
    assert {name: words for name, words in gone.items() if words} == {}


def test_its_snapshot_and_decision_log_mean_what_they_meant(release):
    assert today(release)["meanings"] == surface(release)["meanings"]


def test_its_configuration_opens_whole(release):
    written = yaml.safe_load((release / "config.yaml").read_text())
    config = read_config(str(release / "config.yaml"))
    for field in msgspec.structs.fields(config):
        if field.encode_name in written:
            expected = msgspec.convert(written.pop(field.encode_name), field.type)
            assert getattr(config, field.name) == expected
    assert written == {}
