"""The sums that reports are made of, by loop."""

from decimal import Decimal
from typing import Literal, NamedTuple

import numpy as np

from loopscope.analysis.totals import Courses, Ending, Totals, TurnTotals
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
    running: int  # in the loop
    pending: int
    totals: Totals


def totals(
    session: Session, selection: Selection, split: Split, *, most: int = 2**31, each_tokens: bool = False
) -> list[Summed]:
    """Of each loop's `most` dearest groups. A loop whose runs are all unfinished has one entry, with no runs."""
    parameters = bound(selection) | split._asdict() | {"most": most, "tokens": each_tokens}
    return [
        Summed(
            loop,
            value,
            groups,
            running,
            pending,
            Totals(**sums, each_usd=np.array(usd, float), each_tokens=np.array(tokens, float)) if sums else Totals(),
        )
        for loop, value, groups, running, pending, sums, usd, tokens in session.rows("reports.totals", parameters)
    ]


def courses(session: Session, selection: Selection) -> dict[str, Courses]:
    return {
        loop: Courses(
            [Ending(*each) for each in endings], sorted(TurnTotals(*each) for each in turns), dict(rework), *rest
        )
        for loop, endings, turns, rework, *rest in session.rows("reports.courses", bound(selection))
    }


def loops(session: Session, selection: Selection) -> list[str]:
    return [loop for (loop,) in session.rows("reports.loops", bound(selection))]


def rework_elsewhere(session: Session, selection: Selection) -> dict[str, Decimal]:
    """What runs of other loops spent on doing a loop's runs again."""
    ((any_redoing,),) = session.rows("reports.any_redoing")
    return dict(session.rows("reports.rework_elsewhere", bound(selection))) if any_redoing else {}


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
