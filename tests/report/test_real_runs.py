import json

import pytest

UNLISTED = ("-sft", "qwen", "bison")


def test_the_real_runs_give_the_figures_of_plain_arithmetic(real_runs, shared):
    expected, loops = json.loads((shared / "data" / "runs" / "expected.json").read_text()), real_runs.report()
    assert loops.keys() == expected.keys()
    for name, wanted in expected.items():
        loop = loops[name]
        for key in ("runs", "accepted", "input_tokens", "output_tokens", "tokens_per_accepted"):
            assert loop[key] == wanted[key], (name, key)
        turns = {str(turn["iteration"]): turn["successes"] for turn in loop["turn_of_success"] if turn["successes"]}
        assert turns == wanted["success_turns"]
        assert (loop["cost_per_accepted_usd"] is None) == any(part in name for part in UNLISTED)
        last = loop["budgets"][-1]
        assert (last["accepted"], last["cost_usd"]) == (loop["accepted"], loop["cost_usd"])
        if wanted["reported_cost_usd"]:
            assert loop["cost_usd"] == pytest.approx(wanted["reported_cost_usd"], rel=0.01)
    assert loops["swe-bench/gemini-3-pro"]["turn_of_success"][-1]["cumulative"] == pytest.approx(220 / 301)
