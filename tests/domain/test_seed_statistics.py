import itertools
import math

import numpy as np
import pytest

from domain.seed_statistics import SeedScore, estimate_improvement, estimate_iqm

pytestmark = pytest.mark.filterwarnings("error")


def create_scores(*values, censored=()):
    return [*map(SeedScore, values), *(SeedScore(value, is_censored=True) for value in censored)]


def test_iqm_pools_tasks_and_drops_outer_quartiles():
    estimate, is_lower_bound = estimate_iqm([create_scores(0, 0, 1, 2), create_scores(3, 4, 5, 1000)])
    assert (estimate.mean, is_lower_bound) == (2.5, False)


def test_iqm_interval_matches_exhaustive_bootstrap_in_any_order():
    values = [1, 2, 4, 8, 16]
    iqms = np.sort(list(itertools.product(values, repeat=5)))[:, 1:4].mean(axis=1)
    estimate, _ = estimate_iqm([create_scores(*values)])
    assert np.quantile(iqms, 0.02) <= estimate.low <= np.quantile(iqms, 0.03)
    assert np.quantile(iqms, 0.97) <= estimate.high <= np.quantile(iqms, 0.98)
    assert estimate_iqm([create_scores(*reversed(values))])[0] == estimate


def test_bootstrap_resamples_within_each_task():
    assert estimate_iqm([create_scores(*[0] * 5), create_scores(*[10] * 5)])[0] == (5, 5, 5)


def test_too_few_seeds_on_any_task_give_no_interval():
    few, enough = create_scores(1, 2, 3, 4), create_scores(1, 2, 3, 4, 5)
    for estimate in (estimate_iqm([enough, few])[0], estimate_improvement([(enough, few)])):
        assert np.isnan(estimate).tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("scores", "expected_iqm", "expected_lower_bound"),
    [
        (create_scores(10, 20, 30, 40, censored=[100]), 30, False),  # the censored run is trimmed
        (create_scores(10, 20, 30, 40, censored=[5]), 20, True),  # it may or may not be
        (create_scores(10, 20, 30, censored=[100, 100]), 50, True),
        (create_scores(censored=[100] * 5), 100, True),
    ],
)
def test_censored_runs_bound_iqm_and_leave_interval_open(scores, expected_iqm, expected_lower_bound):
    estimate, is_lower_bound = estimate_iqm([scores])
    assert (estimate.mean, is_lower_bound) == (pytest.approx(expected_iqm), expected_lower_bound)
    assert estimate.low <= estimate.mean < estimate.high == math.inf


def test_improvement_matches_pairwise_definition(rng):
    tasks = [(rng.integers(0, 4, 5), rng.integers(0, 3, 7)) for _ in range(2)]
    expected = np.mean([np.mean((x[:, None] > y) + (x[:, None] == y) / 2) for x, y in tasks])
    estimate = estimate_improvement([(create_scores(*x), create_scores(*y)) for x, y in tasks])
    assert estimate.mean == pytest.approx(expected)
    assert 0 <= estimate.low < expected < estimate.high <= 1


def test_improvement_of_equal_scores_is_one_half():
    assert estimate_improvement([(create_scores(*[1] * 5),) * 2]) == (0.5, 0.5, 0.5)


@pytest.mark.parametrize(
    ("other", "expected"), [(SeedScore(99), 1), (SeedScore(100), 1), (SeedScore(101), 0.5), (SeedScore(50, True), 0.5)]
)
def test_censored_score_ties_where_order_is_unknown(other, expected):
    censored = create_scores(censored=[100])
    assert estimate_improvement([(censored, [other])]).mean == expected
    assert estimate_improvement([([other], censored)]).mean == 1 - expected
