"""Spans from other instrumentation."""

import contextvars
import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace import SpanLimits, TracerProvider, sampling
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import loopscope_sdk as ls
from tests.sdk.collector import run_program

AGENT = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "helper"}
TOOL = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "bash"}


def chat(inputs=1000, outputs=100, reply=None):
    """With the usual counts it costs $0.00045 at gpt-5-mini's list price."""
    found = {"gen_ai.usage.input_tokens": inputs, "gen_ai.usage.output_tokens": outputs, "gen_ai.response.id": reply}
    found |= {"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-5-mini"}
    return {name: value for name, value in found.items() if value is not None}


def call(tracer, attributes=None, **options):
    tracer.start_span("call", attributes=attributes or chat(), **options).end()


def test_only_spans_inside_a_run_are_forwarded_and_each_is_stamped(captured, tracer):
    call(tracer)
    with tracer.start_as_current_span("request") as request, ls.run("fix", id="r1") as run:
        call(tracer)
        with run.turn() as turn, tracer.start_as_current_span("step"):
            call(tracer)
    call(tracer)
    planning, inner, step, iteration, whole = captured.spans
    stamp = {"loopscope.run.id": "r1", "loopscope.loop": "fix"}
    assert (planning.attributes, inner.attributes) == (chat() | stamp, chat() | stamp | {"loopscope.iteration": 1})
    assert step.parent.span_id == iteration.context.span_id
    assert whole.parent == request.get_span_context()
    assert (turn.number, run.iterations, run.tokens) == (1, 1, 2200)


def test_the_applications_exporter_gets_its_spans_unchanged(captured, provider, tracer):
    exporter = InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    whole = chat() | {"gen_ai.prompt.0.content": "a long question"}
    with ls.run("fix") as run, run.turn():
        call(tracer, whole)
    assert [dict(span.attributes) for span in exporter.get_finished_spans()] == [whole]
    assert "gen_ai.prompt.0.content" not in captured.spans[0].attributes


def test_forwarded_calls_spend_the_budget_with_no_init(tracer):
    with ls.run("fix", budget=ls.Budget(usd=0.001)) as run:
        for _ in run:
            call(tracer)
    assert (run.iterations, run.cost_usd, run.exit_reason) == (3, 0.00135, "budget")


def test_a_call_in_a_thread_counts_by_a_copied_context_or_by_its_parent_alone(captured, tracer):
    with ls.run("fix") as run, run.turn(), ThreadPoolExecutor() as pool:
        pool.submit(contextvars.copy_context().run, call, tracer).result()
        pool.submit(call, tracer, context=trace.set_span_in_context(trace.get_current_span(), Context())).result()
        call(tracer, context=Context())
    assert [found.iteration for found in captured.run.calls] == [1, 1, 1]


def test_a_call_that_outlasts_its_run_is_still_sent_and_a_later_one_is_not(captured, tracer):
    with ls.run("fix") as run, run.turn():
        span, stale = tracer.start_span("call", attributes=chat()), contextvars.copy_context()
    ending = threading.Thread(target=span.end)
    ending.start()
    ending.join()
    stale.run(call, tracer)
    assert (len(captured.run.calls), run.tokens) == (1, 1100)


@pytest.mark.parametrize("reply", ["resp_1", None])
@pytest.mark.parametrize("ours_first", [False, True])
def test_a_call_that_the_agent_also_reports_counts_once(tracer, reply, ours_first):
    with ls.run("fix") as run, run.turn() as turn:
        for number in range(2):  # two calls with the same counts
            own_id = reply and f"{reply}{number}"
            span = tracer.start_span("call", attributes=chat(reply=own_id))
            if not ours_first:
                span.end()
            turn.model(model="gpt-5-mini", input_tokens=1000, output_tokens=100, response_id=own_id)
            if ours_first:
                span.end()
    assert (run.tokens, run.cost_usd) == (2200, 0.0009)


def test_growing_reports_meet_their_instrumented_call_at_the_last(tracer):
    with ls.run("fix") as run, run.turn() as turn:
        call(tracer)
        for outputs in (1, 100):
            turn.model(model="gpt-5-mini", input_tokens=1000, output_tokens=outputs, response_id="resp_1")
    assert run.tokens == 1100


def test_two_instrumentations_of_one_call_fill_each_others_gaps(provider, tracer):
    with ls.run("fix") as run, tracer.start_as_current_span("outer", attributes=chat()):
        call(provider.get_tracer("inner.library"), chat(None, None))
    assert (run.iterations, run.tokens, run.unpriced_calls) == (1, 1100, 0)


@pytest.mark.parametrize(("children", "tokens"), [(2, 2200), (0, 2200)])
def test_an_agents_sum_counts_only_where_no_child_has_usage(tracer, children, tokens):
    with ls.run("fix") as run, tracer.start_as_current_span("agent", attributes=chat(2000, 200) | AGENT):
        for _ in range(children):
            call(tracer)
    assert run.tokens == tokens


def test_calls_with_no_usage_are_covered_by_their_agents_sum(tracer):
    with ls.run("fix") as run, tracer.start_as_current_span("agent", attributes=chat(2000, 200) | AGENT):
        call(tracer, chat(None, None))
        call(tracer, chat(None, None))
    assert (run.iterations, run.cost_usd, run.unpriced_calls) == (2, 0.0009, 0)


def test_with_no_turns_each_of_the_agents_own_calls_is_an_iteration(tracer):
    with ls.run("fix", budget=ls.Budget(iterations=3)) as run, tracer.start_as_current_span("agent", attributes=AGENT):
        while not run.should_stop:
            with (
                pytest.raises(OSError, match="429"),
                tracer.start_as_current_span("refused", attributes=chat(None, None)),
            ):
                raise OSError("429")
            call(tracer)
            with tracer.start_as_current_span("tool", attributes=TOOL):
                call(tracer)  # a sub-agent's
            call(tracer, chat(10, None) | {"gen_ai.operation.name": "embeddings"})
            if run.tokens > 6000:
                break
    assert (run.iterations, run.tokens) == (3, 3 * 2210)


@pytest.mark.parametrize("tools_are_traced", [False, True])
def test_calls_with_no_tool_are_idle_only_where_tools_would_show(tracer, tools_are_traced):
    with ls.run("fix") as run:
        call(tracer)
        if tools_are_traced:
            call(tracer, TOOL)
        for _ in range(20):
            call(tracer)
    assert (run.stop_iteration is not None) == tools_are_traced


def test_a_framework_that_finishes_past_the_budget_was_not_cut_short(tracer):
    with ls.run("fix", budget=ls.Budget(iterations=1)) as run:
        call(tracer)
        call(tracer)
        run.verdict(False)
    assert (run.iterations, run.exit_reason) == (2, "ended")


def test_an_evaluation_is_a_check(tracer):
    with ls.run("fix", budget=ls.Budget(iterations=5)) as run:
        for turn in run:
            with tracer.start_as_current_span("call", attributes=chat()) as span:
                label = "pass" if turn.number == 2 else "fail"
                result = {"gen_ai.evaluation.name": "facts", "gen_ai.evaluation.score.label": label}
                span.add_event("gen_ai.evaluation.result", result)
    assert (run.iterations, run.accepted) == (2, True)


@pytest.mark.parametrize(
    ("sampler", "drops"),
    [
        (sampling.ALWAYS_OFF, True),
        (sampling.TraceIdRatioBased(0.99), True),
        (sampling.ParentBased(sampling.ALWAYS_OFF), False),
        (sampling.ALWAYS_ON, False),
    ],
)
def test_no_sampler_drops_our_spans_and_one_that_can_drop_calls_gets_a_warning(captured, warned, sampler, drops):
    own = TracerProvider(sampler, shutdown_on_exit=False)
    ls.init(tracer_provider=own)
    tracer = own.get_tracer("another.library")
    with tracer.start_as_current_span("request"), ls.run("fix") as run, run.turn():
        call(tracer)
    assert [span.name for span in captured.spans][-2:] == ["iteration", "fix"]
    assert ["can drop model calls" in warning for warning in warned()] == [True] * drops
    assert drops or run.tokens == 1100


def test_usage_lost_to_a_limit_on_attributes_gets_a_warning(captured, monkeypatch, warned):
    monkeypatch.setattr(logging.getLogger("opentelemetry.attributes"), "disabled", True)
    own = TracerProvider(span_limits=SpanLimits(max_span_attributes=2), shutdown_on_exit=False)
    ls.init(tracer_provider=own)
    crowded = {"gen_ai.usage.input_tokens": 5, "gen_ai.operation.name": "chat", "gen_ai.request.model": "m"}
    # OpenTelemetry has dropped the oldest attribute in some releases and the newest in others.
    with ls.run("fix") as run, run.turn():
        call(own.get_tracer("another.library"), crowded)
        call(own.get_tracer("another.library"), dict(reversed(crowded.items())))
    assert "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT" in warned()[0]


PROVIDER_PROGRAM = """
import os
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider

tracer = trace.get_tracer("a.library")  # before any provider, as libraries do
ls.init()
if os.environ["OWN"]:
    trace.set_tracer_provider(own := TracerProvider())
with ls.run("fix", task="t") as run, run.turn():
    tracer.start_span("call", attributes={"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 7}).end()
ls.flush(60)
print(run.tokens, not os.environ["OWN"] or trace.get_tracer_provider() is own)
"""


def test_a_provider_that_the_application_sets_after_init_stays_its_own(collector):
    done = run_program(PROVIDER_PROGRAM, LOOPSCOPE_URL=collector.url, OWN="1")
    assert (done.stdout, done.stderr, len(collector.spans)) == ("7 True\n", "", 3)


def test_with_no_provider_calls_arrive_whatever_the_environment_samples_or_limits(collector):
    hostile = {"OTEL_TRACES_SAMPLER": "always_off", "OTEL_ATTRIBUTE_COUNT_LIMIT": "1"}
    hostile |= {"OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT": "2", "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT": "1"}
    done = run_program(PROVIDER_PROGRAM, LOOPSCOPE_URL=collector.url, OWN="", **hostile)
    assert (done.stdout, done.stderr, len(collector.spans)) == ("7 True\n", "", 3)
    assert collector.attributes("run")[0]["loopscope.exit_reason"] == "ended"
