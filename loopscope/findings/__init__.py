"""One incremental detector of runs that have stopped making progress, shared by the SDK and the server."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from loopscope.findings.steps import Brief, CheckResult, Finding, Step, ToolUse

__all__ = [
    "Brief",
    "Calibration",
    "CheckResult",
    "Detector",
    "Finding",
    "PastRun",
    "Step",
    "Thresholds",
    "ToolUse",
    "calibrate",
]


@dataclass(frozen=True)
class Thresholds:
    acceptable_loss: float = 0.02

    def changed(self) -> str | None:
        """JSON of the fields that differ from the defaults, for the `loopscope.thresholds` attribute."""
        return None

    def overridden(self, changed: object) -> "Thresholds":
        """These thresholds with that attribute's value laid over them. What cannot be read is ignored."""
        return self


@dataclass(frozen=True)
class Calibration:
    def to_json(self) -> dict[str, Any]:
        return {}

    @classmethod
    def from_json(cls, data: object) -> "Calibration | None":
        """None for what this version cannot use."""
        return None


class PastRun(NamedTuple):
    trail: bytes
    accepted: bool
    exit_reason: str | None
    success_iteration: int | None


def calibrate(history: Iterable[PastRun], thresholds: Thresholds) -> Calibration | None:
    """None while the history is too short. Unverified and pending runs are never passed in."""
    return None


class Detector:
    """`copy.deepcopy` forks it. `calibration` may be set at any time before or during the run."""

    def __init__(self, brief: Brief, thresholds: Thresholds, calibration: Calibration | None = None) -> None:
        self.calibration = calibration
        self.findings: list[Finding] = []
        self.stop_iteration: int | None = None
        self.best_iteration: int | None = None

    def see(self, step: Step) -> list[Finding]:
        """Takes the next iteration, and returns the findings that are new with it."""
        return []

    def finish(self, claimed: bool, accepted: bool | None) -> list[Finding]:
        """`lying`, for the SDK. On the server a verdict can come late, so the `findings` view works it out."""
        return []

    def trail(self) -> bytes:
        """The little that `calibrate` and the backtest need of this run. It does not depend on the calibration."""
        return b""
