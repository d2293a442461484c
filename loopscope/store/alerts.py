"""Alerts, and what people did about them."""

import json
import secrets
import time
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from loopscope.store.session import Session


@dataclass(frozen=True)
class Alert:
    id: str
    rule: str
    loop: str | None
    run_id: str | None
    state: str
    opened_at: datetime
    resolved_at: datetime | None
    summary: str
    evidence: dict[str, Any]
    resolution: str | None
    acknowledged_at: datetime | None
    muted_until: datetime | None
    unsent_because: str | None


class Key(NamedTuple):
    """At most one alert is open for each."""

    rule: str
    loop: str | None
    subject: str = ""


@dataclass(frozen=True)
class Opening:
    key: Key
    summary: str
    evidence: dict[str, Any]
    run_id: str | None = None
    unsent_because: str | None = None


def listed(
    session: Session,
    *,
    alert_id: str | None = None,
    state: str | None = None,
    loop: str | None = None,
    rule: str | None = None,
    limit: int = 200,
) -> list[Alert]:
    """Open ones first, then the newest. The rule `drift` stands for all of `drift.*`."""
    found = session.run("alerts.listed", {"id": alert_id, "state": state, "loop": loop, "rule": rule, "limit": limit})
    return [Alert(**row | {"evidence": json.loads(row["evidence"])}) for row in found.to_pylist()]


def open_counts(session: Session) -> dict[str | None, int]:
    """By loop."""
    return dict(session.rows("alerts.open_counts"))


def open_ids(session: Session) -> dict[Key, str]:
    return {Key(*key): alert_id for alert_id, *key in session.rows("alerts.open")}


def add(session: Session, opening: Opening) -> str:
    alert_id = secrets.token_hex(6)
    row = {**vars(opening), **opening.key._asdict(), "evidence": json.dumps(opening.evidence, allow_nan=False)}
    del row["key"]
    session.rows("alerts.add", row | {"id": alert_id, "at": time.time_ns() // 1000})
    return alert_id


def resolve(session: Session, alert_id: str, resolution: str) -> None:
    session.rows("alerts.resolve", {"id": alert_id, "resolution": resolution, "at": time.time_ns() // 1000})


def acknowledge(session: Session, alert_id: str) -> None:
    session.rows("alerts.acknowledge", {"id": alert_id})


def set_mute(session: Session, rule: str, loop: str | None, until_us: int) -> None:
    session.rows("alerts.unmute", {"rule": rule, "loop": loop})
    session.rows("alerts.mute", {"rule": rule, "loop": loop, "until": until_us})


def forget_loop(session: Session, loop: str) -> None:
    """Its alerts, their deliveries, its mutes and its baselines."""
    for what in ("attempts", "deliveries", "alerts", "mutes", "tracks", "changes"):
        session.rows(f"alerts.forget_{what}", {"loop": loop})
