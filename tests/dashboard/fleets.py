"""Small loops whose figures can be worked out by hand."""

from tests.otlp import Trace

HOSTILE = "<img src=//outside.invalid/x onerror=alert(1)><b>b</b>&amp;%{x}'\"`{0}`"


def run_of(run_id, loop, turns=1, accepted=True, usd=1.0, start=None, ended=True, **said):
    """Each turn costs `usd`. A run that has not ended lacks its own span."""
    trace = Trace(start)
    run = trace.run(run_id, loop, accepted=accepted, **said)
    for number in range(1, turns + 1):
        turn = trace.iteration(run, number, score=number)
        trace.model(turn, input_tokens=1_000 * number, cost__usd=usd)
        trace.tool(turn, args=f"step {number}", result=f"result {number}")
    return trace.spans if ended else trace.spans[1:]


def hostile_run(run_id, version, start):
    """Markup wherever a sender can put text."""
    trace = Trace(start)
    said = {"task": HOSTILE, "version": version, "intent": HOSTILE, f"tag__{HOSTILE}": HOSTILE, "claimed": True}
    run = trace.run(run_id, HOSTILE, **said)
    for number in range(1, 4):
        turn = trace.iteration(run, number, score=number)
        trace.model(turn, input_tokens=1_000 * number, model=HOSTILE, cost__usd=0.5)
        trace.tool(turn, HOSTILE, args=HOSTILE, result=HOSTILE, error=True)
        trace.check(turn, number == 3, name=HOSTILE, check__failing=[HOSTILE] if number < 3 else None)
    return trace.spans
