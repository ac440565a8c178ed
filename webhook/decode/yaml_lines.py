"""The line of every field of a YAML document, without its values."""

import re
from typing import Any

import yaml
from msgspec import Struct

_STEP = re.compile(r"\[([^\]]*)\]|([^.\[]+)")


class Outline(Struct, gc=False):
    """A map or a list. A scalar is only its line, since most values are scalars."""

    line: int
    children: "dict[str, Outline | int] | list[Outline | int]"

    def line_of(self, field: str) -> int:
        """The line of a path such as `spec.containers[0]`, or of as much of it as exists."""
        here: Outline | int = self
        for bracketed, plain in _STEP.findall(field):
            if isinstance(here, int) or (child := here._child(bracketed or plain)) is None:
                break
            here = child
        return here if isinstance(here, int) else here.line

    def _child(self, step: str) -> "Outline | int | None":
        if isinstance(self.children, dict):
            return self.children.get(step)
        is_index = step.isdecimal() and len(step) < 10 and int(step) < len(self.children)
        return self.children[int(step)] if is_index else None


def outline(parser: Any, first_line: int) -> Outline:
    """`parser` gives the events of a document that is known to be sound."""
    anchors: dict[str, Outline | int] = {}
    keys: dict[str, str] = {}
    root = Outline(first_line, [])
    here, key, key_line = root, None, 0
    stack: list[tuple[Outline, str | None]] = []
    last_line = 0
    event: Any
    while (event := parser.get_event()) is not None:
        kind = type(event)
        if kind in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
            closed = here
            here, closed_key = stack.pop()
            if closed_key == "<<":
                _merge(here, closed)
            continue
        if not issubclass(kind, yaml.NodeEvent):
            continue
        if (line := first_line + event.start_mark.line) != last_line:
            last_line = line  # One number serves all the values of a line.
        if key is None and isinstance(here.children, dict):
            text = getattr(event, "value", "")
            key, key_line = keys.setdefault(text, text), last_line
            continue

        at = last_line if key is None else key_line
        node: Outline | int = at
        if kind is yaml.AliasEvent:
            if isinstance(target := anchors.get(event.anchor or ""), Outline):
                node = Outline(at, target.children)
                if key == "<<":
                    _merge(here, node)
        elif kind is not yaml.ScalarEvent:
            node = Outline(at, {} if kind is yaml.MappingStartEvent else [])
        if event.anchor and kind is not yaml.AliasEvent:
            anchors[event.anchor] = node
        if isinstance(here.children, list):
            here.children.append(node)
        elif key is not None:
            here.children[key] = node
        if isinstance(node, Outline) and kind is not yaml.AliasEvent:
            stack.append((here, key))
            here = node
        key = None
    whole = (each for each in root.children if isinstance(each, Outline))
    return next(whole, Outline(first_line, []))


def _merge(into: Outline, merged: Outline) -> None:
    mappings = merged.children if isinstance(merged.children, list) else [merged]
    for mapping in reversed(mappings):
        if isinstance(mapping, Outline) and isinstance(mapping.children, dict):
            assert isinstance(into.children, dict)
            into.children.update(mapping.children)
