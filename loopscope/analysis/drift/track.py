"""Following one measure of one loop while its history keeps changing.

A track is the test's state at an anchor. The runs after the anchor are read again each time, so a late run or verdict
counts at its place in the order. The anchor moves to each run that opens or resolves an alert, which makes those final,
and otherwise trails the latest run.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from loopscope.analysis.drift.detector import Change, accept, advance, level_since_change
from loopscope.analysis.drift.measures import Measure
from loopscope.analysis.drift.order import Pace, Queue, queue_of
from loopscope.analysis.drift.runs import Flags, Runs, id_order
from loopscope.analysis.drift.scores import Question
from loopscope.analysis.drift.state import State

_TRAIL = 1_000
_LONGEST_TRAIL = 20_000  # where verdicts come from outside, perhaps weeks late
_CONTEXT = 300
_WITNESSES = 20


@dataclass(frozen=True)
class Anchor:
    started: int
    run_id: str
    set_at: int
    context_from: int  # the runs since then show how long runs take
    witnesses: dict[str, float] = field(default_factory=dict)  # some runs' values, to tell when history is repriced


@dataclass(frozen=True)
class Track:
    anchor: Anchor | None = None
    state: State = field(default_factory=State)


@dataclass(frozen=True)
class Found:
    change: Change
    began: int  # positions among the runs
    decided: int
    provisional: bool


@dataclass(frozen=True)
class Replay:
    track: Track
    found: list[Found]
    baseline: float | None  # as of the latest run
    look_again_in: int | None  # while some runs are held back


def replay(measure: Measure, track: Track, runs: Runs, pace: Pace, now: int) -> Replay:
    track = _after_repricing(measure, track, runs)
    queue = queue_of(measure, runs, _after(track.anchor, runs), pace)
    values = runs.values[measure.name][queue.runs]
    trailing = _trailing(measure, runs, queue, pace)
    state, taken, anchored, changes = track.state, 0, 0, []
    while taken < (limit := queue.to_resolve if state.changed_for else queue.to_open):
        state, count, change = advance(measure, state, values[taken : trailing if taken < trailing else limit])
        taken += count
        if change and (change.kind is not Question.BETTER or taken <= queue.settled):
            changes.append((change, taken))
        if taken == trailing or (change and change.kind is not Question.BETTER):
            track, anchored = Track(_anchor(measure, runs, int(queue.runs[taken - 1]), now), state), taken
    found = [
        Found(change, int(queue.runs[max(0, end - change.runs)]), int(queue.runs[end - 1]), end > anchored)
        for change, end in changes
    ]
    return Replay(track, found, state.level, queue.look_again_in)


def accepted(measure: Measure, track: Track, runs: Runs, pace: Pace, at: int) -> tuple[Track, float]:
    """With the runs since the change that had arrived by `at` as its baseline; and their level."""
    queue = queue_of(measure, runs, _after(track.anchor, runs) & (runs.received <= at), pace)
    state, taken, change = advance(measure, track.state, runs.values[measure.name][queue.runs])
    anchor = _anchor(measure, runs, int(queue.runs[taken - 1]), at) if taken else track.anchor
    if change:  # it had recovered by then
        return Track(anchor, state), change.before
    return Track(anchor, accept(state)), level_since_change(state)


def _after(anchor: Anchor | None, runs: Runs) -> Flags:
    if anchor is None:
        return np.ones(len(runs.ids), dtype=bool)
    # The second term is for an anchor whose sender's clock was far ahead.
    after = (runs.started > anchor.started) | (np.minimum(runs.started, runs.received) > anchor.set_at)
    for tied in np.flatnonzero(runs.started == anchor.started):
        after[tied] = id_order(runs.ids[tied]) > id_order(anchor.run_id)
    return after


def _trailing(measure: Measure, runs: Runs, queue: Queue, pace: Pace) -> int:
    """Over how many runs the anchor should move. It moves seldom, since each move is a write."""
    trail = _LONGEST_TRAIL if measure.is_rate and runs.judged_outside.any() else _TRAIL
    old_enough = int(np.searchsorted(runs.started[queue.runs], pace.clock - pace.patience))
    count = min(len(queue.runs) - trail, max(old_enough, len(queue.runs) - _LONGEST_TRAIL), queue.settled)
    return count if count >= _TRAIL // 2 else 0


def _anchor(measure: Measure, runs: Runs, at: int, now: int) -> Anchor:
    values = runs.values[measure.name]
    near = [] if measure.is_rate else range(max(0, at - _WITNESSES), at)
    witnesses = {runs.ids[each]: float(values[each]) for each in near if values[each] > 0 and not runs.running[each]}
    return Anchor(int(runs.started[at]), runs.ids[at], now, int(runs.started[max(0, at - _CONTEXT)]), witnesses)


def _after_repricing(measure: Measure, track: Track, runs: Runs) -> Track:
    """Against a baseline at the old prices a corrected price would be drift, so it is scaled as the witnesses were."""
    anchor, state = track.anchor, track.state
    if anchor is None or not anchor.witnesses or state.changed_for:
        return track
    before = np.flatnonzero((runs.started <= anchor.started) & (runs.values[measure.name] > 0))
    values = dict(zip(runs.ids[before], runs.values[measure.name][before].tolist(), strict=True))
    latest = {run_id: values.get(run_id, then) for run_id, then in anchor.witnesses.items()}
    if 4 * sum(abs(latest[run_id] / then - 1) > 0.02 for run_id, then in anchor.witnesses.items()) <= len(latest):
        return track
    factor = sum(latest.values()) / sum(anchor.witnesses.values())
    scaled = replace(
        state, baseline=factor * state.baseline, learned=factor * state.learned, recent=factor * state.recent
    )
    return Track(replace(anchor, witnesses=latest), scaled)
