"""How far along the work is, from what the check printed."""

import math
import re
from collections import Counter

from loopscope.errors import InvalidInputError

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_VALUE = re.compile(rf"({_NUMBER})(?: ?/ ?({_NUMBER}))? ?%?")
# The whole of what looks like the number is taken, so that 0,8 is refused and not read as 0.
_STATED = re.compile(
    r"""(?:^[ \t]{0,80}(?:final |total )?score|["']score["'])[ \t]{0,80}[:=][ \t]{0,80}"""
    r"""["']?([-+.\d](?:[-+\w]|[.,]\d| ?/ ?\d){0,40})""",
    re.IGNORECASE | re.MULTILINE,
)
_COUNT = re.compile(r"\b(\d{1,9}) (passed|passing|failed|failing|errors?)\b")
_SUMMARIES = (
    re.compile(r"^=* ?(\d.{0,200}) in \d[\d.]{0,12} ?s.{0,200}$", re.MULTILINE),  # pytest
    re.compile(r"^ {0,8}Tests:? {1,8}(\d.{0,200})$", re.MULTILINE),  # Jest, Vitest
    re.compile(r"^ {2}(\d{1,9} passing.{0,20}(?:\n {2}\d{1,9} (?:pending|failing)){0,2})$", re.MULTILINE),  # Mocha
    re.compile(r"^test result: \w{1,8}\. (.{0,200})$", re.MULTILINE),  # Cargo
)
_UNITTEST = re.compile(r"^Ran (\d{1,9}) tests? in .{0,20}\n\n(?:OK|FAILED)(.{0,200})$", re.MULTILINE)


def score_pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text, re.MULTILINE)
    except re.error as error:
        raise InvalidInputError(f"--score {text!r} is not a regular expression: {error}") from None


def stated_score(output: str, pattern: re.Pattern[str] | None) -> float | None:
    """The last match of the user's pattern, else the last `score: 0.8`. Raises if that is not a number."""
    matches = list((pattern or _STATED).finditer(output))
    if not matches:
        return None
    written = next(filter(None, matches[-1].groups()), matches[-1][0]).strip()
    value = _VALUE.fullmatch(written)
    whole = float(value[2] or 1) if value else 0
    if not value or not whole or not math.isfinite(score := float(value[1]) / whole):
        raise InvalidInputError(f"the check's score {written[:40]!r} is not a number such as 0.8, 80% or 8/10")
    return score


def share_passing(output: str) -> float | None:
    """From the summaries of common test runners, added up. Skipped tests count for neither side."""
    counts: Counter[bool] = Counter()
    for summary in _SUMMARIES:
        for count, word in _COUNT.findall(" ".join(summary.findall(output))):
            counts[word.startswith("pass")] += int(count)
    for ran, details in _UNITTEST.findall(output):
        listed = {name: int(count) for name, count in re.findall(r"(\w[\w ]*)=(\d{1,9})", details)}
        failed = listed.get("failures", 0) + listed.get("errors", 0)
        counts[False] += failed
        counts[True] += max(0, int(ran) - failed - listed.get("skipped", 0))  # failing subtests can outnumber tests
    return counts[True] / counts.total() if counts.total() else None
