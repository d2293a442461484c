"""Each loop's measures over time, its baselines and its change points."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from loopscope.store.session import Session


@dataclass(frozen=True)
class ChangePoint:
    measure: str
    kind: str  # worse, better, recovered, accepted
    began_at: datetime
    decided_at: datetime
    run_id: str | None
    baseline: float
    level: float
    alert_id: str | None


def run_count(session: Session, loop: str, since: datetime | None, until: datetime | None) -> int:
    return int(session.rows("drift.count", {"loop": loop, "since": since, "until": until})[0][0])


def points(
    session: Session, loop: str, since: datetime | None, until: datetime | None, count: int
) -> list[dict[str, Any]]:
    return list(
        session.run("drift.points", {"loop": loop, "since": since, "until": until, "points": count}).to_pylist()
    )


def baselines(session: Session, loop: str) -> dict[str, float | None]:
    return dict(session.rows("drift.baselines", {"loop": loop}))


def change_points(session: Session, loop: str) -> list[ChangePoint]:
    return [ChangePoint(**row) for row in session.run("drift.changes", {"loop": loop}).to_pylist()]
