"""A loop that fixes a failing test suite, observed by Loopscope.

The model is scripted, so this needs no key and its tokens are simulated. The check is real: it runs the tests.

    loopscope serve &
    python examples/fix_tests.py
"""

import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import loopscope_sdk as ls

# For each function: its test, the right body, and wrong ones. The first of those is the bug that the run starts with.
FUNCTIONS = {
    "total": ("total([2, 3]) == 5", "sum(prices)", ["sum(prices[1:])", "max(prices)", "len(prices)"]),
    "mean": ("mean([2, 3]) == 2.5", "sum(prices) / len(prices)", ["sum(prices) // len(prices)", "sum(prices)"]),
    "cheapest": ("cheapest([3, 2]) == 2", "min(prices)", ["prices[0]", "max(prices)", "sorted(prices)[-1]"]),
}


class ScriptedModel:
    """Stands in for a vendor's client. Now and then it sticks to one wrong idea, as real models do."""

    def __init__(self, chance: random.Random) -> None:
        self.chance, self.stubborn = chance, chance.random() < 0.2
        self.context_tokens = 0

    def propose(self, function: str, feedback: str) -> dict:
        """A reply in the shape of an OpenAI chat completion, whose text is a new body for the function."""
        _, right, wrong = FUNCTIONS[function]
        body = wrong[-1] if self.stubborn else right if self.chance.random() < 0.6 else self.chance.choice(wrong)
        cached = self.context_tokens
        self.context_tokens = (cached or 2_000) + 600 + len(feedback) // 4
        usage = {"prompt_tokens": self.context_tokens, "completion_tokens": self.chance.randint(150, 600)}
        return {
            "object": "chat.completion",
            "model": "gpt-5-mini",
            "choices": [{"message": {"role": "assistant", "content": body}}],
            "usage": usage | {"prompt_tokens_details": {"cached_tokens": cached}},
        }


def write_project(folder: Path, bodies: dict[str, str]) -> None:
    functions = [f"def {name}(prices):\n    return {body}\n" for name, body in bodies.items()]
    tests = [f"    def test_{name}(self):\n        assert {test}\n" for name, (test, *_) in FUNCTIONS.items()]
    (folder / "cart.py").write_text("\n".join(functions))
    head = "import unittest\nfrom cart import *\n\nclass Cart(unittest.TestCase):\n"
    (folder / "test_cart.py").write_text(head + "".join(tests))


def run_tests(folder: Path) -> tuple[dict[str, bool], str]:
    """Whether each function's test passed, and what the command printed."""
    command = [sys.executable, "-B", "-m", "unittest", "-v", "test_cart"]
    output = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60).stderr
    return {name: bool(re.search(rf"^test_{name} .*ok\S*$", output, re.MULTILINE)) for name in FUNCTIONS}, output


def main(seed: int | None = None) -> ls.Run:
    """Does one run. Call `ls.init()` first, or nothing is sent."""
    chance = random.Random(seed)
    model = ScriptedModel(chance)
    broken = chance.sample(sorted(FUNCTIONS), chance.randint(1, len(FUNCTIONS)))
    bodies = {name: wrong[0] if name in broken else right for name, (_, right, wrong) in FUNCTIONS.items()}
    feedback = ""

    with (
        tempfile.TemporaryDirectory() as folder,
        ls.run(
            "fix-tests-live-simulated",
            task=f"issue-{chance.randint(100, 999)}",
            intent="Make the cart's tests pass",
            budget=ls.Budget(iterations=12, usd=0.25),
            stop_when_stuck=True,
        ) as run,
    ):
        for turn in run:  # ends after a passing turn, on a spent budget, or when the run is stuck
            function = broken[0]
            reply = turn.model(model.propose(function, feedback + run.advice))
            bodies[function] = reply["choices"][0]["message"]["content"]

            write_project(Path(folder), bodies)
            turn.tool("edit", args={"path": "cart.py", "new": bodies[function]}, result="ok", files=["cart.py"])
            turn.state(bodies)

            with turn.checking("tests") as check:
                results, feedback = run_tests(Path(folder))
                broken = [name for name, passed in results.items() if not passed]
                check.result(not broken, score=1 - len(broken) / len(results), results=results)
    return run


if __name__ == "__main__":
    ls.init()
    done = main()
    print(f"{done.exit_reason} after {done.iterations} turn(s), for ${done.cost_usd:.4f} of simulated tokens")
    if done.advice:
        print(done.advice)
