"""The figures of each loop."""

from decimal import Decimal

from loopscope.analysis.budgets import budgets
from loopscope.analysis.caveats import caveats
from loopscope.analysis.context import FullRun, context
from loopscope.analysis.economics import economics
from loopscope.analysis.recommendation import current_cap, recommend
from loopscope.analysis.totals import Totals
from loopscope.analysis.turn_of_success import estimate, turn_of_success
from loopscope.config import LedgerConfig
from loopscope.report.shapes import LoopReport, ReworkElsewhere, Summary, Tasks
from loopscope.selection import Selection
from loopscope.store import Session, reports


def summed_up(session: Session, config: LedgerConfig, selection: Selection) -> list[tuple[Summary, Totals]]:
    """The cheapest result first. Loops with no such figure come last."""
    sums = {each.loop: each.totals for each in reports.totals(session, selection, reports.Split())}
    found = []
    for loop, (running, pending) in reports.unfinished(session, selection).items():
        totals = sums.get(loop) or Totals.of_no_runs()
        figures = economics(totals, config.loop(loop).escaped_error_usd)
        summary = Summary(
            **vars(figures), loop=loop, running=running, pending=pending, caveats=caveats(figures, pending)
        )
        found.append((summary, totals))
    return sorted(found, key=lambda each: _rank(each[0]))


def loop_reports(session: Session, config: LedgerConfig, selection: Selection) -> list[LoopReport]:
    loops = summed_up(session, config, selection)
    endings, turns = reports.endings(session, selection), reports.turns(session, selection)
    latest, tasks = reports.latest_budgets(session, selection), reports.tasks(session, selection)
    any_rework = any("rework" in summary.cost_by_category for summary, _ in loops)
    late_rework = reports.late_rework(session, selection) if any_rework else {}
    elsewhere = reports.rework_elsewhere(session, selection)
    found = []
    for summary, totals in loops:
        loop = summary.loop
        cap, successes = current_cap(*latest.get(loop, (None, []))), estimate(endings[loop])
        full_run = FullRun.fitted(turns[loop], cap or len(successes.chance))
        replay = budgets(totals, endings[loop], turns[loop], late_rework.get(loop, {}), full_run)
        value = config.loop(loop).result_value_usd if totals.priced and not totals.incomplete else None
        recommendation = recommend(successes, replay, cap, value)
        found.append(
            LoopReport(
                **vars(summary),
                tasks=_tasks(totals, *tasks.get(loop, (0, 0))),
                rework_elsewhere=_rework_elsewhere(totals, elsewhere.get(loop)),
                turn_of_success=turn_of_success(successes),
                budgets=replay,
                recommended_max_iterations=recommendation.max_iterations,
                recommendation=recommendation,
                context=context(totals, turns[loop], full_run),
            )
        )
    return found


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
