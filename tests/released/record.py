"""Writes down what a release offers. Run it once, in a checkout of that release:

    python -m tests.released.record tests/released/<commit>

`test_released.py` then holds every later commit to it.
"""

import ast
import importlib
import inspect
import json
import pkgutil
import sys
from inspect import Parameter
from pathlib import Path

import msgspec

import webhook
from tests.released import interfaces, stored


def signature(function):
    """msgspec's own evaluates a Struct's annotations, some of which are for mypy alone."""
    if not hasattr(function, "__struct_fields__"):
        return inspect.signature(function)
    names, defaults = function.__struct_fields__, function.__struct_defaults__
    padded = (*[Parameter.empty] * (len(names) - len(defaults)), *defaults)
    kind = Parameter.POSITIONAL_OR_KEYWORD
    return inspect.Signature(
        [Parameter(n, kind, default=d) for n, d in zip(names, padded, strict=True)]
    )


def parameters(function):
    """Such as `a, b=, *, c=`: names, order, and which may be left out."""
    words, is_marked = [], False
    for name, parameter in signature(function).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY and not is_marked:
            words.append("*")
        is_marked |= parameter.kind in (parameter.KEYWORD_ONLY, parameter.VAR_POSITIONAL)
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        words.append(stars + name + ("" if parameter.default is parameter.empty else "="))
    return ", ".join(words)


def attributes(cls):
    """The names that the class's methods assign to `self`."""
    return {
        node.attr
        for base in cls.__mro__
        if base.__module__.startswith("webhook")
        for node in ast.walk(ast.parse(inspect.getsource(base)))
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if isinstance(node.value, ast.Name) and node.value.id == "self"
    }


def _defined(statements):
    for statement in statements:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            yield statement.name, statement
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            for target in getattr(statement, "targets", None) or [statement.target]:
                yield from ((n.id, None) for n in ast.walk(target) if isinstance(n, ast.Name))


def _entry(name, value):
    is_ours = getattr(value, "__module__", "").startswith("webhook")
    if is_ours and inspect.isfunction(inspect.unwrap(value)):
        return f"{name}({parameters(value)})"
    return name


def _class(name, cls, statement):
    is_built = issubclass(cls, msgspec.Struct) or "__init__" in vars(cls)
    yield f"{name}({parameters(cls)})" if is_built and not getattr(cls, "_is_protocol", 0) else name
    members = {member for member, _ in _defined(statement.body)} | attributes(cls)
    for member in sorted(members):
        if not member.startswith("_"):
            yield _entry(f"{name}.{member}", getattr(cls, member, None))


def python_names():
    for found in pkgutil.walk_packages(webhook.__path__, "webhook."):
        if found.name.endswith("__main__"):
            continue
        module, names = importlib.import_module(found.name), []
        for name, statement in _defined(ast.parse(inspect.getsource(module)).body):
            if name.startswith("_"):
                continue
            if isinstance(statement, ast.ClassDef):
                names += _class(name, getattr(module, name), statement)
            else:
                names.append(_entry(name, getattr(module, name)) if statement else name)
        yield found.name, names


def main(folder):
    stored.write(folder)
    surface = {"python": dict(python_names()), **interfaces.describe(folder)}
    lines = [
        f'"{part}": {{\n'
        + ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
        + "\n}"
        for part, entries in surface.items()
    ]
    (folder / "surface.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
