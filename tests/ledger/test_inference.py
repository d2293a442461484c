"""Runs and iterations out of spans that state neither."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.dialects.ledgers import TRACE, agent, ledger, model, only_run, span, tool

MISSING, ALSO_MISSING = "e" * 16, "f" * 16
CALL_PICOS = 450_000_000


def shape(rows):
    """Each call's iteration and kind, with a star on one that is not the agent's own."""
    return [f"{call.iteration}{call.kind[0]}{'' if call.own else '*'}" for call in rows.calls]


def test_each_model_call_opens_an_iteration_and_takes_the_tools_that_follow():
    head = agent()
    rows = only_run([head, tool(head, 1), model(head, 2), tool(head, 3), tool(head, 4), model(head, 5)])
    assert shape(rows) == ["1t", "1m", "1t", "1t", "2m"]
    assert (rows.run["run_id"], rows.run["exit_reason"], rows.run["origin"]) == (TRACE, "ended", "inferred")


@pytest.mark.parametrize(
    ("root", "loop"),
    [
        (agent(named="helper", name="invoke_agent helper"), "helper"),
        (agent(named=None, name="Planner.run"), "Planner.run"),
        (span(name="POST /chat", end=9), "shop"),
        (span(name="nightly", end=9, resource={"service.name": "unknown_service:python"}), "nightly"),
        (agent(resource={"loopscope.loop": "from-the-environment"}), "from-the-environment"),
    ],
)
def test_the_loop_is_the_agents_name_else_its_spans_else_the_services(root, loop):
    assert only_run([root, model(root, 1)]).run["loop"] == loop


def test_a_trace_with_no_call_makes_no_run():
    root = span()
    assert ledger([root, agent(root), span(root)]) == {}


def test_several_agents_in_a_trace_are_several_runs():
    root = span(end=99)
    first, second, idle = agent(root, 1, 10), agent(root, 11, 20), agent(root, 30, 31)
    runs = ledger([root, first, second, idle, model(first, 2), model(second, 12)])
    assert list(runs) == [TRACE + first.span_id, TRACE + second.span_id]


@pytest.mark.parametrize("outer", [agent(), span(end=100)])
def test_a_sub_agent_costs_its_parents_iteration_and_adds_no_turn(outer):
    delegate = tool(outer, 2, 9)
    inner = agent(delegate, 3, 8, named="researcher")
    spans = [
        outer,
        model(outer, 1),
        delegate,
        inner,
        model(inner, 4),
        tool(inner, 5),
        model(inner, 6),
        model(outer, 10),
    ]
    rows = only_run(spans)
    assert shape(rows) == ["1m", "1t", "1m*", "1t*", "1m*", "2m"]
    assert [turn.picos for turn in rows.iterations] == [3 * CALL_PICOS, CALL_PICOS]


def test_agents_that_hand_over_inside_a_workflow_share_its_turns():
    flow = span(end=99, attributes={"gen_ai.operation.name": "invoke_workflow", "gen_ai.workflow.name": "support"})
    first, second = agent(flow, 1, 5), agent(flow, 6, 9)
    rows = only_run([flow, first, second, model(first, 2), model(second, 7)])
    assert (rows.run["loop"], shape(rows)) == ("support", ["1m", "2m"])


@pytest.mark.parametrize("root_arrives", [True, False])
def test_a_call_beside_the_only_agent_costs_its_run_and_is_no_turn(root_arrives):
    root = span(end=99)
    head = agent(root, 5, 10)
    rows = only_run([model(root, 1), head, model(head, 6), model(head, 8), *[root] * root_arrives])
    assert (rows.run["run_id"], rows.run["loop"], shape(rows)) == (TRACE, "helper", ["1m*", "1m", "2m"])


def test_an_embedding_is_priced_and_opens_no_iteration():
    head = agent()
    embeds = {"gen_ai.operation.name": "embeddings", "gen_ai.request.model": "text-embedding-3-small"}
    embeds["gen_ai.system"] = "openai"
    rows = only_run([head, model(head, 1), model(head, 2, counts=(1_000_000, None), more=embeds), model(head, 3)])
    assert [turn.picos for turn in rows.iterations] == [CALL_PICOS + 20 * 10**9, CALL_PICOS]


def test_a_refused_request_and_its_retry_are_one_iteration():
    head = agent()
    refusals = [model(head, start, counts=None, error=True) for start in (2, 3)]
    assert shape(only_run([head, model(head, 1), *refusals, model(head, 4)])) == ["1m", "2m", "2m", "2m"]


def test_calls_whose_parents_have_not_arrived_are_one_running_run():
    named = {"gen_ai.agent.name": "helper"}
    rows = only_run([model(MISSING, 1, more=named), tool(MISSING, 2), model(ALSO_MISSING, 3, more=named)])
    assert (rows.run["run_id"], rows.run["loop"], rows.run["ended_at"]) == (TRACE, "helper", None)
    assert rows.run["iterations"] == 2


def test_a_sub_agent_adds_no_run_and_no_turn_before_its_parent_arrives():
    inner = agent("d" * 16, 3, 8)
    working = [model(MISSING, 1), model(inner, 4), model(inner, 6)]
    for spans in (working, [*working, inner]):
        rows = only_run(spans)
        assert (shape(rows), rows.run["ended_at"]) == (["1m", "1m*", "1m*"], None)


def test_a_finished_agent_stays_a_run_while_the_next_in_its_trace_works():
    done = agent(MISSING, 1, 5)
    runs = ledger([done, model(done, 2), model(ALSO_MISSING, 7)])
    assert {run_id: rows.run["exit_reason"] for run_id, rows in runs.items()} == {
        TRACE + done.span_id: "ended",
        TRACE: None,
    }


def test_a_root_whose_parent_is_in_another_process_ends_its_run():
    root = span(MISSING, end=9, attributes={"otel.parent_is_remote": True})
    assert only_run([root, model(root, 1)]).run["exit_reason"] == "ended"


def test_calls_whose_step_spans_were_filtered_out_are_still_their_agents():
    head = agent(more={"gen_ai.usage.input_tokens": 2000, "gen_ai.usage.output_tokens": 200})
    rows = only_run([head, model(MISSING, 1), tool(MISSING, 2), model(ALSO_MISSING, 3)])
    assert (shape(rows), rows.run["input_tokens"], rows.run["exit_reason"]) == (["1m", "1t", "2m"], 2000, "ended")


def test_a_framework_inside_a_stated_run_with_no_turns_gets_iterations():
    run = span(end=99, attributes={"loopscope.span": "run", "loopscope.run.id": "r1", "loopscope.loop": "ours"})
    head = agent(run, 1, 9)
    rows = only_run([run, head, model(head, 2), tool(head, 3), model(head, 4), model(run, 10)])
    assert (rows.run["run_id"], rows.run["loop"], shape(rows)) == ("r1", "ours", ["1m", "1t", "2m", "2m*"])


def test_turns_with_no_tool_are_idle_only_where_tools_are_known_to_be_traced():
    head = agent()
    replies = [model(head, start) for start in range(2, 22)]
    assert only_run([head, *replies]).findings == []
    assert only_run([head, tool(head, 2.5, args="ls", result="a"), *replies]).findings != []


def test_a_long_chat_is_not_idle():
    chat = [model(None, start, more={"session.id": "s"}, trace_id=f"{start:032x}") for start in range(1, 21)]
    assert only_run([*chat, tool(chat[0], 1.2, args="ls", result="a")], conversation="session.id").findings == []


@pytest.mark.parametrize("where", ["root", "agent", "tool"])
def test_one_attribute_on_any_span_at_hand_gives_the_verdict(where):
    said = {where: {"loopscope.accepted": True}}
    root = span(end=99, attributes=said.get("root"))
    head = agent(root, more=said.get("agent"))
    assert only_run([root, head, model(head, 1), tool(head, 2, more=said.get("tool"))]).run["own_verdict"] is True


@pytest.mark.parametrize(
    ("value", "verdict"), [(True, True), ("Passed", True), (1, True), ("fail", False), (0, False), ("maybe", None)]
)
def test_configuration_names_the_attributes_of_loop_task_version_and_verdict(value, verdict):
    root = span(end=99, attributes={"job": "refunds"})
    head = agent(root, resource={"service.version": "v7"})
    spans = [root, head, model(head, 1, more={"ticket": 481, "review": "fail"}), tool(head, 2, more={"review": value})]
    run = only_run(spans, loop="job", task="ticket", version="service.version", verdict="review").run
    assert (run["loop"], run["task"], run["version"], run["own_verdict"]) == ("refunds", "481", "v7", verdict)


def test_the_traces_of_a_conversation_are_one_run_however_each_is_nested():
    session = {"session.id": "s1"}
    first = agent(None, 0, 5, more=session)
    second = span(None, 10, 15, attributes=session, trace_id="cd" * 16)
    alone = model(None, 20, trace_id="ef" * 16)
    runs = ledger([first, model(first, 1), second, model(second, 11), alone], conversation="session.id")
    assert {run_id: rows.run["iterations"] for run_id, rows in runs.items()} == {"s1": 2, "ef" * 16: 1}


def talking(parent, start, answers=None, asks=None):
    results = [{"type": "tool_call_response", "id": key, "response": text} for key, text in (answers or {}).items()]
    calls = [{"type": "tool_call", "id": key, "name": name, "arguments": "{}"} for key, name in (asks or {}).items()]
    messages = {"input": [{"role": "tool", "parts": results}] if results else [], "output": [{"parts": calls}]}
    return model(parent, start, more={f"gen_ai.{side}.messages": json.dumps(sent) for side, sent in messages.items()})


def test_quoted_results_are_paired_by_id_and_an_unanswered_request_is_no_call():
    root = span(end=99)
    spans = [
        root,
        talking(root, 1, asks={"a": "read", "b": "list"}),
        talking(root, 3, {"b": "22", "a": "1"}, {"a": "x"}),
    ]
    tools = {call.name: (call.iteration, call.result_chars) for call in only_run(spans).calls if call.kind == "tool"}
    assert tools == {"read": (1, 1), "list": (1, 2)}


def test_an_agent_that_outlives_the_request_that_started_it_is_still_running():
    assert only_run([span(end=1), model(MISSING, 2)]).run["ended_at"] is None


MAKERS = {
    "agent": agent,
    "model": model,
    "tool": tool,
    "other": span,
}
TREES = st.lists(st.tuples(st.sampled_from(sorted(MAKERS)), st.integers(-2, 20), st.integers(0, 9), st.integers(0, 9)))


@given(TREES, st.randoms())
def test_any_tree_in_any_order_gives_one_ledger_with_each_call_in_it_once(tree, random):
    spans, calls = [], set()
    for kind, parent, start, length in tree:
        parents = [span for span in spans if span.span_id not in calls] + [None, MISSING, ALSO_MISSING]
        spans.append(MAKERS[kind](parents[parent % len(parents)], start, start + length))
        calls |= {spans[-1].span_id} if kind == "model" else set()
    runs = ledger(spans)
    entered = [f"{call.span_id:016x}" for rows in runs.values() for call in rows.calls if call.kind == "model"]
    assert sorted(entered) == sorted(calls)
    random.shuffle(spans)
    assert ledger(spans) == runs
