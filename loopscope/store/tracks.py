"""What the drift tests read, and what they remember."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

import pyarrow as pa

from loopscope.analysis.drift.causes import Circumstances
from loopscope.analysis.drift.measures import MEASURES, Measure
from loopscope.analysis.drift.runs import Runs
from loopscope.analysis.drift.state import State
from loopscope.analysis.drift.track import Anchor, Track
from loopscope.store.session import Session

_NEVER = 2**62
_COLUMNS = ("run_id", "started", "ended", "received", "running", "pending", "judged_outside", "imported")


@dataclass(frozen=True)
class StoredTrack:
    track: Track = field(default_factory=Track)
    alert_id: str | None = None
    baseline: float | None = None
    provisional: tuple[str, ...] = ()  # the deciding runs of its provisional changes
    accepted_at: int | None = None  # when its alert was resolved by someone else


class ChangeRow(NamedTuple):
    loop: str
    measure: str
    kind: str
    began_at: int
    decided_at: int
    run_id: str
    baseline: float
    level: float
    provisional: bool = False
    alert_id: str | None = None


class Neighbour(NamedTuple):
    circumstances: Circumstances
    started: int
    billed_usd: float | None


def load(session: Session, loops: Collection[str]) -> dict[tuple[str, str], StoredTrack]:
    """By loop and measure."""
    wanted = pa.table({"loop": pa.array(loops, pa.string())})
    provisional: dict[tuple[str, str], list[str]] = {}
    for loop, measure, run_id in session.rows("drift.provisional", loops=wanted):
        provisional.setdefault((loop, measure), []).append(run_id)
    return {
        (loop, measure): StoredTrack(
            Track(Anchor(**json.loads(anchor)) if anchor else None, State.from_json(state)),
            alert_id,
            baseline,
            tuple(provisional.get((loop, measure), ())),
            accepted_at if alert_id else None,
        )
        for loop, measure, anchor, state, alert_id, baseline, accepted_at in session.rows("drift.tracks", loops=wanted)
    }


def save(session: Session, tracks: Mapping[tuple[str, str], StoredTrack], changes: Sequence[ChangeRow]) -> None:
    """The changes take the place of these tracks' provisional ones."""
    rows = [
        {
            "loop": loop,
            "measure": measure,
            "anchor": each.track.anchor and json.dumps(asdict(each.track.anchor)),
            "state": each.track.state.to_json(),
            "alert_id": each.alert_id,
            "baseline": each.baseline,
        }
        for (loop, measure), each in tracks.items()
    ]
    for step in ("remove_tracks", "remove_provisional", "add_tracks"):
        session.rows(f"drift.{step}", tracks=pa.Table.from_pylist(rows))
    if changes:
        session.rows("drift.add_changes", changes=pa.Table.from_pylist([change._asdict() for change in changes]))


def accepted_loops(session: Session, measures: list[str]) -> set[str]:
    """Those with a track whose alert someone else has resolved."""
    return {loop for loop, measure in session.rows("drift.accepted") if measure in measures}


def runs_for(session: Session, tracks: Mapping[str, Mapping[Measure, StoredTrack]]) -> dict[str, Runs]:
    """By loop, the runs that its tracks need."""
    amounts, rates = ([_needed_from(own, rates) for own in tracks.values()] for rates in (False, True))
    loops = pa.table({"loop": list(tracks), "amounts_from": amounts, "rates_from": rates})
    table = session.run("drift.runs", {"earliest": min(amounts + rates)}, loops=loops)
    columns = {name: table[name].to_numpy() for name in table.column_names[1:]}
    found, end = {}, 0
    for group in table["loop"].value_counts().to_pylist():  # in the order of first appearance
        part = slice(end, end := end + group["counts"])
        values = {measure.name: columns[measure.name][part] for measure in MEASURES}
        found[group["values"]] = Runs(*(columns[name][part] for name in _COLUMNS), values=values)  # type: ignore[misc]
    return found


def _needed_from(tracks: Mapping[Measure, StoredTrack], rates: bool) -> int:
    anchors = [each.track.anchor for measure, each in tracks.items() if measure.is_rate == rates]
    return min((min(anchor.context_from, anchor.set_at) if anchor else 0 for anchor in anchors), default=_NEVER)


def neighbours(session: Session, loop: str, until: int, count: int) -> list[Neighbour]:
    """The last ended runs that started by then."""
    rows = session.rows("drift.around", {"loop": loop, "until": until, "limit": count})
    return [Neighbour(Circumstances(*row[:-2]), *row[-2:]) for row in rows]


def traffic(session: Session, loop: str, since: int, until: int) -> tuple[int, int]:
    """How many runs started in that time, and the microseconds from the first to the last."""
    count, span = session.rows("drift.traffic", {"loop": loop, "since": since, "until": until})[0]
    return count, span or 0
