import pytest

import loopscope_sdk as ls
from loopscope_sdk.testing import capture


def test_nothing_is_sent_even_if_the_code_calls_init_and_sending_goes_on_afterwards(collector):
    ls.init(collector.url)
    with capture() as captured:
        ls.init(collector.url, excerpts=False)
        with ls.run("fix", task="captured") as run, run.turn() as turn:
            turn.tool("bash", args="ls")
    with ls.run("fix", task="sent"):
        pass
    assert (ls.flush(60), collector.tasks(), captured.run.task) == (True, ["sent"], "captured")
    assert "loopscope.args.excerpt" not in captured.run.calls[0].attributes


def test_asking_for_the_only_run_says_how_many_there_were(captured):
    with pytest.raises(AssertionError, match="0 were captured"):
        _ = captured.run


def test_a_fault_is_raised_under_capture_and_logged_once_outside(caplog):
    with capture(), ls.run("fix") as run, run.turn() as turn, pytest.raises(AttributeError):
        turn.check(True, results=["not", "a", "mapping"])
    with ls.run("fix") as run, run.turn() as turn:
        turn.check(True, results=["not", "a", "mapping"])
        turn.check(True, results=["not", "a", "mapping"])
    assert caplog.messages == ["Loopscope failed in Turn.check and left that step out."]
    caplog.clear()
