"""Overview: which loop needs me?"""

from collections.abc import Iterable
from dataclasses import replace
from math import fsum

from dash import html

from loopscope.analysis.savings import Saving
from loopscope.report.shapes import LoopReport, Period
from loopscope.store.browse.chart_queries import of_selection
from loopscope_dashboard import trends, words
from loopscope_dashboard.filters import filters, no_runs
from loopscope_dashboard.parts import caveats
from loopscope_dashboard.parts.cards import Node, badge, box, card, figure, figures, flags, icon, link, text
from loopscope_dashboard.parts.charts import sparkline
from loopscope_dashboard.parts.tables import table
from loopscope_dashboard.view import SAMPLED_PATIENCE, Page, View

_MOST_SAVINGS, _MOST_LOOPS = 4, 100
_HEADINGS = ("Loop", ">Cost per result", "Trend", ">Accepted", ">Spend", ">Lost after advice to stop", "Needs you")
_EVIDENCE = {
    "cap": ("/loop/turns", "cap", "budget"),
    "stop": ("/loop/progress", None, "stopping"),
    "trim": ("/loop/cost", "trim", "trimming"),
    "cache": ("/loop/cost", None, "context"),
}


def page(view: View) -> Page:
    chosen = filters(view, of_all_loops=True)
    loops = view.of_selected_runs("loops", view.reports.loops)
    if not loops:
        return Page("Overview", [no_runs(view)], chosen)
    savings = view.of_selected_runs("savings", lambda runs: view.reports.savings(runs, loops), SAMPLED_PATIENCE)
    alerts = view.open_alerts()
    return Page(
        "Overview", [_headline(view, loops, alerts), _savings(view, savings), _loops(view, loops, alerts)], chosen
    )


def _total(amounts: Iterable[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return fsum(known) if known else None


def _headline(view: View, loops: list[LoopReport], alerts: dict[str | None, int]) -> Node:
    runs, accepted = sum(loop.runs for loop in loops), sum(loop.accepted for loop in loops)
    unpriced = caveats.unpriced(sum(x.unpriced_calls for x in loops), sum(x.unpriced_minutes for x in loops))
    advised = sum(loop.stopping.advised_runs for loop in loops)
    running, opened = sum(loop.running for loop in loops), sum(alerts.values())
    live = link(f"{running:,} running now", view.address.to("/runs", status="running"))
    return figures(
        figure(
            "Spend", words.usd(_total(x.spend_usd for x in loops)), f"on {words.count(runs, 'ended run')}", unpriced
        ),
        figure(
            "Accepted results",
            f"{accepted:,}",
            [f"in {words.count(len(loops), 'loop')}", *[" · ", live] * bool(running)],
        ),
        figure(
            "Lost after advice to stop",
            words.usd(_total(loop.stopping.spent_after_usd for loop in loops)),
            f"{words.count(advised, 'run')} got that advice",
        ),
        figure(
            "Open alerts", f"{opened:,}", link("See them", view.address.to("/alerts")) if opened else "All is quiet"
        ),
    )


def _savings(view: View, savings: list[Saving]) -> Node:
    if not savings:
        return None
    title = f"One change would have saved {words.usd(savings[0].saved_usd)}"
    note = "The changes that would have saved most on these runs. They overlap, so they do not add up"
    return card("savings", title, note, box("savings", *(_saving(view, each) for each in savings[:_MOST_SAVINGS])))


def _saving(view: View, saving: Saving) -> Node:
    path, parameter, anchor = _EVIDENCE[saving.kind]
    evidence = view.address.to(path, loop=saving.loop, **({parameter: saving.setting} if parameter else {}))
    lost = saving.results_lost
    risk = "Its effect on results is not known" if lost is None else f"It loses {words.count(lost, 'result') if lost else 'no results'}"  # fmt: skip
    said = [
        box("value", words.usd(saving.saved_usd), text("muted", f"{words.percent(saving.share)} of the loop's cost")),
        box("strong", saving.change),
        box("muted", saving.loop),
        box("muted", risk),
        box("more", "See the evidence", icon("right")),
    ]
    return link(said, replace(evidence, anchor=anchor), "saving")


def _loops(view: View, loops: list[LoopReport], alerts: dict[str | None, int]) -> Node:
    every, periods = trends.steady(view)
    stuck = {loop.name: loop.stuck for loop in view.loops()}
    needs = {loop.loop: (alerts.get(loop.loop, 0), stuck.get(loop.loop, 0)) for loop in loops}
    ranked = sorted(loops, key=lambda loop: (not any(needs[loop.loop]), -(loop.spend_usd or 0), loop.loop))
    needy = [loop.loop for loop in ranked if any(needs[loop.loop])]
    if len(needy) == 1:
        title = f"{needy[0]} needs you"
    else:
        title = f"{len(needy):,} of {len(loops):,} loops need you" if needy else "No loop has an alert or a stuck run"
    note = f"Cost per accepted result with its 95% interval, and its trend by {every}. Trouble first, then by spend"
    if len(loops) > _MOST_LOOPS:
        note += f"; the first {_MOST_LOOPS} of {len(loops):,}"
    rows = [_row(view, loop, periods.get(loop.loop, []), *needs[loop.loop]) for loop in ranked[:_MOST_LOOPS]]
    return card(
        "loops", title, note, table(_HEADINGS, rows, "loops stacks"), sql=of_selection("by_loop", view.selection)
    )


def _row(view: View, loop: LoopReport, periods: list[Period], alerts: int, stuck: int) -> list[Node]:
    def to(path: str, label: Node, classes: str = "", **more: str) -> Node:
        return link(label, view.address.to(path, loop=loop.loop, **more), classes)

    runs = words.count(loop.runs, "run") + f" · {loop.running:,} live" * bool(loop.running)
    costs = [period.cost_per_accepted_usd for period in periods]
    known = [cost for cost in costs if cost is not None]
    trend = sparkline(costs, f"From {words.usd(known[0])} to {words.usd(known[-1])}") if known else None
    advised = loop.stopping.advised_runs
    needs = [
        to("/alerts", badge(words.count(alerts, "alert"), "warn")) if alerts else None,
        to("/runs", badge(f"{stuck:,} stuck", "stop"), status="stuck") if stuck else None,
    ]
    return [
        [to("/loop/cost", loop.loop, "link strong"), box("detail", runs)],
        [
            box("strong", caveats.cost_per_result(loop)),
            box("detail", caveats.under_cost_per_result(loop)),
            flags(caveats.of_loop(loop, caveats.OF_COST_PER_RESULT)),
        ],
        None if trend is None else to("/loop/cost", trend),
        [box("strong", words.percent(loop.acceptance)), _outcomes(loop), flags(caveats.of_loop(loop, ("pending",)))],
        [box("strong", words.usd(loop.spend_usd)), flags(caveats.of_loop(loop, ("subscription",)))],
        [
            box("strong", words.usd(loop.stopping.spent_after_usd)),
            box("detail", to("/loop/progress", words.count(advised, "run"), "link")) if advised else None,
        ],
        box("badges", *needs) if alerts or stuck else None,
    ]


def _outcomes(loop: LoopReport) -> Node:
    counts = {"accepted": loop.accepted, "rejected": loop.rejected, "unverified": loop.unverified}
    pieces = [html.Span(className=status, style={"flex": runs}) for status, runs in counts.items() if runs]
    return html.Div(pieces, className="outcomes", title=", ".join(f"{n:,} {status}" for status, n in counts.items()))
