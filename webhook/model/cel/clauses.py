"""A selector's clauses, and what each reads and costs. Only tokens are looked at here.

Knowing what a clause reads lets one evaluation stand for every device that is alike in that.
A clause whose reads or cost can't be told from its tokens is never evaluated.
"""

import re
from functools import lru_cache
from math import prod

from msgspec import Struct

from webhook.model.devices import Key

LONGEST_CLAUSE = 4096
# With one of `_MULTIPLIERS`, work and memory grow with the square of the length.
_LONGEST_MULTIPLYING = 512
_MOST_REPEATS = 64

_TOKEN = (
    r"(?s)(?P<blank>\s+|//[^\n]*)"
    r"|(?P<string>(?:[bB]?[rR]|[rR][bB])(?:'''.*?'''|\"\"\".*?\"\"\"|'[^'\n]*'|\"[^\"\n]*\")"
    r"|[bB]?(?:'''(?:\\.|[^\\])*?'''|\"\"\"(?:\\.|[^\\])*?\"\"\""
    r"|'(?:\\.|[^\\'\n])*'|\"(?:\\.|[^\\\"\n])*\"))"
    r"|(?P<other>[A-Za-z0-9_]+|&&|\|\||[=!<>]=|[-+*/%!<>?:.,()\[\]{}])"
    r"|(?P<foreign>.)"
)
_LOOPS = {"all", "exists", "exists_one", "filter", "map"}
_MULTIPLIERS = {*_LOOPS, "bind", "replace", "join", "+"}
_FUNCTIONS = {
    *_MULTIPLIERS,
    *("in", "has", "size", "int", "double", "string", "orValue", "hasValue", "value"),
    *("startsWith", "endsWith", "contains", "matches", "lowerAscii", "upperAscii", "trim", "split"),
    *("quantity", "semver", "compareTo", "isGreaterThan", "isLessThan", "major", "minor", "patch"),
}

# These match an outline: tokens between single spaces, with `$3` for a plain string as token 3.
_MAP = r"device \. (?P<table>attributes|capacity) \[ \$(?P<domain>\d+) \]"
_BINDING = rf"(?<= )cel \. bind \( (?P<alias>\w+) , {_MAP} ,"
_FIELD = r" \.(?: \?)? (?P<name>\w+)(?= )(?! \()| \[(?: \?)? \$(?P<key>\d+) \]"
_MEMBER = r"(?:(?<=[(&|?:,] )|(?<=^ ))\$(?P<member>\d+) in "
_COMPARED = r" (?:[=!]= \$\d+|in \[(?: \$\d+| ,)* \]) (?:$|\)|&&|\|\|)"
_OWN_FIELDS = r"(?<= )device \. (?:driver|allowMultipleAllocations)(?= )"


class Token(Struct, frozen=True):
    text: str
    start: int
    is_string: bool = False

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def plain(self) -> str | None:
        """A string's value, if it has no prefix or escape."""
        is_plain = self.is_string and re.fullmatch(r"""['"][^'"\\]*['"]""", self.text)
        return self.text[1:-1] if is_plain else None


class Clause(Struct, frozen=True, cache_hash=True):
    """A part of a selector that must hold for the whole to."""

    text: str
    reads: tuple[Key, ...] = ()
    # Those of them that it only compares with `strings`, so that all other strings are alike.
    compares: tuple[Key, ...] = ()
    strings: frozenset[str] = frozenset()
    # Of one evaluation, with 1 for a plain comparison. 0 means that it is not evaluated.
    cost: int = 0

    @property
    def short(self) -> str:
        """Without what every clause repeats: `productName == 'NVIDIA L4'`."""
        maps = r"""device\s*\.\s*(attributes|capacity)\s*\[[^\]]*\]\s*\.(?!\?)\s*"""
        text = re.sub(r"\s*\n\s*", " ", re.sub(maps, "", self.text))
        return text if len(text) <= 160 else f"{text[:157]}..."


def tokens_of(text: str) -> list[Token]:
    """None at all if the text holds a character that is not known to be CEL's."""
    tokens = []
    for found in re.finditer(_TOKEN, text):
        if found.lastgroup == "foreign":
            return []
        if found.lastgroup != "blank":
            tokens.append(Token(found[0], found.start(), found.lastgroup == "string"))
    return tokens


@lru_cache(maxsize=256)
def clauses_of(expression: str) -> tuple[Clause, ...]:
    return tuple(_clause(part) for part in operands(expression, "&&"))


def operands(expression: str, operator: str) -> list[str]:
    """The expression split at `&&` or `||`, if that is its outermost operator."""
    tokens = tokens_of(expression)
    looser = {"?", "||"} - {operator}
    depths, depth = [], 0
    for token in tokens:
        depth -= token.text in (")", "]", "}")
        depths.append(depth)
        depth += token.text in ("(", "[", "{")
    if depth or not tokens:
        return [expression]
    if tokens[0].text == "(" and len(tokens) > 2 and depths.count(0) == 2 and not depths[-1]:
        tokens, depths = tokens[1:-1], [each - 1 for each in depths[1:-1]]
    outermost = [i for i, depth in enumerate(depths) if not depth]
    cuts = [i for i in outermost if tokens[i].text == operator]
    # In `.?name`, the question mark is no operator.
    if any(tokens[i].text in looser and tokens[i - 1].text != "." for i in outermost):
        cuts = []
    spans = list(zip([-1, *cuts], [*cuts, len(tokens)], strict=True))
    if any(before + 1 == after for before, after in spans):
        return [expression]
    return [expression[tokens[before + 1].start : tokens[after - 1].end] for before, after in spans]


def _clause(text: str) -> Clause:
    tokens = tokens_of(text) if len(text) <= LONGEST_CLAUSE else []
    plain = [token.plain for token in tokens]
    strings = frozenset(each for each in plain if each is not None)
    words = [
        f"${i}" if plain[i] is not None else "$" if token.is_string else token.text
        for i, token in enumerate(tokens)
    ]
    uses = _uses(f" {' '.join(words)} ", plain)
    if not tokens or uses is None:
        return Clause(text, strings=strings)
    reads = tuple(dict.fromkeys(key for key, _ in uses))
    otherwise = {key for key, is_compared in uses if not is_compared}
    compares = tuple(key for key in reads if key not in otherwise)
    return Clause(text, reads, compares, strings, _cost(text, tokens, words))


def _uses(outline: str, plain: list[str | None]) -> list[tuple[Key, bool]] | None:
    """Each value read, and whether it is only compared there. None if others may be read."""
    aliases = {found["alias"]: found for found in re.finditer(_BINDING, outline)}
    outline, bindings = re.subn(_BINDING, "(", outline)
    if bindings != len(aliases) or "device" in aliases:
        return None
    a_map = rf"(?<= )(?:{_MAP}|(?P<alias>{'|'.join(aliases) or '(?!)'}))"
    uses = []

    def note(found: re.Match[str]) -> str:
        parts, where = found.groupdict(), aliases.get(found["alias"], found)
        name = parts.get("name") or plain[int(parts.get("key") or parts["member"])]
        begins = found.start() == 1 or found.string.endswith(("( ", "&& ", "|| "), 0, found.start())
        is_compared = begins and bool(re.compile(_COMPARED).match(found.string, found.end()))
        uses.append(((where["table"], f"{plain[int(where['domain'])]}/{name}"), is_compared))
        return "$"

    outline = re.sub(rf"{a_map}(?:{_FIELD})", note, outline)
    outline = re.sub(rf"{_MEMBER}{a_map}(?= (?:$|[)&|?:,]))", note, outline)
    left = re.sub(_OWN_FIELDS, "$", outline).split()
    return uses if {"device", *aliases}.isdisjoint(left) else None


def _cost(text: str, tokens: list[Token], words: list[str]) -> int:
    calls = [i for i in range(len(words) - 1) if words[i + 1] == "(" and words[i][0].isalpha()]
    if any(words[i] not in _FUNCTIONS for i in calls):
        return 0
    patterns = [tokens[i + 2 : i + 4] for i in calls if words[i] == "matches"]
    if not all(map(_is_small_pattern, patterns)):
        return 0
    aliases = len(re.findall(_BINDING, f" {' '.join(words)} "))
    multipliers = sum(words[i] in _MULTIPLIERS for i in calls) + words.count("+") - aliases
    if multipliers > 1 or (multipliers and len(text) > _LONGEST_MULTIPLYING):
        return 0
    cost = 1 + len(tokens) // 32 + 4 * len(patterns)
    loops = any(words[i] in _LOOPS for i in calls)
    return cost * (len(tokens) // 4 if loops else 1)


def _is_small_pattern(arguments: list[Token]) -> bool:
    """Compiling `\\pL{1000}` takes a tenth of a second."""
    if len(arguments) < 2 or not arguments[0].is_string or arguments[1].text != ")":
        return False
    pattern = arguments[0].text
    # An escape by number could spell any of what is looked for here.
    if len(pattern) > 256 or re.search(r"\\[pPxXuU0-7]", pattern):
        return False
    return prod(max(int(n), 1) for n in re.findall(r"(\d+),?\}", pattern)) <= _MOST_REPEATS
