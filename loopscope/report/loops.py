"""The figures of each loop."""

from decimal import Decimal

from loopscope.analysis.budgets import budgets
from loopscope.analysis.caveats import caveats
from loopscope.analysis.context import FullRun, context
from loopscope.analysis.economics import economics
from loopscope.analysis.recommendation import current_cap, recommend
from loopscope.analysis.totals import Courses, Totals
from loopscope.analysis.turn_of_success import estimate, turn_of_success
from loopscope.config import LedgerConfig
from loopscope.report.shapes import LoopReport, ReworkElsewhere, Summary, Tasks
from loopscope.selection import Selection
from loopscope.store import Session, reports


def summed_up(session: Session, config: LedgerConfig, selection: Selection) -> list[tuple[Summary, Totals]]:
    """The cheapest result first. Loops with no such figure come last."""
    found = []
    for loop, _, _, running, pending, totals in reports.totals(session, selection, reports.Split()):
        figures = economics(totals, config.loop(loop).escaped_error_usd)
        notes = caveats(figures, pending)
        found.append((Summary(**vars(figures), loop=loop, running=running, pending=pending, caveats=notes), totals))
    return sorted(found, key=lambda each: _rank(each[0]))


def loop_reports(session: Session, config: LedgerConfig, selection: Selection) -> list[LoopReport]:
    courses, elsewhere = reports.courses(session, selection), reports.rework_elsewhere(session, selection)
    return [
        _loop_report(
            summary,
            totals,
            courses.get(summary.loop, Courses()),
            elsewhere.get(summary.loop),
            config.loop(summary.loop).result_value_usd,
        )
        for summary, totals in summed_up(session, config, selection)
    ]


def _loop_report(
    summary: Summary, totals: Totals, courses: Courses, elsewhere: Decimal | None, value: float | None
) -> LoopReport:
    full_run = FullRun.fitted(courses.turns, current_cap(courses) or courses.longest)
    replay = budgets(totals, courses, full_run)
    recommendation = recommend(courses, replay, value if totals.priced and not totals.incomplete else None)
    return LoopReport(
        **vars(summary),
        tasks=_tasks(totals, courses.tasks, courses.accepted_tasks),
        rework_elsewhere=_rework_elsewhere(totals, elsewhere),
        turn_of_success=turn_of_success(estimate(courses)),
        budgets=replay,
        recommended_max_iterations=recommendation.max_iterations,
        recommendation=recommendation,
        context=context(totals, courses.turns, full_run),
    )


def _rank(summary: Summary) -> tuple[bool, float, str]:
    return summary.cost_per_accepted_usd is None, summary.cost_per_accepted_usd or 0, summary.loop


def _tasks(totals: Totals, attempted: int, accepted: int) -> Tasks | None:
    if attempted == totals.runs:
        return None
    return Tasks(
        attempted, accepted, totals.runs / accepted if accepted else None, totals.dollars(totals.usd, accepted)
    )


def _rework_elsewhere(totals: Totals, usd: Decimal | None) -> ReworkElsewhere | None:
    return ReworkElsewhere(float(usd), totals.dollars(totals.usd + usd, totals.accepted)) if usd else None
