"""A simulated agent that edits code until the tests pass.

v2 turns on prompt caching, which lowers the cost. v3 moves to a smaller model, and acceptance falls.
"""

from collections.abc import Iterator
from random import Random

from loopscope import conventions as names
from loopscope_cli.demo.simulation import DAY, SimulatedRun, start_times

LOOP = "simulated/coding"
_BUDGET = 14
_TEAMS = {"payments": "billing", "search": "ranking", "platform": "queue"}
_TESTS = ("test_parses", "test_rounds", "test_retries", "test_empty", "test_unicode", "test_limits")
_FILES = ("core", "models", "client", "parser", "cache", "api", "schema", "jobs")
_TROUBLES = ("repeats", "flips", "stalls", "wanders", "claims")


def history(dice: Random, now: float, scale: float) -> Iterator[SimulatedRun]:
    retry: tuple[str, str] | None = None
    starts = start_times(dice, now, round(440 * scale))
    for number, start in enumerate(starts, 1):
        task, team = retry or (f"issue-{1000 + number}", dice.choice(list(_TEAMS)))
        version = "v1" if start < now - 21 * DAY else "v2" if start < now - 5 * DAY else "v3"
        run = _begin(dice, number, start, task, team, version)
        trouble = dice.choice(_TROUBLES) if dice.random() < (0.55 if version == "v3" else 0.16) else None
        passed, claimed = _work(run, _TEAMS[team], version, trouble, _BUDGET)
        run.end("accepted" if passed else "ended" if claimed else "budget", {names.CLAIMED: passed or claimed})
        if passed:
            _review(run)
        retry = (task, team) if not passed and dice.random() < 0.6 else None
        yield run
    for number, (trouble, iterations) in enumerate((("repeats", 6), ("stalls", 3)), len(starts) + 1):
        run = _begin(dice, number, now - 400, f"issue-{1000 + number}", "payments", "v3")
        _work(run, "billing", "v3", trouble, iterations)
        yield run  # still running


def _begin(dice: Random, number: int, start: float, task: str, team: str, version: str) -> SimulatedRun:
    attributes = {
        names.TASK: task,
        names.VERSION: version,
        names.TAG_PREFIX + "team": team,
        names.INTENT: f"Make the failing tests of {_TEAMS[team]} pass",
        names.SCOPE: (f"{_TEAMS[team]}/*",),
        names.BUDGET_ITERATIONS: _BUDGET,
    }
    return SimulatedRun(dice, LOOP, f"coding-{number:04}", start, attributes)


def _work(run: SimulatedRun, package: str, version: str, trouble: str | None, budget: int) -> tuple[bool, bool]:
    """Whether the tests passed in the end, and whether the agent stopped on its own word."""
    dice = run.dice
    model = "claude-sonnet-4-5" if version == "v3" else "claude-opus-4-5"
    failing = dice.sample(_TESTS, dice.choice((1, 1, 2, 2, 3)))
    seesaw = [failing[0], next(test for test in _TESTS if test not in failing)]
    context, cached, files = dice.randint(14_000, 22_000), 0, dice.sample(_FILES, len(_FILES))
    for turn in range(1, budget + 1):
        stuck = trouble if turn > 2 else None
        with run.iteration() as iteration:
            output = round(dice.lognormvariate(6.1, 0.4))
            run.model(model, context, output, *((0, 0) if version == "v1" else (cached, context - cached)))
            cached, context = context, context + output
            path, state = f"{package}/{files[0 if stuck else turn % len(files)]}.py", dice.randbytes(4).hex()
            if stuck == "repeats":
                answer, state = "ERROR: No matching distribution found for ledgerlib==4.2", "unchanged"
                context += run.tool("bash", {"command": "pip install ledgerlib==4.2"}, answer, 900, 4, error=True)
            else:
                if stuck == "flips":
                    failing, state = [seesaw[turn % 2]], f"flip-{turn % 2}"
                elif stuck == "wanders":
                    path = f"deploy/step_{turn}.py"
                    iteration[names.INTENT] = "Replace the build system, which seems to be the real problem"
                elif trouble is None and dice.random() < 0.5:
                    failing = failing[1:]
                context += _edit(run, path, state, turn)
            iteration[names.STATE] = state
            results = {test: test not in failing for test in _TESTS}
            with run.check("pytest", not failing, 18, round(1 - len(failing) / len(_TESTS), 3), results):
                context += 150 * len(failing)
        if not failing or (stuck == "claims" and turn == 4):
            return not failing, bool(failing)
    return False, False


def _edit(run: SimulatedRun, path: str, state: str, turn: int) -> int:
    added = 0
    if turn == 1 and run.dice.random() < 0.08:
        added += run.tool("bash", {"command": "cat build.log"}, "Collecting wheels…", 60_000)
    if turn <= 2 or run.dice.random() < 0.3:
        size, line = round(run.dice.lognormvariate(7.7, 0.6)), 40 * turn
        added += run.tool("read_file", {"path": path, "line": line}, f"# {path}, from line {line}", size)
    return added + run.tool("edit_file", {"path": path, "patch": f"@@ change {state}"}, f"Edited {path}", 30)


def _review(run: SimulatedRun) -> None:
    dice = run.dice
    if dice.random() < 0.12:
        run.later_cost(dice.uniform(0.02, 0.3), "human", "Code review", minutes=dice.randint(1, 2))
    if dice.random() < 0.04:
        days = dice.uniform(0.5, 6)
        run.later_verdict(days, False, "revert", "The fix broke a case that no test covers")
        run.later_cost(days, "rework", "Fixed by hand", minutes=dice.randint(2, 6))
        if dice.random() < 0.15:
            run.later_cost(days, "risk", "Refunds after the faulty release", usd=10)
