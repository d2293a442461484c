"""The flags beside a figure. A loop's come from its report, so they say what the terminal says."""

from loopscope.analysis.economics import FEW_RESULTS, Economics
from loopscope.report.shapes import Summary
from loopscope_dashboard import words
from loopscope_dashboard.parts.cards import Flag

OF_COST_PER_RESULT = ("unverified", "unpriced", "few_results", "few_runs_dominate")
OF_ACCEPTANCE = ("unverified", "pending")
OF_SPEND = ("unpriced", "subscription")

_BOUNDS = {"exact": "", "upper": "≤ ", "lower": "≥ ", "neither": "≈ "}


def cost_per_result(figures: Economics) -> str:
    cost = figures.cost_per_accepted_usd
    return words.UNKNOWN if cost is None else _BOUNDS[figures.cost_per_accepted_bound] + words.usd(cost)


def under_cost_per_result(figures: Economics) -> str:
    """Its interval, or what can be said where there is no such figure."""
    if not figures.accepted:
        return "none accepted"
    if figures.cost_per_accepted_usd is None:
        return f"{words.compact(figures.tokens_per_accepted)} tokens" if figures.tokens_per_accepted else ""
    interval = figures.cost_per_accepted_interval
    return words.between(interval, words.usd) if interval else ""


def of_loop(loop: Summary, kinds: tuple[str, ...]) -> list[Flag]:
    labels = {
        "unverified": f"{words.compact(loop.unverified)} unverified",
        "unpriced": _unpriced_label(loop.unpriced_calls, loop.unpriced_minutes),
        "pending": f"{words.compact(loop.pending)} pending",
        "few_results": "small sample",
        "few_runs_dominate": "a few runs dominate",
        "subscription": "subscription",
    }
    said = {kind: " ".join(caveat.text for caveat in loop.caveats if caveat.kind == kind) for kind in kinds}
    return [Flag(labels[kind], why.replace("`", "")) for kind, why in said.items() if why]


def unpriced(calls: int, minutes: float) -> list[Flag]:
    """For a cost that is no loop's."""
    why = "Calls with no known price, and minutes with no rate, are left out: the true cost is higher."
    return [Flag(_unpriced_label(calls, minutes), why)] if calls or minutes else []


def few(results: int) -> list[Flag]:
    why = f"A figure here rests on {words.count(results, 'accepted run')}, and is rough below {FEW_RESULTS}."
    return [Flag("small sample", why)] if results < FEW_RESULTS else []


def _unpriced_label(calls: int, minutes: float) -> str:
    if calls:
        return f"{words.compact(calls)} unpriced call{'s' * (calls > 1)}"
    return f"{minutes:,g} min unpriced" if minutes else "no costs reported"
