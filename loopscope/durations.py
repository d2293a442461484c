"""Lengths of time as people write them: 90s, 15m, 8h, 7d, 2w, 1h30m."""

import re
from datetime import timedelta

_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_PART = re.compile(r"\s*(\d{1,9}(?:\.\d+)?)\s*([smhdw])")
_LONGEST = timedelta(days=36_500)


def parse_duration(text: str) -> timedelta:
    """Raises ValueError, as argument parsers and validators expect."""
    written = text.strip().lower()
    if not written or _PART.sub("", written):
        raise ValueError(f"{text!r} is not a length of time: write a number and a unit, such as 90s, 15m, 8h, 7d or 2w")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in _PART.findall(written))
    if seconds > _LONGEST.total_seconds():
        raise ValueError(f"{text!r} is over a hundred years")
    return timedelta(seconds=seconds)
