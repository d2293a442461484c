from functools import partial

import pytest

from loopscope_cli.wrap.backoff import Backoff


@pytest.mark.parametrize(
    "said", ["Claude AI usage limit reached|1760000000", "You've hit your limit · resets 3pm", "API Error: 529"]
)
def test_a_usage_limit_is_waited_out_with_doubling_pauses_up_to_the_limit(said):
    waits = list(iter(partial(Backoff(3_000).after, said), None))
    assert waits == [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 900, 900, 177]


def test_a_failure_that_waiting_will_not_cure_gets_five_launches():
    assert list(iter(partial(Backoff(3_000).after, "error: unknown option '--prnt'"), None)) == [1, 2, 4, 8]
