"""What each iteration adds to the run: worked out once, for every kind of finding to read."""

import re
from dataclasses import dataclass
from functools import lru_cache
from math import isfinite
from typing import TypeVar

from loopscope.findings.scores import Scores
from loopscope.findings.steps import Brief, Step, ToolUse
from loopscope.findings.thresholds import Thresholds

_REMEMBERED = 256
_SHRUNK = 0.7  # a context this much of the one before was compacted or started afresh
_EDITS = re.compile(
    r"edit(?!or)(?<!credit)|write|patch(?<!dispatch)|replace|(?:create|update|modify|save|append)_?file"
)
_SEARCHES = re.compile(r"search|grep|find|query|lookup|glob|retriev")

Key = TypeVar("Key")
Value = TypeVar("Value")


def remember(memory: dict[Key, Value], key: Key, value: Value) -> Value | None:
    """Stores the value and returns the one that it replaces. The least recently stored makes room."""
    before = memory.pop(key, None)
    memory[key] = value
    if len(memory) > _REMEMBERED:
        del memory[next(iter(memory))]
    return before


@dataclass(slots=True)
class Call:
    """A tool call that is not a declared wait."""

    use: ToolUse
    kind: str  # "edit", "search" or empty
    action: str  # the tool and its arguments
    outcome: str  # the result without its noise; empty where none was recorded
    seen_at: int | None  # the last iteration with this action and this outcome
    informs: bool  # no call has had this outcome before


@dataclass(slots=True)
class Turn:
    step: Step
    calls: list[Call]
    scores: Scores
    scored: bool
    gained: bool  # a better score, a kept attempt, fewer failing results, or a first pass
    changed: bool  # the work is different: a new state or a new edit
    new_state: bool
    informed: bool  # a call, or a check's named results, told the agent something new
    waiting: bool  # it only waited
    shrank: bool
    failing: frozenset[str] | None  # what fails now, where this iteration ran a check


class Memory:
    _context = 0
    _passed = False
    _fewest_failing = _most_passing = -1

    def __init__(self, brief: Brief, thresholds: Thresholds) -> None:
        self.scores = Scores(brief.minimize, thresholds.min_gain)
        self._calls: dict[str, int] = {}
        self._known: dict[str | int, bool] = {}  # outcomes, states and sets of failing results

    def read(self, step: Step) -> Turn:
        calls = []
        changed = informed = edited = waited = False
        for use in step.tools:
            if use.waiting:
                waited = True
                continue
            call = self._call(use, step.iteration)
            calls.append(call)
            if call.kind == "edit":
                edited = True
                changed |= not use.error and (call.seen_at is None or use.args is None)
            else:
                informed |= call.informs

        new_state = step.state is not None and not remember(self._known, f"state {step.state}", True)
        changed |= new_state or (step.state is None and not edited and bool(step.files))

        scores = self.scores
        scores.ratchet |= step.kept is not None
        scored, gained = False, bool(step.kept)
        if step.score is not None and isfinite(step.score):
            scored, gained = True, scores.add(step.iteration, step.score, step.kept)
        if step.passed and not self._passed:
            gained = self._passed = True
        failing = None
        if step.checks:
            failing, improved = self._results(step)
            gained |= improved
            informed |= not remember(self._known, hash(failing), True)

        shrank = 0 < step.context_tokens < self._context * _SHRUNK
        self._context = step.context_tokens or self._context
        waiting = waited and not calls
        return Turn(step, calls, scores, scored, gained, changed, new_state, informed, waiting, shrank, failing)

    def _call(self, use: ToolUse, iteration: int) -> Call:
        args, result = use.args, use.result
        action = f"{use.name} {args.fingerprint}" if args else use.name
        outcome = ((use.error and result.loose) or result.steady or result.fingerprint) if result else ""
        seen_at = remember(self._calls, f"{action} {outcome} {use.error}", iteration)
        informs = bool(outcome) and not remember(self._known, outcome, True)
        return Call(use, (args and args.kind) or _kind_of_tool(use.name), action, outcome, seen_at, informs)

    def _results(self, step: Step) -> tuple[frozenset[str], bool]:
        """What fails, taking the last result of each check, and whether that is the best so far."""
        failing: set[str] = set()
        passing = 0
        for check in {check.name: check for check in step.checks}.values():
            failing.update(check.failing or ([check.name] if check.passed is False else ()))
            passing += len(check.passing) or bool(check.passed)
        first = self._fewest_failing < 0
        fewer, more = first or len(failing) < self._fewest_failing, passing > self._most_passing
        if fewer:
            self._fewest_failing = len(failing)
        if more:
            self._most_passing = passing
        return frozenset(failing), (fewer or more) and not first


@lru_cache(maxsize=512)
def _kind_of_tool(name: str) -> str:
    lowered = name.lower()
    return "edit" if _EDITS.search(lowered) else "search" if _SEARCHES.search(lowered) else ""
