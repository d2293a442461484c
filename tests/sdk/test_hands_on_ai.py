"""The real package and the real OpenAI client, with a scripted model."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib import import_module

import pytest
from hands_on_ai.chat import get_response
from hands_on_ai.eval import judge
from hands_on_ai.loop import judged, run_loop, run_ratchet

from loopscope_sdk.hands_on_ai import instrument
from loopscope_sdk.testing import capture

PLAIN = {"run_loop": run_loop, "run_ratchet": run_ratchet}


class Model(BaseHTTPRequestHandler):
    """It adds a star to a draft, and as a judge counts the stars."""

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        system, prompt = (message["content"] for message in asked["messages"])
        said = f"SCORE: {prompt.count('*')}" if "evaluator" in system else prompt + "*"
        reply = {
            "id": f"chatcmpl-{hash((system, prompt))}",
            "object": "chat.completion",
            "model": asked["model"],
            "choices": [{"index": 0, "message": {"role": "assistant", "content": said}, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def captured(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Model) as model, capture() as found:
        threading.Thread(target=model.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HANDS_ON_AI_SERVER", f"http://127.0.0.1:{model.server_port}")
        monkeypatch.setenv("HANDS_ON_AI_MODEL", "gpt-5-mini")
        monkeypatch.setenv("HANDS_ON_AI_API_KEY", "dummy")
        monkeypatch.setattr(import_module("hands_on_ai.chat.get_response"), "_warm_up", lambda _: None)  # it sleeps
        instrument()
        yield found
        model.shutdown()


def polish(draft):
    return get_response(draft)


def kinds(run):
    return [finding.kind for finding in run.findings]


def test_a_loop_imported_earlier_becomes_a_run_with_the_same_result(captured):
    result = run_loop(polish, judged("starry", threshold=3), start="draft")
    assert result == PLAIN["run_loop"](polish, judged("starry", threshold=3), start="draft")
    run = captured.run
    assert (run.loop, run.accepted, run.iterations, run.exit_reason) == ("polish", True, 3, "accepted")
    assert (run.tokens, run.cost_usd) == (6 * 110, pytest.approx(6 * (100 * 0.25 + 10 * 2) / 1e6))
    checks = [(call.passed, call.attributes["loopscope.score"]) for call in run.calls if call.kind == "check"]
    assert checks == [(False, 1), (False, 2), (True, 3)]
    assert kinds(run) == ["weak_check"]


def test_another_models_opinion_is_no_weak_check(captured):
    run_loop(polish, judged("starry", threshold=1, model="gpt-5"), "draft")
    assert kinds(captured.run) == []


def test_a_judge_that_answers_from_the_cache_is_still_a_models_opinion(captured, monkeypatch, tmp_path):
    monkeypatch.setenv("HANDS_ON_AI_CACHE", str(tmp_path))
    judge("draft*", "starry")
    run_loop(polish, judged("starry", threshold=1), "draft")
    assert (captured.run.tokens, kinds(captured.run)) == (110, ["weak_check"])


def test_a_stuck_loop_is_found_and_still_runs_to_its_end(captured):
    instrument("essays", version="v2")
    result = run_loop(lambda draft: "the same", lambda draft: False, max_iters=12)
    run = captured.run
    assert (result["iterations"], run.loop, run.accepted, run.exit_reason) == (12, "essays", False, "budget")
    assert "stop" in {finding.severity for finding in run.findings}


def test_an_object_that_changes_in_place_is_not_taken_for_stuck(captured):
    thing = object()
    run_loop(lambda _: thing, lambda _: False, max_iters=12)
    assert (captured.run.loop, kinds(captured.run)) == ("run_loop", [])


@pytest.mark.parametrize("start", [None, 4])
def test_a_ratchet_reports_what_the_package_kept(captured, start):
    def ratchet(function):
        proposals = iter([3, None, 5, 5, 2, 8])
        return function(lambda best: next(proposals), lambda state: state, start, max_iters=6)

    result = ratchet(run_ratchet)
    assert result == ratchet(PLAIN["run_ratchet"])
    turns = [span.attributes for span in captured.spans if span.name == "iteration"]
    assert [(turn.get("loopscope.score"), turn["loopscope.kept"]) for turn in turns] == [
        (row["score"], row["kept"]) for row in result["log"]
    ]
    assert captured.run.accepted


def test_the_judging_of_a_ratchets_start_is_paid_for(captured):
    run_ratchet(polish, lambda draft: judge(draft, "starry")["score"], "draft*", max_iters=2)
    assert (captured.run.iterations, captured.run.tokens, kinds(captured.run)) == (2, 5 * 110, ["weak_check"])


def test_errors_reach_the_caller_as_they_were(captured):
    with pytest.raises(ZeroDivisionError):
        run_loop(lambda state: 1 / 0, bool)
    assert captured.run.exit_reason == "error"
    with pytest.raises(TypeError, match="missing 1 required positional argument: 'goal'"):
        run_loop(polish)
    assert run_loop(polish, bool, "a", 0) == {"result": "a", "iterations": 0, "met_goal": False, "history": []}
