"""The sums that reports are made of, by loop."""

from collections import defaultdict
from decimal import Decimal
from typing import Literal, NamedTuple

import pyarrow.compute as pc

from loopscope.analysis.totals import Ending, Totals, TurnTotals
from loopscope.selection import Selection
from loopscope.store.selection import bound
from loopscope.store.session import Session


class Split(NamedTuple):
    kind: Literal["none", "version", "model", "tag", "period"] = "none"
    key: str = ""  # of the tag; or hour, day, week or month


class Summed(NamedTuple):
    loop: str
    value: str | None  # what the runs have in common
    groups: int  # in the loop, those past the limit too
    totals: Totals


def totals(session: Session, selection: Selection, split: Split, most: int = 2**31) -> list[Summed]:
    """Of each loop's `most` dearest groups."""
    table = session.run("reports.totals", bound(selection) | split._asdict() | {"most": most})
    if not table.num_rows:
        return []
    each = pc.list_flatten(table["each"])
    usd, tokens, accepted = (pc.struct_field(each, name).to_numpy() for name in ("usd", "tokens", "accepted"))
    found, start = [], 0
    for row in table.drop_columns("each").to_pylist():
        part = slice(start, start := start + row["runs"])
        labels = row.pop("loop"), row.pop("key"), row.pop("groups")
        found.append(
            Summed(*labels, Totals(**row, each_usd=usd[part], each_tokens=tokens[part], each_accepted=accepted[part]))
        )
    return found


def unfinished(session: Session, selection: Selection) -> dict[str, tuple[int, int]]:
    """The running and the pending runs of every loop that has any run selected."""
    return {loop: (running, pending) for loop, running, pending in session.rows("reports.loops", bound(selection))}


def endings(session: Session, selection: Selection) -> dict[str, list[Ending]]:
    found = defaultdict(list)
    for loop, *fields in session.rows("reports.endings", bound(selection)):
        found[loop].append(Ending(*fields))
    return found


def turns(session: Session, selection: Selection) -> dict[str, list[TurnTotals]]:
    found = defaultdict(list)
    for loop, *fields in session.rows("reports.turns", bound(selection)):
        found[loop].append(TurnTotals(*fields))
    return found


def latest_budgets(session: Session, selection: Selection) -> dict[str, tuple[int | None, list[int]]]:
    """The latest run's budget of turns, and the lengths of the latest runs that a budget ended."""
    rows = session.rows("reports.latest", bound(selection))
    return {loop: (stated, lengths or []) for loop, stated, lengths in rows}


def late_rework(session: Session, selection: Selection) -> dict[str, dict[int, Decimal]]:
    """Rework outside any iteration, by the length of its run."""
    found: dict[str, dict[int, Decimal]] = defaultdict(dict)
    for loop, iterations, usd in session.rows("reports.late_rework", bound(selection)):
        found[loop][iterations] = usd
    return found


def rework_elsewhere(session: Session, selection: Selection) -> dict[str, Decimal]:
    """What runs of other loops spent on doing a loop's runs again."""
    ((any_redoing,),) = session.rows("reports.any_redoing")
    return dict(session.rows("reports.rework_elsewhere", bound(selection))) if any_redoing else {}


def tasks(session: Session, selection: Selection) -> dict[str, tuple[int, int]]:
    """The tasks attempted, and those with an accepted run."""
    return {loop: (tried, won) for loop, tried, won in session.rows("reports.tasks", bound(selection))}


def waiting(session: Session) -> tuple[int, int]:
    """The verdicts and the costs whose run has not arrived."""
    ((verdicts, costs),) = session.rows("reports.waiting")
    return verdicts, costs


def known_loops(session: Session) -> list[str]:
    return [loop for (loop,) in session.rows("reports.known_loops")]


def tag_keys(session: Session, selection: Selection) -> list[str]:
    return [key for (key,) in session.rows("reports.tag_keys", bound(selection))]


def days_spanned(session: Session, selection: Selection) -> float:
    return float(session.rows("reports.days_spanned", bound(selection))[0][0])


def values(session: Session, selection: Selection, split: Split) -> list[str]:
    """The values of a split, in the order in which their first runs started."""
    return [value for (value,) in session.rows("reports.values", bound(selection) | split._asdict())]
