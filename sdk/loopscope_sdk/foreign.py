"""What another library's span adds to its run's budget and to the detector's view, as the server's ledger sees it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from loopscope import conventions as names
from loopscope.dialects import Reading
from loopscope.findings import CheckResult, ToolUse
from loopscope.spans import Span
from loopscope_sdk.scope import Scope
from loopscope_sdk.tools import count_tool
from loopscope_sdk.values import amount, flag, number, text, texts
from loopscope_sdk.work import Call, Work


@dataclass(slots=True, eq=False)
class Foreign:
    """A span that is open inside a run. Its children end before it does."""

    scope: Scope
    parent: Foreign | None
    read: Callable[[], Reading | None]  # what it says of itself so far
    kind: str | None = None
    below: list[tuple[Call, Work]] = field(default_factory=list)  # the calls counted under it

    def depth(self) -> int:
        """The agent and tool spans above it."""
        depth, above = 0, self.parent
        while above:
            if above.kind is None and (reading := above.read()):
                above.kind = reading.kind
            depth, above = depth + (above.kind in ("agent", "tool")), above.parent
        return depth


def count(foreign: Foreign, span: Span, reading: Reading | None) -> None:
    scope, attributes = foreign.scope, span.attributes
    progress = scope.journal.progress
    stated = amount(attributes.get(names.COST_USD), "a span's cost")
    usd = reading.stated_usd if stated is None and reading else stated
    with scope.journal.lock:
        if reading and reading.kind == "tool":
            name, failed = reading.name or span.name, span.error or reading.error
            use = ToolUse(name, reading.args, reading.result, failed, attributes.get(names.WAITING) is True)
            count_tool(scope, use, foreign.depth(), usd, texts(attributes.get(names.FILES)))
        elif reading and (reading.kind in ("model", "embedding") or reading.usage):
            _count_model(foreign, span, reading, usd)
        else:
            minutes = amount(attributes.get(names.COST_MINUTES), "a span's minutes")
            progress.tally.cost(stated, minutes, scope.work or progress.outside)
        if attributes.get(names.SPAN) == names.CHECK_SPAN:
            result = CheckResult(text(attributes.get(names.CHECK_NAME)) or span.name, None)
            result.passed = flag(attributes.get(names.PASSED), "a span's `passed`")
            progress.check(result, number(attributes.get(names.SCORE), "a score"), progress.holder(scope.work))
        if foreign.parent:
            foreign.parent.below += foreign.below


def _count_model(foreign: Foreign, span: Span, reading: Reading, usd: float | None) -> None:
    """A span above others that carry usage repeats them: as an agent's sum, or as a second view of one call."""
    scope, progress = foreign.scope, foreign.scope.journal.progress
    call = Call(
        reading.provider,
        reading.model,
        reading.usage,
        span.start_ns,
        reading.tier,
        reading.response_id,
        usd,
        span.error or reading.error,
        embedding=reading.kind == "embedding",
        forwarded=True,
        depth=foreign.depth(),
        check=scope.check,
    )
    is_call = reading.kind != "agent"
    views = [(inner, work) for inner, work in foreign.below if not is_call or inner.depth == call.depth]
    if is_call and len(views) == 1:
        progress.tally.merge(views[0][0], views[0][0], call)
    elif not views or (call.usage and not any(inner.usage for inner, _ in views)):
        for inner, work in views:
            if not inner.error:
                call.model, call.provider = call.model or inner.model, call.provider or inner.provider
                progress.tally.withdraw(inner, work)
        foreign.below.append((progress.model(call, scope.work), progress.holder(scope.work)))
