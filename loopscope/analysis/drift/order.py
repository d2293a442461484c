"""Which runs can be judged yet.

Of runs that start together the short ones end first, and they are not a fair sample. So a run waits for those that
started before it, for a bounded time.
"""

from dataclasses import dataclass

import numpy as np

from loopscope.analysis.drift.measures import Measure
from loopscope.analysis.drift.runs import SECOND, Flags, Integers, Runs

_SAMPLE = 500
_LEAST_PATIENCE = 2 * SECOND
_QUIET = 2 * SECOND
_ONE_DELIVERY = 60 * SECOND
_TELLING_CORRELATION = 0.15


@dataclass(frozen=True)
class Pace:
    """How long a loop's runs take, and what time it is by the clock of those who send them."""

    clock: int
    patience: int  # how long after its start an open run is waited for
    horizon: int  # among runs that started later, some may not have shown themselves at all


@dataclass(frozen=True, eq=False)
class Queue:
    runs: Integers  # the positions of those that can be judged
    settled: int  # how many of them started before the horizon
    lean: int  # 1 where short runs look better than others, -1 where they look worse, else 0
    blocked_for: int | None  # until an open run is passed over

    def limit(self, *, recovering: bool) -> int:
        """The latest runs are held back only where missing the long ones would speak for a change."""
        return self.settled if self.lean == (1 if recovering else -1) else len(self.runs)


def pace_of(runs: Runs, now: int, longest_wait: int) -> Pace:
    latest = int(runs.received.max())
    clock = int(runs.ended[runs.received >= latest - _ONE_DELIVERY].max()) + now - latest
    sample = np.flatnonzero(~runs.running)[-_SAMPLE:]
    if len(sample) < 2:
        return Pace(clock, longest_wait, clock)
    started, ended = runs.started[sample], runs.ended[sample]
    usual, long = np.quantile(ended - started, [0.95, 0.99])
    overlapping = np.mean(np.maximum.accumulate(ended)[:-1] > started[1:]) > 0.2
    reached = max(clock, now) if now - latest >= _QUIET else clock
    patience = min(max(int(2 * long), _LEAST_PATIENCE), longest_wait)
    return Pace(clock, patience, reached - (min(int(usual), longest_wait) if overlapping else 0))


def queue_of(measure: Measure, runs: Runs, wanted: Flags, pace: Pace) -> Queue:
    """An open run past the loop's patience is passed over, and takes its place when it ends."""
    waited_for = runs.running & (runs.started > pace.clock - pace.patience)
    unready = runs.running
    if measure.is_rate:
        waited_for = waited_for | runs.pending & (runs.ended - runs.started <= pace.patience)
        unready = unready | runs.pending
    blockers = np.flatnonzero(waited_for & wanted)
    end = int(blockers[0]) if len(blockers) else len(wanted)
    ready = np.flatnonzero((wanted & ~unready)[:end])
    settled = int(np.searchsorted(runs.started[ready], pace.horizon, "right"))
    lean = _lean(measure, runs, ~unready & (runs.started <= pace.horizon)) if settled < len(ready) else 0
    blocked = len(blockers) and runs.running[end]
    return Queue(ready, settled, lean, int(runs.started[end]) + pace.patience - pace.clock if blocked else None)


def _lean(measure: Measure, runs: Runs, fair: Flags) -> int:
    sample = np.flatnonzero(fair & ~np.isnan(runs.values[measure.name]))[-_SAMPLE:]
    values = runs.values[measure.name][sample]
    lengths = runs.ended[sample] - runs.started[sample]
    if len(sample) < 30 or not np.ptp(values) or not np.ptp(lengths):
        return 0
    ranks = [np.searchsorted(np.sort(column), column) for column in (values, lengths)]
    correlation = np.corrcoef(ranks)[0, 1]
    return int(np.sign(correlation)) if abs(correlation) > _TELLING_CORRELATION else 0
