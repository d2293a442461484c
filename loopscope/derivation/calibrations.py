"""Each loop's current calibration, renewed as its history grows by a tenth."""

import math
import time
from dataclasses import dataclass, field

from loopscope.config.loops import LoopConfig
from loopscope.findings import MIN_RUNS, Calibration, PastRun, Thresholds, calibrate
from loopscope.store import Session, calibrations
from loopscope.store.calibrations import History, Snapshot

_GROWTH = 1.1
_HISTORY = 2_000  # the latest runs that a calibration is made from
_MOST_LOOPS = 4_096  # in memory


@dataclass(slots=True)
class _Loop:
    snapshot: Snapshot | None
    runs_until_look: int = 0
    looked_at: float = -math.inf
    # These last for one pass, whose runs are not in the store yet.
    stored: History | None = None
    unstored: list[PastRun] = field(default_factory=list)


class Calibrations:
    """Remembers what it has read and made. After a pass that failed, make a new one."""

    def __init__(self) -> None:
        self._loops: dict[str, _Loop] = {}
        self._by_id: dict[int, Calibration | None] = {}
        self._unsaved: list[Snapshot] = []

    def pinned(self, session: Session, snapshot_id: int | None) -> Calibration | None:
        """The calibration by which a run was first judged."""
        if snapshot_id is None:
            return None
        if snapshot_id not in self._by_id:
            snapshot = calibrations.by_id(session, snapshot_id)
            self._by_id[snapshot_id] = snapshot.calibration if snapshot else None
        return self._by_id[snapshot_id]

    def current(self, session: Session, name: str, config: LoopConfig, stale_after: float = 30) -> Snapshot | None:
        """Verdicts from outside lengthen a history with no new run, so it is also looked at every so many seconds."""
        if name not in self._loops:
            self._loops[name] = _Loop(calibrations.latest(session, name))
        loop = self._loops[name]
        if loop.runs_until_look <= 0 or time.monotonic() - loop.looked_at > stale_after:
            self._look(session, name, loop, config.stopping or Thresholds())
        return loop.snapshot

    def note_ended(self, name: str, run: PastRun | None) -> None:
        """A run has ended in this pass. None stands for one whose verdict does not count yet."""
        if loop := self._loops.get(name):
            loop.runs_until_look -= 1
            if run:
                loop.unstored.append(run)

    def save(self, session: Session) -> None:
        """Ends a pass."""
        calibrations.save(session, self._unsaved)
        self._unsaved, self._by_id = [], {}
        if len(self._loops) > _MOST_LOOPS:
            self._loops.clear()
        for loop in self._loops.values():
            loop.stored, loop.unstored = None, []

    def _look(self, session: Session, name: str, loop: _Loop, thresholds: Thresholds) -> None:
        stored = loop.stored = loop.stored or calibrations.history(session, name, _HISTORY)
        ended, verified = stored.ended + len(loop.unstored), stored.verified + len(loop.unstored)
        due = math.ceil(loop.snapshot.runs * _GROWTH) if loop.snapshot else MIN_RUNS
        if verified >= due:
            number = (self._unsaved[-1].id if self._unsaved else calibrations.last_id(session)) + 1
            history = (stored.runs + loop.unstored)[-_HISTORY:]
            loop.snapshot = Snapshot(number, name, verified, calibrate(history, thresholds))
            self._unsaved.append(loop.snapshot)
            due = math.ceil(verified * _GROWTH)
        # Where few runs get a verdict, looking after every few would cost more than the runs do.
        loop.runs_until_look = max(due - verified, (ended - verified) // 10)
        loop.looked_at = time.monotonic()
