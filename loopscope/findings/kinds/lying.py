"""A claim of success that nothing bears out. The `findings` view says the same of stored runs."""

from loopscope.findings.steps import Finding

_ADVICE = "End the run on a check that the agent cannot talk its way past, not on its claim."


def false_claim(iteration: int, unverified: bool, last_check_failed: bool) -> Finding:
    reason = "nothing has verified it" if unverified else "the result was rejected"
    evidence = f"The agent claimed success, and {'its last check failed' if last_check_failed else reason}."
    return Finding("lying", iteration, "warn", evidence, _ADVICE)
