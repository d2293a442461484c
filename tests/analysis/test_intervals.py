import numpy as np
import pytest

from loopscope.analysis.intervals import difference_interval, ratio_interval, share_interval


def fleet(random, runs=100, sigma=1.0):
    costs, accepted = random.lognormal(0, sigma, runs), random.random(runs) < 0.7
    return costs.sum() / accepted.sum(), costs, accepted


@pytest.mark.parametrize(("sigma", "least", "most"), [(1.0, 0.92, 0.98), (1.5, 0.90, 0.98)])
def test_the_interval_covers_the_true_cost_of_lognormal_fleets(sigma, least, most):
    random, truth = np.random.default_rng(7), np.exp(sigma**2 / 2) / 0.7
    intervals = [ratio_interval(*fleet(random, sigma=sigma)) for _ in range(3_000)]
    assert least <= np.mean([low <= truth <= high for low, high in intervals]) <= most


def test_the_order_of_the_runs_changes_no_digit():
    random = np.random.default_rng(0)
    ratio, costs, accepted = fleet(random, 5_000)
    orders = [random.permutation(5_000) for _ in range(5)]
    assert len({ratio_interval(ratio, costs[order], accepted[order]) for order in orders}) == 1


def test_a_large_fleet_gets_the_interval_of_the_delta_method():
    ratio, costs, accepted = fleet(np.random.default_rng(0), 100_000)
    margin = 1.96 * np.std(costs - ratio * accepted) * 100_000**0.5 / accepted.sum()
    assert np.subtract(ratio_interval(ratio, costs, accepted), ratio) == pytest.approx([-margin, margin], rel=0.04)


def test_five_equal_runs_that_all_succeeded_still_leave_room_for_failure():
    assert ratio_interval(2.0, np.full(5, 2.0), np.ones(5, bool)) == pytest.approx((2.0, 2 / 0.5655), rel=1e-3)


def test_one_run_has_no_interval():
    assert ratio_interval(2.0, np.array([2.0]), np.array([True])) is None


def test_a_difference_of_shares_is_newcombes():
    # 56 of 70 against 48 of 80, worked with scipy's Wilson intervals.
    found = difference_interval(0.6, share_interval(0.6, 80), 0.8, share_interval(0.8, 70))
    assert found == pytest.approx((0.0524, 0.3339), abs=1e-4)
