"""The one tool that every example gives its agent. Its answers are canned: nothing is run."""

ANSWERS = {
    "pytest -q": "1 failed, 11 passed: test_total expects 30 and got 29",
    "cat cart.py": "def total(prices): return sum(prices) - 1",
    "sed -i 's/ - 1//' cart.py && pytest -q": "12 passed",
}


def shell(command: str) -> str:
    """Run a shell command in the repository.

    Args:
        command: The command line.
    """
    return ANSWERS.get(command, "ERROR: No matching distribution found for cartlib")
