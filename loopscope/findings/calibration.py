"""What a loop's history says about stopping, as the server stores it and the SDK fetches it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

from loopscope.findings.trail import CERTAIN, FULL_PRESSURE, GROWTH, ITERATION, PRESSURE, TOKENS, TURNS, Trail

_FORMAT = 1
USUAL_PATIENCE = FULL_PRESSURE - 1


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """A run should stop once it is past any one of the limits."""

    runs: int
    successes: int
    acceptable_loss: float
    median_turns: int  # of the successes. No run is stopped before it for its size alone: prompts grow
    usual_turns: int  # 95% of the successes had arrived by then
    patience: int = USUAL_PATIENCE  # the limit on pressure: higher where this loop's successes often look stuck
    max_turns: int = CERTAIN
    max_tokens: int = CERTAIN
    max_growth: int = CERTAIN
    reached: int = 0  # earlier runs that went past a limit
    recovered: int = 0  # those of them that succeeded

    def passed_by(self, mark: Sequence[int]) -> bool:
        return mark[TURNS] >= self.median_turns and (
            mark[TURNS] > self.max_turns or mark[TOKENS] > self.max_tokens or mark[GROWTH] > self.max_growth
        )

    def to_json(self) -> dict[str, Any]:
        return {"format": _FORMAT, **asdict(self)}

    @classmethod
    def from_json(cls, data: object) -> "Calibration | None":
        """None for what this version cannot use."""
        if not isinstance(data, dict) or data.get("format") != _FORMAT:
            return None
        values: dict[str, Any] = {field.name: data.get(field.name) for field in fields(cls)}
        if not all(type(value) in (int, float) and 0 <= value <= CERTAIN for value in values.values()):
            return None
        return cls(**values) if values["patience"] >= USUAL_PATIENCE else None


def stopping_point(trail: Trail, calibration: Calibration | None) -> int | None:
    """The iteration before its last at which a finished run would have been advised to stop, if any."""
    stop = trail.first_past(PRESSURE, calibration.patience if calibration else USUAL_PATIENCE)[ITERATION]
    if calibration:
        limits = {TURNS: calibration.max_turns, TOKENS: calibration.max_tokens, GROWTH: calibration.max_growth}
        for column, limit in limits.items():
            stop = min(stop, trail.first_past(column, limit, calibration.median_turns)[ITERATION])
    return stop if stop < trail.end[ITERATION] else None
