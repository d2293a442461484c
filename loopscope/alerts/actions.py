"""What people do about an alert. Each function returns the alert as it then stands."""

import time
from datetime import timedelta

from loopscope.analysis.drift.measures import MEASURES
from loopscope.errors import InvalidInputError, NotFoundError
from loopscope.store import Session, Store, alerts
from loopscope.store.alerts import Alert


def find(session: Session, alert_id: str) -> Alert:
    if found := alerts.listed(session, alert_id=alert_id):
        return found[0]
    raise NotFoundError(f"There is no alert {alert_id!r}: `loopscope alerts list --all` shows their ids.")


def acknowledge(store: Store, alert_id: str) -> Alert:
    """Says that someone is on it. It stays open."""
    with store.writing() as session:
        alerts.acknowledge(session, alert_id)
        return find(session, alert_id)


def mute(store: Store, alert_id: str, length: timedelta) -> Alert:
    """Holds back the messages of this alert's rule and loop, later alerts' too. A length of zero ends a mute."""
    with store.writing() as session:
        alert = find(session, alert_id)
        until = int((time.time() + length.total_seconds()) * 1e6) if length else 0
        alerts.set_mute(session, alert.rule, alert.loop, until)
        return find(session, alert_id)


def has_baseline(alert: Alert) -> bool:
    return any(measure.rule == alert.rule for measure in MEASURES)


def accept_baseline(store: Store, alert_id: str) -> Alert:
    """Resolves it. The next evaluation takes the runs since the change as the baseline."""
    with store.writing() as session:
        alert = find(session, alert_id)
        if not has_baseline(alert):
            raise InvalidInputError(f"The rule {alert.rule} has no baseline: acknowledge or mute this alert instead.")
        if alert.resolution not in (None, "accepted"):
            raise InvalidInputError(f"Alert {alert_id} is resolved already, so there is no new level to accept.")
        alerts.resolve(session, alert_id, "accepted")
        return find(session, alert_id)
