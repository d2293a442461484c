"""What text leaves the process, judged on the bytes that are sent."""

import re

import pytest

import loopscope_sdk as ls
from loopscope_sdk.delivery.otlp import encode
from loopscope_sdk.testing import capture

KEY = "sk-" + "7Qx9" * 10


def sent_bytes(tracer, words, **privacy):
    """The words go in wherever an agent's text can."""
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "bash"}
    tool |= {"gen_ai.tool.call.arguments": words, "gen_ai.tool.call.result": words}
    chat = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 5, "gen_ai.prompt.0.content": words}
    with capture(**privacy) as captured, pytest.raises(ValueError), ls.run("fix") as run:
        for turn in run:
            turn.tool("bash", args={"command": words}, result=words)
            turn.tool("bash", error=OSError(words))
            turn.model(model="m", error=words)
            turn.state(words)
            tracer.start_span("execute_tool", attributes=tool).end()
            with turn.checking("tests"), tracer.start_as_current_span("chat", attributes=chat):
                raise ValueError(words)
    assert len(captured.spans) == 8
    return encode(captured.spans)


def test_by_default_only_the_start_of_a_text_leaves(tracer):
    sent = sent_bytes(tracer, "the start " + "and so on " * 20 + "the end")
    assert b"the start" in sent
    assert b"the end" not in sent
    assert b"Traceback" not in sent


@pytest.mark.parametrize("words", ["my account number", "hunter2"])
def test_one_setting_keeps_all_text_in(tracer, words):
    sent = sent_bytes(tracer, words, excerpts=False)
    assert words.encode() not in sent
    assert b"loopscope.result.hash" in sent
    assert b"ValueError" in sent


@pytest.mark.parametrize("before", [0, 100])
def test_the_hook_redacts_even_a_secret_that_the_excerpt_would_cut(tracer, before):
    sent = sent_bytes(tracer, "x " * (before // 2) + KEY, redact=lambda text: re.sub(r"sk-\w{40}", "[key]", text))
    assert b"sk-7" not in sent
    assert b"[key]" in sent


def test_the_hook_sees_a_dict_as_json():
    def redact(text):
        return re.sub(r'"password": "\w+"', "…", text)

    with capture(redact=redact) as captured, ls.run("fix") as run, run.turn() as turn:
        turn.tool("login", args={"user": "ann", "password": "hunter2"})
    assert captured.run.calls[0].attributes["loopscope.args.excerpt"] == '{…, "user": "ann"}'


def test_a_hook_that_raises_lets_no_text_out(tracer, warned):
    assert b"hunter2" not in sent_bytes(tracer, "hunter2", redact=lambda text: {}[text])
    assert [warning for warning in warned() if "redact" in warning and "hunter2" not in warning]


def test_redaction_does_not_make_different_calls_look_alike():
    with capture(redact=lambda text: "hidden"), ls.run("fix", budget=ls.Budget(iterations=10)) as run:
        for turn in run:
            turn.tool("fetch", args=f"/orders/{turn.number}000", result=f"order {turn.number}000")
    assert run.findings == ()


def test_the_hook_sees_the_intent_and_the_reason_for_escalating():
    with capture(redact=lambda text: text.replace(KEY, "")) as captured, ls.run("fix", intent=f"rotate {KEY}") as run:
        for turn in run:
            turn.intent(f"revoke {KEY}")
            run.escalate(f"leaked {KEY}")
    assert b"revoke" in encode(captured.spans)
    assert b"sk-" not in encode(captured.spans)
