"""The limits of one run."""

import math
from dataclasses import dataclass, fields
from datetime import timedelta

from loopscope_sdk.values import number

_LARGEST = 2**62


@dataclass(frozen=True)
class Budget:
    """Limits are looked at between turns, so a run can pass one by what its last turn spent.

    A run stops once it has reached `iterations`, `usd`, `tokens` or `seconds`, or has edited more than `files` files.
    """

    iterations: int | None = None
    usd: float | None = None
    tokens: int | None = None
    seconds: float | None = None
    files: int | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            given = getattr(self, field.name)
            if isinstance(given, timedelta):
                given = given.total_seconds()
            limit = None if isinstance(given, float) and given == math.inf else number(given, f"Budget({field.name}=…)")
            if limit is not None:
                limit = min(max(limit, 0.0), _LARGEST)
                limit = limit if field.name in ("usd", "seconds") else int(limit)
            object.__setattr__(self, field.name, limit)


def spent(budget: Budget, iterations: int, usd: float, tokens: int, seconds: float, files: int) -> str | None:
    """The limit that has been reached, in words."""
    if budget.iterations is not None and iterations >= budget.iterations:
        return f"{budget.iterations:,} iterations"
    if budget.usd is not None and usd >= budget.usd:
        return f"${budget.usd:g}"
    if budget.tokens is not None and tokens >= budget.tokens:
        return f"{budget.tokens:,} tokens"
    if budget.seconds is not None and seconds >= budget.seconds:
        return f"{budget.seconds:g} seconds"
    if budget.files is not None and files > budget.files:
        return f"{budget.files:,} edited files"
    return None
