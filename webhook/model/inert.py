"""Output in which a CI runner finds no command. Names and messages are other people's text."""

import re

# GitHub obeys `::name::` at the start of a line, after any indent, and `##[name]` anywhere in it.
# Azure Pipelines obeys `##vso[`.
_LEADING_COLONS = re.compile(r"^((?:[^\S\n]|\x1b\[[0-9;]*m)*):(?=:)", re.MULTILINE)
_HASHES = re.compile(r"#(?=#(?:vso)?\[)", re.IGNORECASE)


def inert(text: str) -> str:
    return _HASHES.sub("# ", _LEADING_COLONS.sub(r"\1\\x3a", text))


def inert_json(text: str) -> str:
    """The same value. A line of JSON never starts with a colon, and only strings hold a hash."""
    return _HASHES.sub(r"\\u0023", text)
