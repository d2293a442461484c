import runpy
from pathlib import Path

import pytest

main = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "fix_tests.py"))["main"]


@pytest.mark.parametrize(("seed", "exit_reason"), [(0, "accepted"), (1, "stagnation")])
def test_the_example_fixes_real_tests_or_is_stopped(captured, warned, seed, exit_reason):
    run = main(seed)
    assert (run.exit_reason, run.accepted, warned()) == (exit_reason, exit_reason == "accepted", [])
    assert [call.kind for call in captured.run.calls] == ["model", "tool", "check"] * run.iterations
    assert run.cost_usd > 0
    assert "simulated" in captured.run.loop
