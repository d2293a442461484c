"""The loop itself: launch, record, check, and again."""

import math
import os
import time
from contextlib import suppress
from pathlib import Path

from loopscope.errors import LoopscopeError
from loopscope_cli.terminal import counted
from loopscope_cli.wrap import wording
from loopscope_cli.wrap.agent import Agent, Launch
from loopscope_cli.wrap.backoff import Backoff
from loopscope_cli.wrap.check import Checked, run_check
from loopscope_cli.wrap.display import Display, clock, plain
from loopscope_cli.wrap.environment import agent_environment
from loopscope_cli.wrap.interruption import Interruption
from loopscope_cli.wrap.plan import Plan
from loopscope_sdk import Run, Turn, harness

_RESULT_CHARS = 2_000
_INTENT_CHARS = 2**16


def read_intent(plan: Plan) -> str | None:
    if plan.intent:
        with suppress(OSError), plan.intent.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(_INTENT_CHARS).strip()
    return None


class Turns:
    def __init__(
        self, plan: Plan, run: Run, display: Display, interruption: Interruption, check_seconds: float
    ) -> None:
        self._plan, self._run, self._display, self._interruption = plan, run, display, interruption
        self._agent = Agent(plan, display, interruption)
        self._backoff = Backoff(plan.wait_seconds)
        self._deadline = time.monotonic() + (plan.budget.seconds or math.inf)
        self._last_check_seconds = 2 * check_seconds + 5  # work that --max-time cut short still gets its verdict
        self._shown = 0  # findings

    def take_all(self) -> None:
        """Raises LoopscopeError where the agent cannot run."""
        while not self._run.should_stop:
            if self._interruption.signals:
                harness.end_as(self._run, "abandoned")
                return
            self._take_one()

    def _take_one(self) -> None:
        run, began = self._run, time.monotonic()
        before = run.tokens, run.cost_usd or 0.0, run.unpriced_calls
        with run.turn() as turn:
            try:
                with self._display.live(f"turn {turn.number}: agent"):
                    env = agent_environment(os.environ, self._plan, run, turn)
                    launch = self._agent.launch(env, min(self._plan.turn_seconds, self._left()))
            except LoopscopeError:
                harness.discard(turn)
                raise
            if launch.did_nothing:
                harness.discard(turn)
                self._wait(launch)
                return
            self._backoff = Backoff(self._plan.wait_seconds)
            checked = self._record(turn, launch)
        spent = run.tokens - before[0], (run.cost_usd or 0.0) - before[1], run.unpriced_calls - before[2]
        facts = [*wording.turn_facts(launch, checked), *wording.spending(*spent), clock(time.monotonic() - began)]
        self._display.say(f"turn {turn.number}: {', '.join(facts)}")
        for finding in run.findings[self._shown :]:
            self._display.say(wording.finding_line(finding))
        self._shown = len(run.findings)
        if warning := wording.unseen_cost(launch, self._plan.budget, unpriced=spent[2]):
            self._display.warn(warning)

    def _record(self, turn: Turn, launch: Launch) -> Checked | None:
        for call in launch.calls or self._agent.meter.unseen:
            harness.printed(turn, *call)
        turn.state(launch.state, files=launch.files, protected_changed=launch.protected_changed)
        if intent := read_intent(self._plan):
            turn.intent(intent)
        checked = None
        if self._plan.check and not self._interruption.signals:
            seconds = min(self._plan.turn_seconds, max(self._left(), self._last_check_seconds))
            with turn.checking() as check, self._display.live(f"turn {turn.number}: check"):
                checked = run_check(self._plan.check, self._plan, seconds, self._display, self._interruption)
                if self._interruption.signals and not checked.exit.ok:
                    checked = None
                else:
                    check.result(checked.exit.ok, checked.score, results=checked.results)
        # To the detector a launch is one call: it repeats when the same work and prompt lead to the same outcome.
        outcome = plain((checked or launch).exit.output[-_RESULT_CHARS:])
        turn.tool(Path(self._plan.command[0]).name, args=launch.given, result=outcome, error=not launch.exit.ok)
        return checked

    def _wait(self, launch: Launch) -> None:
        if self._interruption.signals:
            return
        last_words = plain(launch.exit.output[-_RESULT_CHARS:]).strip()
        what = f"The agent {wording.failure(launch.exit)} with no usage and no change"
        seconds = self._backoff.after(last_words)
        if seconds is None:
            times = counted(self._backoff.launches, "time")
            raise LoopscopeError(f"{what}, {times} in a row." + (f" It said:\n{last_words}" if last_words else ""))
        said = last_words.rpartition("\n")[2][:200]
        self._display.say(f"{what}, which is no turn. Next try in {clock(seconds)}. {said}".rstrip())
        self._interruption.sleep(min(seconds, self._left()))

    def _left(self) -> float:
        return self._deadline - time.monotonic()
