"""Serves released names that have moved or changed, with a DeprecationWarning.

`table.py` says where each one went, and the other modules hold those that changed shape. An import
hook does the serving, so no other module carries a stub. mypy doesn't see these names, and the
tests turn the warning into an error, which keeps our own code from using them.
"""

import sys
import warnings
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from webhook.compat.table import MODULES, NAMES


def install() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in MODULES and name not in NAMES:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin:
            spec.loader = _Changed(name, spec.origin)
            return spec
        return ModuleSpec(name, _Gone(name, __file__))


class _Changed(SourceFileLoader):
    """Loads a module that still exists, and adds what it used to have."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _add_old_names(module)


class _Gone(SourceFileLoader):
    """Stands in for a module that has no file any more."""

    def exec_module(self, module: ModuleType) -> None:
        if self.name in NAMES:
            _add_old_names(module)
        else:
            _warn(self.name, stacklevel=3)
            sys.modules[self.name] = import_module(MODULES[self.name])


class _OldMember:
    def __init__(self, name: str, target: str) -> None:
        self._name = name
        self._target = target

    def __get__(self, instance: object, owner: type) -> Any:
        _warn(self._name, stacklevel=3)
        return _load(self._target).__get__(instance, owner)


def _add_old_names(module: ModuleType) -> None:
    vars(module)["__getattr__"] = partial(_old_name, module.__name__)
    for name, target in NAMES.get(module.__name__, {}).items():
        owner, dot, member = name.partition(".")
        if dot:
            setattr(getattr(module, owner), member, _OldMember(name, target))


def _old_name(module: str, name: str) -> Any:
    target = NAMES.get(module, {}).get(name)
    if target is None and module in MODULES and hasattr(import_module(MODULES[module]), name):
        target = f"{MODULES[module].removeprefix('webhook.')}:{name}"
    if target is None or name.startswith("__"):
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    _warn(f"{module}.{name}", stacklevel=3)
    return _load(target)


def _load(target: str) -> Any:
    module, _, name = target.rpartition(":")
    return getattr(import_module(f"webhook.{module}"), name)


def _warn(name: str, stacklevel: int) -> None:
    message = f"{name} is deprecated; webhook.api is the interface that is offered"
    warnings.warn(message, DeprecationWarning, stacklevel=stacklevel)
