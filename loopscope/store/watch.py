"""What the alert rules ask of the ledger. Times are in microseconds."""

from collections.abc import Collection
from typing import NamedTuple

import pyarrow as pa

from loopscope.store.alerts import Key
from loopscope.store.keys import key_of
from loopscope.store.session import Session

_DAY = 86_400 * 10**6


class Mark(NamedTuple):
    """How far the ledger has come."""

    last_pass: int = 0
    received: int = 0
    arrival: int = 0


class StuckRun(NamedTuple):
    loop: str
    run_id: str
    inferred: bool
    stop_iteration: int
    iterations: int
    cost_usd: float | None
    unsent_because: str | None


class UnpricedModel(NamedTuple):
    loop: str
    model: str
    calls: int
    tokens: int
    run_id: str
    unsent_because: str | None


class LoopSpend(NamedTuple):
    loop: str
    usd: float
    latest_run: str
    dearest_run: str
    imported: bool  # the latest run
    received: int


def mark(session: Session) -> Mark:
    return Mark(*session.rows("watch.mark")[0])


def changed_loops(session: Session, since: Mark, now: Mark) -> set[str]:
    rows = []
    if now[:2] != since[:2]:
        rows += session.rows("watch.derived_since", {"pass": since.last_pass, "received": since.received})
    if now.arrival > since.arrival:
        rows += session.rows("watch.told_since", {"arrival": since.arrival})
    return {loop for (loop,) in rows}


def unsent_because(session: Session, run_id: str) -> str | None:
    """Why an alert that this run decides is only recorded, if it is."""
    rows = session.rows("watch.unsent_because", {"key": key_of(run_id)})
    return rows[0][0] if rows else None


def newly_judged(session: Session, run_id: str) -> bool:
    """Whether it arrived as it ran, and its verdict came or stopped being pending within the last day."""
    return any(judged for (judged,) in session.rows("watch.newly_judged", {"key": key_of(run_id), "day": _DAY}))


def stuck_runs(session: Session) -> list[StuckRun]:
    """The first question is the usual answer, at a tenth of the price."""
    return [StuckRun(*row) for row in session.rows("watch.stuck")] if session.rows("watch.any_stuck")[0][0] else []


def stop_finding(session: Session, run_id: str) -> list[str]:
    """Its evidence and its advice."""
    return [text for row in session.rows("watch.stop_finding", {"run_id": run_id}) for text in row]


def lately_stuck(session: Session, since: int) -> set[str]:
    """Loops that have heard since then from a run that was advised to stop."""
    return {loop for (loop,) in session.rows("watch.lately_stuck", {"since": since})}


def openings(session: Session, key: Key, since: int) -> int:
    return int(session.rows("watch.openings", {**key._asdict(), "since": since})[0][0])


def unpriced_models(session: Session, after_pass: int, run_ids: Collection[str]) -> list[UnpricedModel]:
    """In the runs derived after that pass, and in these."""
    witnesses = pa.table({"id": pa.array(run_ids, pa.string())})
    return [UnpricedModel(*row) for row in session.rows("watch.unpriced", {"pass": after_pass}, witnesses=witnesses)]


def spend(session: Session, loop: str | None, since: int, until: int) -> list[LoopSpend]:
    """Billed costs, the dearest loop first."""
    return [LoopSpend(*row) for row in session.rows("watch.spend", {"loop": loop, "since": since, "until": until})]


def latest_run(session: Session, loop: str) -> tuple[str, int] | None:
    """The one that was last heard from, and when."""
    rows = session.rows("watch.latest_run", {"loop": loop})
    return (rows[0][0], rows[0][1]) if rows else None
