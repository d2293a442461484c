"""Loops' figures over time."""

from loopscope.analysis.economics import FEW_RESULTS
from loopscope.report.shapes import Period
from loopscope.report.splits import Every
from loopscope_dashboard.view import View

Trends = tuple[Every, dict[str, list[Period]]]

_LONGER: dict[Every, Every] = {"hour": "day", "day": "week", "week": "month"}
_FEWEST_PERIODS = 4


def detailed(view: View) -> Trends:
    return view.of_selected_runs("over time", view.reports.over_time)


def steady(view: View) -> Trends:
    """By a longer period where the usual one holds so few results that a cost per result would be mostly noise."""
    every, loops = found = detailed(view)
    periods = [period for each in loops.values() for period in each]
    if every not in _LONGER or sum(period.accepted for period in periods) >= FEW_RESULTS * len(periods):
        return found
    longer = view.of_selected_runs(("over time", every), lambda runs: view.reports.over_time(runs, _LONGER[every]))
    return longer if max(map(len, longer[1].values()), default=0) >= _FEWEST_PERIODS else found
