"""Cutting an object of any judged kind down to the fields that are read.

The table of kinds gives paths and no shapes, so which fields matter is found by trying: one
matters if the object reads differently without it. What is learnt from one object serves the next.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from webhook.decode.base import Json

# Keys from the root, whichever item of a list they pass through.
Path = tuple[str, ...]

# Maps whose keys are data. Each is kept or dropped whole.
_MAPS = {"labels", "annotations", "nodeSelector", "matchLabels", "limits", "requests"}
# What is at most kept empty, even if it is read, as is a patch in text that may set it.
_PRIVATE = ("env", "envFrom", "args", "command", "script", "image")
_SETS_PRIVATE = re.compile("|".join(_PRIVATE))


class Pruner:
    def __init__(self, read: Callable[[Json], object]) -> None:
        self._read = read
        self._needed: set[Path] = set()

    def prune(self, obj: Json) -> Json | None:
        """None if the object can't be understood without what is private."""
        meaning = self._read(obj)
        if self._read(kept := _keeping(obj, self._needed)) == meaning:
            return dict(kept)
        if self._read(_keeping(obj, set(_paths(obj)))) != meaning:
            return None
        self._learn(obj, meaning)
        return dict(_keeping(obj, self._needed))

    def _learn(self, obj: Json, meaning: object) -> None:
        paths = dict.fromkeys(_paths(obj))
        left = set(paths)
        for path in paths:
            is_untried = path not in self._needed and (len(path) == 1 or path[:-1] in self._needed)
            if is_untried and self._read(_keeping(obj, left - {path})) == meaning:
                left.remove(path)
            elif is_untried:
                self._needed.add(path)


def _paths(value: object, above: Path = ()) -> Iterator[Path]:
    """Each before those below it."""
    if isinstance(value, list):
        for item in value:
            yield from _paths(item, above)
    elif isinstance(value, dict) and not (above and above[-1] in _MAPS):
        for key, item in value.items():
            yield (*above, key)
            yield from _paths(item, (*above, key))


def _keeping(value: Any, paths: set[Path], above: Path = ()) -> Any:
    if isinstance(value, list):
        return [_keeping(item, paths, above) for item in value]
    if isinstance(value, dict) and not (above and above[-1] in _MAPS):
        return {
            key: type(item)() if _is_private(key, item) else _keeping(item, paths, path)
            for key, item in value.items()
            if (path := (*above, key)) in paths
        }
    return value


def _is_private(key: str, value: object) -> bool:
    is_patch = key.endswith("Patch") and isinstance(value, str)
    return key in _PRIVATE or (is_patch and bool(_SETS_PRIVATE.search(str(value))))
