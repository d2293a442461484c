"""What real frameworks exported, played again inside `ls.run`: the SDK must count and judge as the server does."""

import json
from contextlib import ExitStack

import pytest
from opentelemetry import trace

import loopscope_sdk as ls
from loopscope_collector.otlp.signals import TRACES
from loopscope_sdk.delivery.otlp import encode
from loopscope_sdk.testing import capture
from tests.dialects.ledgers import RECORDINGS, SET_UPS, ledger, recorded


def play(spans, provider):
    """Starts and ends each span in the recorded order."""
    live = {}
    moments = [(span.start_ns, 0, -span.end_ns, index) for index, span in enumerate(spans)]
    moments += [(span.end_ns, 1, -span.start_ns, index) for index, span in enumerate(spans)]
    for at_ns, ending, _, index in sorted(moments):
        span = spans[index]
        if not ending:
            parent = live.get(span.parent_span_id)
            context = parent and trace.set_span_in_context(parent)
            live[span.span_id] = provider.get_tracer(span.scope).start_span(
                span.name, context, attributes=span.attributes, start_time=at_ns
            )
            continue
        for event in span.events:
            live[span.span_id].add_event(event["name"], event["attributes"], event["time_ns"])
        if span.error:
            live[span.span_id].set_status(trace.StatusCode.ERROR)
        live[span.span_id].end(at_ns)


def traces(set_up):
    by_id = {}
    for span in sorted(recorded(set_up), key=lambda span: span.start_ns):
        if span.signal == "trace":
            by_id.setdefault(span.trace_id, []).append(span)
    return list(by_id.values())


@pytest.mark.parametrize("set_up", SET_UPS)
def test_the_sdk_counts_what_was_billed_and_agrees_with_the_ledger(set_up, provider):
    billed = json.loads((RECORDINGS / f"{set_up}.bill.json").read_text()).values()
    counted = []
    for spans in traces(set_up):
        with capture() as captured, ls.run("replayed") as run:
            play(spans, provider)
        [rows] = ledger(TRACES.from_protobuf(encode(captured.spans)).spans).values()
        found = [(finding.kind, finding.iteration, finding.severity) for finding in run.findings]
        assert found == [(row.kind, row.iteration, row.severity) for row in rows.findings]
        assert (run.iterations, run.stop_iteration) == (rows.run["iterations"], rows.run["stop_iteration"])
        assert (run.cost_usd or 0) == rows.run["token_picos"] / 10**12
        if run.iterations:
            counted.append((run.iterations, run.tokens))
    assert counted == [(bill["model_calls"], bill["input_tokens"] + bill["output_tokens"]) for bill in billed]


def act(tracer, script):
    """`m` is a model call and `t` a tool call; `A(…)` and `T(…)` are an agent's and a tool's span around others."""
    with ExitStack() as outermost:
        stacks = [outermost]
        for letter in script.replace("(", "").replace(" ", ""):
            if letter == ")":
                stacks.pop().close()
                continue
            operation = {"m": "chat", "a": "invoke_agent", "t": "execute_tool"}[letter.lower()]
            attributes = {"gen_ai.operation.name": operation}
            if letter == "m":
                attributes |= {"gen_ai.request.model": "gpt-5-mini", "gen_ai.usage.input_tokens": 100}
            stacks.append(ExitStack())
            stacks[-1].enter_context(tracer.start_as_current_span(operation, attributes=attributes))
            if letter.islower():
                stacks.pop().close()


@pytest.mark.parametrize(
    ("script", "turns"),
    [
        ("A(mt mt m) m", 3),
        ("m A(mt mt m)", 3),
        ("mm A(mt m) m A(m) t m", 3),
        ("A(m T(A(mm)) m) m", 2),
        ("m T(A(mmm)) m", 2),
        ("T(A(mmm)) mm", 2),
        ("A(t) mm", 2),
        ("m" * 20, 20),
    ],
)
def test_a_call_beside_the_agent_costs_the_run_and_is_no_turn(script, turns, provider):
    with capture() as captured, ls.run("routed") as run:
        act(provider.get_tracer("framework"), script)
    [rows] = ledger(TRACES.from_protobuf(encode(captured.spans)).spans).values()
    assert run.iterations == rows.run["iterations"] == turns
    assert run.tokens == 100 * script.count("m")
    assert run.stop_iteration is rows.run["stop_iteration"] is None
