"""Lengths of time on the command line, such as `90d` or `1h30m`."""

import re
from datetime import timedelta

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_SHORTEST, _LONGEST = timedelta(seconds=10), timedelta(days=36500)


def parse_duration(text: str) -> timedelta | None:
    if not re.fullmatch(r"([0-9]{1,8}[smhd]){1,4}", text):
        return None
    parts = re.findall(r"([0-9]+)(.)", text)
    return timedelta(seconds=sum(int(number) * _SECONDS[unit] for number, unit in parts))


def duration(text: str) -> timedelta:
    """An option's type, for a lifetime or an interval."""
    parsed = parse_duration(text)
    if parsed is None or not _SHORTEST <= parsed <= _LONGEST:
        raise ValueError(f"expected a duration from 10s to 36500d, such as 90d, not {text}")
    return parsed
