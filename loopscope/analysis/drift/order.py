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
_QUIET = 3 * SECOND // 2
_ONE_DELIVERY = 60 * SECOND
_OVERLAPPING = 0.2  # the share of runs that start while another is going
_TELLING_CORRELATION = 0.15


@dataclass(frozen=True)
class Pace:
    """How long a loop's runs take, and what time it is by the clock of those who send them."""

    clock: int
    patience: int  # how long after its start an open run is waited for
    horizon: int  # among runs that started later, some may not have shown themselves at all
    catching_up: bool = False  # past runs are still coming in, so the rest are only moments away


@dataclass(frozen=True, eq=False)
class Queue:
    runs: Integers  # the positions of those that can be judged
    settled: int  # how many of them started before the horizon
    to_open: int  # how many of them may open an alert
    to_resolve: int
    look_again_in: int | None  # while some are held back


def pace_of(runs: Runs, now: int, longest_wait: int) -> Pace:
    last = int(runs.received.argmax())
    silence = now - int(runs.received[last])
    clock = int(runs.ended[runs.received >= runs.received[last] - _ONE_DELIVERY].max()) + silence
    sample = np.flatnonzero(~runs.running)[-_SAMPLE:]
    if len(sample) < 2:
        return Pace(clock, longest_wait, clock)
    started, ended = runs.started[sample], runs.ended[sample]
    long = min(int(np.quantile(ended - started, 0.99)), longest_wait)
    patience = min(max(2 * long, _LEAST_PATIENCE), longest_wait)
    if runs.imported[last] or np.mean(np.maximum.accumulate(ended)[:-1] > started[1:]) < _OVERLAPPING:
        return Pace(clock, patience, max(clock, int(runs.started[-1])))
    if silence < _QUIET and now - clock > long:
        return Pace(clock, patience, clock - patience, catching_up=True)
    return Pace(clock, patience, max(clock, now) - long)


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
    every, settled = len(ready), int(np.searchsorted(runs.started[ready], pace.horizon, "right"))
    if settled == every:
        blocked = len(blockers) and runs.running[end]
        return Queue(
            ready, every, every, every, int(runs.started[end]) + pace.patience - pace.clock if blocked else None
        )
    if pace.catching_up:
        return Queue(ready, settled, settled, settled, 0)
    # Live runs are held back only where missing the long ones would speak for the change.
    lean = _lean(measure, runs, ~unready & (runs.started <= pace.horizon))
    wait = int(runs.started[ready[settled]]) - pace.horizon
    return Queue(ready, settled, settled if lean < 0 else every, settled if lean > 0 else every, wait)


def _lean(measure: Measure, runs: Runs, fair: Flags) -> int:
    """1 where short runs look better than long ones, -1 where they look worse, else 0."""
    sample = np.flatnonzero(fair & ~np.isnan(runs.values[measure.name]))[-_SAMPLE:]
    values = runs.values[measure.name][sample]
    lengths = runs.ended[sample] - runs.started[sample]
    if len(sample) < 30 or not np.ptp(values) or not np.ptp(lengths):
        return 0
    ranks = [np.searchsorted(np.sort(column), column) for column in (values, lengths)]
    correlation = np.asarray(np.corrcoef(ranks))[0, 1]
    return int(np.sign(correlation)) if abs(correlation) > _TELLING_CORRELATION else 0
