"""A run, as the agent holds it."""

from __future__ import annotations

import functools
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from types import TracebackType
from typing import Any, TypeVar

from loopscope import conventions as names
from loopscope.findings import Brief, Finding
from loopscope_sdk import session
from loopscope_sdk.blocks import Block, failure_of
from loopscope_sdk.budget import Budget
from loopscope_sdk.decorator import decorate
from loopscope_sdk.escalation import Callback, call_back, call_back_async
from loopscope_sdk.faults import guarded, warn_once
from loopscope_sdk.journal import Journal
from loopscope_sdk.plan import INTENT_CHARS, Plan, tag_attributes, threshold_text
from loopscope_sdk.progress import Progress
from loopscope_sdk.scope import current_scope
from loopscope_sdk.spans import IDS
from loopscope_sdk.turns import Turn
from loopscope_sdk.values import amount, flag, present, text, texts

F = TypeVar("F", bound=Callable[..., Any])
_NO_BUDGET = Budget()
_ADVISED_FINDINGS = 3


class Run(Block):
    """One attempt of a loop at one task. Use it in `with` or `async with`, or as a decorator.

    A known `id` continues that run, and `redoes` names an earlier run whose work this one does again. `scope` lists
    glob patterns of the files that the work is meant to touch. With `keep_going` a passing turn does not end the loop.
    `on_escalate(run, reason)` is called at the end of a run that was escalated, or stopped with no accepted result.
    """

    _harness = "sdk"

    def __init__(
        self,
        loop: str,
        *,
        id: object = None,
        task: object = None,
        version: object = None,
        intent: str | None = None,
        tags: Mapping[str, object] | None = None,
        budget: Budget | None = None,
        minimize: bool = False,
        stop_when_stuck: bool = False,
        keep_going: bool = False,
        redoes: object = None,
        scope: Iterable[str] = (),
        thresholds: Mapping[str, object] | None = None,
        on_escalate: Callback | None = None,
    ) -> None:
        self._given = {name: value for name, value in locals().items() if name != "self"}
        if not isinstance(budget, Budget):
            if budget is not None:
                warn_once("Loopscope ignored a budget that is a %s: use Budget(…).", type(budget).__name__)
            budget = _NO_BUDGET
        described = {
            names.HARNESS: self._harness,
            names.TASK: text(task),
            names.VERSION: text(version),
            names.INTENT: session.current.privacy.redacted(text(intent, INTENT_CHARS)),
            names.REDOES: text(redoes.id if isinstance(redoes, Run) else redoes),
            **((guarded(tag_attributes)(tags) or {}) if tags and not callable(tags) else {}),
        }
        self._plan = Plan(
            text(id) or f"{IDS.generate_trace_id():032x}",
            text(loop) or "unnamed",
            budget,
            Brief(bool(flag(minimize, "`minimize`")), guarded(texts)(scope) or (), budget == _NO_BUDGET),
            guarded(threshold_text)(thresholds) if thresholds else None,
            bool(stop_when_stuck),
            bool(keep_going),
            described,
        )
        self._on_escalate = on_escalate
        self._part: Journal | None = None
        self._depth = 0  # of `with` blocks

    @property
    def id(self) -> str:
        return self._plan.id

    @property
    def accepted(self) -> bool | None:
        """The run's own verdict; else whether its last checked turn passed; else whether it kept any; else None."""
        return self._read(lambda progress: progress.accepted, None)

    @property
    def iterations(self) -> int:
        return self._read(lambda progress: progress.iterations, 0)

    @property
    def exit_reason(self) -> str | None:
        """None until the loop or the run is over."""
        part = self._part
        return part and (part.exit_reason or (part.told.exit_reason if part.told else None))

    @property
    def cost_usd(self) -> float | None:
        """All that has a price. None where there are costs and none of them has one."""
        return self._read(lambda progress: progress.tally.usd, 0.0)

    @property
    def tokens(self) -> int:
        """Input plus output."""
        return self._read(lambda progress: progress.tally.tokens, 0)

    @property
    def unpriced_calls(self) -> int:
        return self._read(lambda progress: progress.tally.unpriced, 0)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self._read(lambda progress: tuple(progress.detector.findings), ())

    @property
    def stop_iteration(self) -> int | None:
        """The first turn after which Loopscope advised stopping."""
        return self._read(lambda progress: progress.detector.stop_iteration, None)

    @property
    def best_iteration(self) -> int | None:
        """The ended turn with the best score: the one to go back to."""
        return self._read(lambda progress: progress.detector.best_iteration, None)

    @property
    def advice(self) -> str:
        """What to show the agent so that it changes course. Empty while there is nothing to say."""
        recent = [found for found in self.findings if found.iteration >= self.iterations - _ADVISED_FINDINGS]
        latest = {found.kind: f"{found.evidence.rstrip('.')}. {found.advice}" for found in recent}
        return "\n".join(list(latest.values())[-_ADVISED_FINDINGS:])

    @property
    def should_stop(self) -> bool:
        """After a passing turn, an acceptance, an escalation or a spent budget; or stuck, with `stop_when_stuck`."""
        return bool(self._ask())

    def turn(self) -> Turn:
        """The next turn, for a loop that keeps its own control flow. It is given even past the budget."""
        part = self._journal()
        part.end_turns(idle_only=True)
        with part.lock:
            part.progress.take_turns()
            part.told, part.broke_off = None, False
            return Turn(part)

    def __iter__(self) -> Iterator[Turn]:
        part = self._journal()
        part.end_turns(idle_only=True)
        with part.lock:
            part.progress.take_turns()
        while not self.should_stop:
            turn = self.turn()
            turn._enter()
            try:
                yield turn
            except GeneratorExit:
                # Whether a `break` or an exception did this shows only at the run's end, so the turn's span waits.
                turn._leave()
                part.broke_off = True
                break
            turn._end()
        if not self._depth and self._part is part:
            self._exit(None)

    def __aiter__(self) -> AsyncIterator[Turn]:
        return _AsyncTurns(iter(self))

    def __call__(self, function: F) -> F:
        """Each call of the function is a run. `id`, `task`, `intent` and `tags` may be functions of its arguments."""
        return decorate(function, functools.partial(_again, type(self), self._given))

    @guarded
    def claim(self) -> None:
        """The agent says that it is done. That is no verdict, and does not end the loop."""
        self._open_progress("claim").claimed = True

    @guarded
    def verdict(self, accepted: object) -> None:
        """Accepts or rejects the run, whatever its checks said. An acceptance ends the loop."""
        self._open_progress("verdict").verdict = flag(accepted, "a verdict")

    @guarded
    def escalate(self, reason: str | None = None) -> None:
        """Hands the task to a person, and ends the loop."""
        self._open_progress("escalate").escalation = text(reason) or "escalated"

    @guarded
    def cost(self, category: str, usd: float | None = None, minutes: float | None = None) -> None:
        """Adds a cost in dollars, or in minutes of a person's time. Inside a turn it is that turn's."""
        usd, minutes = amount(usd, "a cost's `usd`"), amount(minutes, "a cost's `minutes`")
        name = (text(category) or "").strip().lower()
        if name not in names.CATEGORIES:
            usual = "tool" if minutes is None else "human"
            warn_once(
                "Loopscope has no category %r, and used %r. It has: %s.", name, usual, ", ".join(names.CATEGORIES)
            )
            name = usual
        if usd is None and minutes is None:
            warn_once("Loopscope ignored a cost with neither `usd` nor `minutes`.")
            return
        part, here = self._journal(), current_scope()
        scope = here if here and here.journal is part else part.scope
        stated = {names.COST_CATEGORY: name, names.COST_USD: usd, names.COST_MINUTES: minutes}
        scope.send("cost", {names.SPAN: names.COST_SPAN, **present(stated)})
        with part.lock:
            part.progress.tally.cost(usd, minutes, scope.work or part.progress.outside)

    def _journal(self) -> Journal:
        if self._part is None:
            self._part = Journal(self._plan, self)
            self._part.announce()
        return self._part

    def _open_progress(self, method: str) -> Progress:
        part = self._journal()
        if part.ended:
            warn_once("run.%s() came after the run's end, and was not sent. Use Client for late news.", method)
        return part.progress

    def _read(self, read: Callable[[Progress], Any], before_start: Any) -> Any:
        if self._part is None:
            return before_start
        with self._part.lock:
            guarded(self._part.progress.heed_guidance)()
            return read(self._part.progress)

    @guarded
    def _ask(self) -> bool:
        part = self._journal()
        if part.ended:
            return True
        with part.lock:
            part.told = part.progress.stop()
            return part.told is not None

    @guarded
    def _enter(self) -> None:
        self._depth += 1
        if self._depth == 1:
            if self._part and self._part.ended:
                self._part = None
            self._journal().scope.enter()

    @guarded
    def _conclude(self, error: BaseException | None) -> str | None:
        stop = self._journal().conclude(error)
        return stop.why if stop and self._on_escalate and not self._journal().inherited else None

    @guarded
    def _close(self, error: BaseException | None, escalation: str | None) -> None:
        try:
            self._journal().end(error, escalation)
        finally:
            self._journal().scope.leave()

    def _leave_block(self) -> bool:
        self._depth = max(self._depth - 1, 0)
        return not self._depth and not self._journal().ended

    def _exit(self, error: BaseException | None) -> None:
        if self._leave_block():
            reason = self._conclude(error)
            try:
                call_back(self._on_escalate, self, reason)
            finally:
                self._close(error, reason)
            guarded(session.current.run_ended)()

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._leave_block():
            reason = self._conclude(failure_of(error))
            try:
                await call_back_async(self._on_escalate, self, reason)
            finally:
                self._close(failure_of(error), reason)
            guarded(session.current.run_ended)()


class _AsyncTurns:
    """No async generator, which would be closed later and in another task."""

    def __init__(self, turns: Iterator[Turn]) -> None:
        self._turns = turns

    def __aiter__(self) -> AsyncIterator[Turn]:
        return self

    async def __anext__(self) -> Turn:
        for turn in self._turns:
            return turn
        raise StopAsyncIteration


def _again(kind: type[Run], given: dict[str, Any], *args: object, **kwargs: object) -> Run:
    per_call = [name for name in ("id", "task", "intent", "tags") if callable(given[name])]
    return kind(**given | {name: guarded(given[name])(*args, **kwargs) for name in per_call})


def current_run() -> Run | None:
    """The run that this code is inside."""
    scope = current_scope()
    run = scope and scope.journal.scope.owner
    return run if isinstance(run, Run) else None


def current_turn() -> Turn | None:
    scope = current_scope()
    return scope.owner if scope and isinstance(scope.owner, Turn) else None
