"""A simulated ratchet: it tries a change to a query, keeps it if the query got faster, and has a model review it."""

from collections.abc import Iterator
from random import Random

from loopscope import conventions as names
from loopscope_cli.demo.simulation import DAY, SimulatedRun, start_times

LOOP = "simulated/tuning"
_BUDGET = 30
_IDEAS = ("index", "join order", "partition", "batch size", "projection", "filter", "sort key", "cache")
_QUERIES = ("daily-revenue", "churn-cohorts", "stock-levels", "fraud-scores", "search-terms", "ad-spend")


def history(dice: Random, now: float, scale: float) -> Iterator[SimulatedRun]:
    for number, start in enumerate(start_times(dice, now, round(42 * scale)), 1):
        # The first version let the model review its own work.
        version, judge = ("self-review", "gpt-5") if start < now - 20 * DAY else ("peer-review", "claude-haiku-4-5")
        query = f"{dice.choice(_QUERIES)}-{number}"
        attributes = {
            names.TASK: query,
            names.VERSION: version,
            names.TAG_PREFIX + "team": dice.choice(("platform", "search")),
            names.INTENT: f"Lower the run time of {query}, in seconds",
            names.MINIMIZE: True,
            names.BUDGET_ITERATIONS: _BUDGET,
        }
        run = SimulatedRun(dice, LOOP, f"tuning-{number:04}", start, attributes)
        _climb(run, query, judge)
        run.end("budget")
        yield run


def _climb(run: SimulatedRun, query: str, judge: str) -> None:
    dice = run.dice
    best, context, cached = dice.uniform(20, 60), 9_000, 0
    room = 0 if dice.random() < 0.15 else dice.uniform(0.25, 0.45)  # some queries cannot be made faster
    for turn in range(1, _BUDGET + 1):
        kept = dice.random() < room * 0.95**turn
        seconds = round(best * (dice.uniform(0.82, 0.97) if kept else dice.uniform(1.01, 1.3)), 2)
        with run.iteration() as iteration:
            output = round(dice.lognormvariate(6.8, 0.4))
            run.model("gpt-5", context, output, cached // 128 * 128)
            cached, context = context, context + output
            change = {"query": query, "change": f"{dice.choice(_IDEAS)} {turn}"}
            context += run.tool("benchmark", change, f"score {seconds}", dice.randint(300, 900), seconds)
            iteration |= {names.SCORE: seconds, names.KEPT: kept}
            if kept:
                best = seconds
                with run.check("same results", True, 1):
                    run.model(judge, dice.randint(3_000, 5_000), 200)
        if turn % 12 == 0:  # the harness summarises its notes
            context, cached = 11_000, 0
