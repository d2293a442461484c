"""Evaluation results as scores and verdicts."""

import pytest

from tests.dialects.ledgers import NOON, agent, model, only_run, span

EVENT = "gen_ai.evaluation.result"
WEEK = 604_800


def result(label=None, score=None, name="tests", **more):
    sent = {
        "gen_ai.evaluation.name": name,
        "gen_ai.evaluation.score.label": label,
        "gen_ai.evaluation.score.value": score,
    }
    return {key: value for key, value in (sent | more).items() if value is not None}


def event(at, attributes):
    return {"name": EVENT, "time_ns": NOON + at * 10**9, "attributes": attributes}


def logged(parent, at, attributes):
    return span(parent, at, at, attributes, EVENT, signal="log")


@pytest.mark.parametrize(
    ("sent", "verdict"),
    [
        (result("pass"), True),
        (result("Incorrect", 1), False),
        (result("relevant", 4), None),
        (result("fail", **{"error.type": "timeout"}), None),
    ],
)
@pytest.mark.parametrize("as_log", [True, False])
def test_a_label_that_plainly_passes_or_fails_is_the_verdict(sent, verdict, as_log):
    head = agent(end=9, events=[] if as_log else [event(8, sent)])
    rows = only_run([head, model(head, 1), model(head, 2), *[logged(head, WEEK, sent)] * as_log])
    assert [turn.passed for turn in rows.iterations] == [None, verdict]
    assert rows.run["own_verdict"] is verdict
    assert rows.iterations[-1].duration_us < 10**7


def test_a_late_score_goes_to_the_iteration_of_the_reply_that_it_judges():
    head = agent()
    calls = [model(head, 1), model(head, 2, reply="second"), model(head, 3)]
    late = [
        logged(calls[0], WEEK, result(score=0.2)),
        logged(head, WEEK, result(score=0.6, **{"gen_ai.response.id": "second"})),
    ]
    assert [turn.score for turn in only_run([head, *calls, *late]).iterations] == [0.2, 0.6, None]


def test_results_recorded_on_the_root_as_the_loop_goes_follow_its_turns():
    root = span(end=9, events=[event(2, result("fail")), event(4, result("pass")), event(4, result(None, 3, "style"))])
    rows = only_run([root, model(root, 1), model(root, 3)])
    assert [(turn.passed, turn.score) for turn in rows.iterations] == [(False, None), (True, 3)]


def test_a_result_on_a_stated_run_judges_its_last_iteration():
    run = span(end=9, attributes={"loopscope.span": "run"}, events=[event(8, result("pass"))])
    turns = [span(run, number, attributes={"loopscope.span": "iteration"}) for number in (1, 2)]
    assert [turn.passed for turn in only_run([run, *turns]).iterations] == [None, True]


def test_an_evaluators_model_call_is_verification_and_no_turn():
    head = agent()
    judge = span(head, 2, 5, {"openinference.span.kind": "EVALUATOR", "evaluation.label": "correct"})
    run = only_run([head, model(head, 1), judge, model(judge, 3)]).run
    assert (run["iterations"], run["own_verdict"], run["verification_picos"]) == (1, True, 450_000_000)


def test_openinference_lists_results_on_the_span_that_they_judge():
    listed = {"evaluations.0.evaluation.name": "qa", "evaluations.0.evaluation.score": 0.5}
    listed |= {"evaluations.1.evaluation.name": "tests", "evaluations.1.evaluation.label": "fail"}
    (turn,) = only_run([model(None, 0, more=listed)]).iterations
    assert (turn.score, turn.passed) == (0.5, False)
