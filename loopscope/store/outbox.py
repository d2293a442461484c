"""The messages that wait for a receiver, and what became of the others."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa

from loopscope.store.session import Session


@dataclass(frozen=True)
class Delivery:
    id: str
    alert_id: str
    event: str
    receiver: str
    state: str
    queued_at: datetime
    attempts: int
    last_attempt_at: datetime | None
    last_outcome: str | None
    next_attempt_at: datetime | None


@dataclass(frozen=True)
class Attempt:
    attempted_at: datetime
    alert_id: str
    event: str
    receiver: str
    outcome: str


class Due(NamedTuple):
    id: str
    alert_id: str
    event: str
    attempts: int
    in_seconds: float


class Backlog(NamedTuple):
    pending: int
    failed: int
    oldest_seconds: float


def log(session: Session, alert_id: str | None = None, limit: int = 200) -> list[Delivery]:
    """The newest first."""
    return [Delivery(**row) for row in session.run("outbox.log", {"alert_id": alert_id, "limit": limit}).to_pylist()]


def attempts(session: Session, alert_id: str | None = None, limit: int = 200) -> list[Attempt]:
    """The newest first."""
    found = session.run("outbox.attempts", {"alert_id": alert_id, "limit": limit})
    return [Attempt(**row) for row in found.to_pylist()]


def unqueued(session: Session) -> list[tuple[str, str, str | None, bool]]:
    """Alerts with an event that the outbox has not taken: id, rule, loop, and whether to send that it opened."""
    return session.rows("outbox.unqueued")


def enqueue(session: Session, routes: Sequence[tuple[str, str]]) -> None:
    """`routes` pairs new alerts with their receivers. Whoever hears that an alert opened hears that it resolved."""
    if routes:
        alert_ids, receivers = zip(*routes, strict=True)
        session.rows("outbox.queue_opened", routes=pa.table({"alert_id": alert_ids, "receiver": receivers}))
    for step in ("drop_muted", "queue_resolved", "mark_queued"):
        session.rows(f"outbox.{step}")


def next_due(session: Session, receiver: str) -> Due | None:
    rows = session.rows("outbox.next_due", {"receiver": receiver})
    return Due(*rows[0]) if rows else None


def record(
    session: Session, message_id: str, receiver: str, state: str, outcome: str, wait: float | None, pause: float | None
) -> None:
    """`wait` is the seconds until this message's next attempt, and `pause` those until any to this receiver."""
    next_at, paused_until = (None if each is None else int((time.time() + each) * 1e6) for each in (wait, pause))
    key = {"id": message_id, "receiver": receiver}
    session.rows("outbox.add_attempt", key | {"outcome": outcome, "paused_until": paused_until})
    session.rows("outbox.update", key | {"state": state, "next": next_at})


def keep_only(session: Session, receivers: Sequence[str]) -> None:
    """Drops what waits for any other receiver."""
    session.rows("outbox.drop_others", {"receivers": list(receivers)})


def backlog(session: Session) -> Backlog:
    """Without what a mute holds back."""
    return Backlog(*session.rows("outbox.backlog")[0])
