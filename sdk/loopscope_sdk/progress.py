"""A run's iterations, as far as this process knows them: what they cost, what the detector makes of them, and whether
to go on. Callers hold the run's lock."""

import sys
import time
from collections import deque
from typing import NamedTuple

from loopscope import conventions as names
from loopscope.findings import CheckResult, Detector, Thresholds
from loopscope_sdk import session
from loopscope_sdk.budget import spent
from loopscope_sdk.faults import guarded, warn_once
from loopscope_sdk.guidance import NO_GUIDANCE
from loopscope_sdk.plan import Plan
from loopscope_sdk.tally import Tally
from loopscope_sdk.work import Call, Work

_MOST_REPLAYED = 200  # iterations that are judged again if the server's guidance comes after them


class Stop(NamedTuple):
    exit_reason: str
    why: str


class Progress:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.tally = Tally(session.current.guidance.get(plan.loop, NO_GUIDANCE))
        self.outside = Work(0)
        self.latest: Work | None = None
        self.iterations = 0
        self.inferring = True  # until the first explicit turn, each of the agent's model calls opens an iteration
        self.verdict: bool | None = None
        self.escalation: str | None = None
        self.claimed = False
        self.files: set[str] = set()
        self.detector = self._new_detector()
        self._own_depth = sys.maxsize
        self._unjudged: deque[Work] = deque()
        self._early: list[Work] | None = [] if self.tally.guidance is NO_GUIDANCE else None
        self._last_checked: Work | None = None
        self._ratchet: bool | None = None
        self._began = time.monotonic()

    @property
    def accepted(self) -> bool | None:
        """The run's own verdict; else whether its last checked iteration passed; else whether it kept any."""
        if self.verdict is not None:
            return self.verdict
        works = [*reversed(self._unjudged), *filter(None, [self._last_checked])]
        checked = [work.passed for work in works if work.passed is not None]
        kept = [found for found in (self._ratchet, *(work.kept for work in works)) if found is not None]
        return checked[0] if checked else any(kept) if kept else None

    @property
    def passing(self) -> bool:
        return bool(self.latest and self.latest.passed)

    def stop(self) -> Stop | None:
        plan, tally = self.plan, self.tally
        if self.escalation is not None:
            return Stop("escalated", self.escalation)
        if self.verdict or (self.passing and not plan.keep_going):
            return Stop("accepted", "")
        self.heed_guidance()
        usd = tally.usd or 0.0 if plan.budget.usd is not None else 0.0
        seconds, files = time.monotonic() - self._began, len(self.files)
        if limit := spent(
            plan.budget, iterations=self.iterations, usd=usd, tokens=tally.tokens, seconds=seconds, files=files
        ):
            return Stop("budget", f"The run has spent its budget of {limit}.")
        if plan.stop_when_stuck and self.detector.stop_iteration is not None:
            evidence = [finding.evidence for finding in self.detector.findings if finding.severity == "stop"]
            return Stop("stagnation", evidence[-1] if evidence else "Runs of this loop seldom succeed from here.")
        return None

    def take_turns(self) -> None:
        """The run numbers its own turns, so the calls before the first belong to none."""
        if self.inferring:
            self.inferring = False
            self._restart()

    def begin(self) -> Work:
        self.iterations += 1
        self.latest = Work(self.iterations)
        self._unjudged.append(self.latest)
        return self.latest

    def discard(self, work: Work) -> None:
        self._unjudged.remove(work)
        if work is self.latest:
            self.iterations, self.latest = self.iterations - 1, None

    def end(self, work: Work) -> None:
        """Turns that overlap are judged in the order in which they began, as on the server."""
        work.ended = True
        self.heed_guidance()
        while self._unjudged and self._unjudged[0].ended:
            self._judge(self._unjudged.popleft())

    def finish(self) -> None:
        if self.inferring and self.latest:
            self.end(self.latest)
        self._warn_of_unpriced(self.outside)
        self.detector.finish(self.claimed, self.accepted)

    def holder(self, work: Work | None) -> Work:
        """Where something goes that happened in that turn, or in none."""
        return work or (self.inferring and self.latest) or self.outside

    def model(self, call: Call, work: Work | None) -> Call:
        """Returns the call as it is counted, which may be an earlier report of it."""
        if twin := self.tally.twin(call, self.holder(work)):
            by_counts = twin.response_id != call.response_id or not call.response_id
            self.tally.merge(twin, *((twin, call) if by_counts and twin.forwarded else (call, twin)))
            return twin
        if call.check is None and not call.embedding and call.depth <= self._own_depth:
            if self.inferring and work is None:
                if call.depth < self._own_depth:
                    self._restart()
                elif self.latest:
                    self.end(self.latest)
                self.begin()
            self._own_depth = call.depth
        self.tally.count(call, self.holder(work))
        return call

    def check(self, result: CheckResult, score: float | None, work: Work) -> None:
        if result.passed is not None or result.name not in work.checks:
            work.checks[result.name] = result
        work.check_score = work.check_score if score is None else score
        if work.ended and work not in self._unjudged:
            self._note_outcome(work)

    def heed_guidance(self) -> None:
        if self._early is None or self.plan.loop not in session.current.guidance:
            return
        early, self._early = self._early, None
        self.tally.guidance = session.current.guidance.get(self.plan.loop, NO_GUIDANCE)
        for work in (self.outside, *early, *self._unjudged):
            for call in work.calls:
                self.tally.reprice(call)
        self.detector = self._new_detector()
        for work in early:
            self._see(work)

    def _note_outcome(self, work: Work) -> None:
        if work.passed is not None and (self._last_checked is None or self._last_checked.number < work.number):
            self._last_checked = work
        if work.kept is not None:
            self._ratchet = self._ratchet or work.kept

    def _judge(self, work: Work) -> None:
        self._note_outcome(work)
        self._warn_of_unpriced(work)
        self._see(work)
        if self._early is not None:
            self._early.append(work)
            if len(self._early) > _MOST_REPLAYED:
                self._early = None

    @guarded
    def _see(self, work: Work) -> None:
        own_depth = 0 if self._own_depth == sys.maxsize else self._own_depth
        self.detector.see(work.step(own_depth, self.tally.guidance.waiting_tools))

    def _warn_of_unpriced(self, work: Work) -> None:
        # `wrap` says so in its own words.
        if not self.tally.unpriced or self.plan.budget.usd is None or self.plan.described[names.HARNESS] == "wrap":
            return
        for call in work.calls:
            if call.picos is None:
                warn_once(
                    "Loopscope CANNOT ENFORCE the dollar budget of loop %r: a call to model %r is unpriced (%s). "
                    "Set a budget in tokens or iterations too.",
                    self.plan.loop,
                    call.model,
                    "pass usd=, or give the server a price for it" if call.usage else "its usage is not known",
                )

    def _restart(self) -> None:
        if self.iterations:
            self.outside.calls += [call for work in (*(self._early or ()), *self._unjudged) for call in work.calls]
            self.iterations, self.latest, self.detector = 0, None, self._new_detector()
            self._unjudged.clear()
            self._early = None if self._early is None else []

    def _new_detector(self) -> Detector:
        guidance, thresholds = self.tally.guidance, Thresholds()
        for changed in filter(None, (guidance.thresholds, self.plan.thresholds)):
            thresholds = thresholds.overridden(changed)
        return Detector(self.plan.brief, thresholds, guidance.calibration)
