import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loopscope.analysis.observations import Prompts, Results, cacheable_usd, observations


def prompts(tokens, cached=None, reply=0, runs=None, write_rate=10.0):
    """A fresh token costs 10 and a cached one 1."""
    ones = np.ones(len(tokens), np.int64)
    return Prompts(
        run=np.array(runs) if runs else ones,
        tokens=np.array(tokens),
        cached=np.array(cached) if cached else 0 * ones,
        reply_tokens=reply * ones,
        fresh_rate=10.0 * ones,
        cached_rate=1.0 * ones,
        write_rate=write_rate * ones,
    )


def results(*rows):
    prompt, tool, chars = np.array(rows, np.int64).reshape(-1, 3).T
    return Results(prompt=prompt, tool=tool, chars=chars)


def test_an_observation_is_carried_until_the_context_is_reset_or_the_run_ends():
    seen = observations(prompts([100, 200, 300, 150, 250, 900, 950], runs=[1] * 5 + [2] * 2), results())
    assert (seen.tokens.tolist(), seen.carried.tolist()) == ([100, 100, 100, 50], [2, 1, 1, 1])


def test_an_observation_is_paid_in_full_once_and_then_at_the_cached_rate():
    seen = observations(prompts([100, 200, 300, 400], cached=[0, 100, 200, 300]), results())
    assert seen.rate.tolist() == [10 + 1 + 1, 10 + 1, 10]


@pytest.mark.parametrize(
    ("chars", "tokens"),
    [(3_000, 900), (4, 2), (1_000_000, 1_000), (-1, 900)],
    ids=["measured", "too short to explain the growth", "cut by the harness", "of unknown length"],
)
def test_the_size_of_a_result_is_the_growth_that_its_length_can_explain(chars, tokens):
    assert observations(prompts([500, 1_500], reply=100), results((1, 0, chars))).tokens.tolist() == [tokens]


def test_results_of_one_turn_share_its_growth_by_length():
    seen = observations(prompts([500, 1_500]), results((1, 0, 900), (1, 1, 2_100)))
    assert seen.tokens == pytest.approx([300, 700])


@given(st.lists(st.tuples(st.integers(1, 30), st.integers(0, 30)), min_size=1, max_size=12))
def test_the_rate_is_that_of_following_each_observation_through_each_call(calls):
    tokens, cached = [size * 2 for size, _ in calls], [min(size, read) * 2 for size, read in calls]
    expected = []
    for entry in range(1, len(tokens)):
        if tokens[entry] > tokens[entry - 1]:
            end = next((at for at in range(entry + 1, len(tokens)) if tokens[at] < tokens[at - 1]), len(tokens))
            middle = (tokens[entry] + tokens[entry - 1]) / 2
            expected.append(sum(1 if read >= middle else 10 for read in cached[entry:end]))
    assert observations(prompts(tokens, cached), results()).rate == pytest.approx(expected)


def test_caching_saves_on_the_repeated_prompt_less_the_price_of_writing():
    assert cacheable_usd(prompts([2_000, 3_000, 4_000], write_rate=12.5)) == 5_000 * 9 - 4_000 * 2.5


def test_caching_saves_nothing_on_short_prompts_or_those_cached_already():
    assert cacheable_usd(prompts([300, 600, 900])) == cacheable_usd(prompts([2_000, 3_000], [0, 2_000])) == 0
