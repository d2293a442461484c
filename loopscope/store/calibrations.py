"""Calibration snapshots, and the history that they are made from."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from loopscope.findings import Calibration, PastRun
from loopscope.store.session import Session


class Snapshot(NamedTuple):
    id: int
    loop: str
    runs: int  # how many verified runs the loop had
    calibration: Calibration | None


class History(NamedTuple):
    ended: int
    verified: int  # those of them whose outcome counts
    runs: list[PastRun]  # the latest of these, oldest first


def latest(session: Session, loop: str) -> Snapshot | None:
    return _first(session.rows("calibrations.latest", {"loop": loop}))


def by_id(session: Session, snapshot_id: int) -> Snapshot | None:
    return _first(session.rows("calibrations.by_id", {"id": snapshot_id}))


def _first(rows: list[tuple[int, str, int, str]]) -> Snapshot | None:
    return Snapshot(*rows[0][:3], Calibration.from_json(json.loads(rows[0][3]))) if rows else None


def last_id(session: Session) -> int:
    return int(session.rows("calibrations.last_id")[0][0])


def history(session: Session, loop: str, most: int) -> History:
    ((ended, verified, latest_runs),) = session.rows("calibrations.history", {"loop": loop, "most": most})
    return History(ended, verified, [PastRun(*run) for run in reversed(latest_runs or ())])


def save(session: Session, snapshots: Sequence[Snapshot]) -> None:
    rows = [
        {**each._asdict(), "calibration": json.dumps(each.calibration and each.calibration.to_json())}
        for each in snapshots
    ]
    if rows:
        session.rows("calibrations.save", made=pa.Table.from_pylist(rows))
