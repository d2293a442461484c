"""The messages that wait for a receiver, and what became of the others."""

from dataclasses import dataclass
from datetime import datetime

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


def log(session: Session, alert_id: str | None = None, limit: int = 200) -> list[Delivery]:
    """The newest first."""
    return [Delivery(**row) for row in session.run("outbox.log", {"alert_id": alert_id, "limit": limit}).to_pylist()]
