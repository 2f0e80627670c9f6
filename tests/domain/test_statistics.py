import pytest

from domain.statistics import compute_wilson_interval


@pytest.mark.parametrize(("successes", "trials", "expected"), [(3, 13, (0.0818, 0.5026)), (500, 500, (0.9924, 1))])
def test_wilson_interval_matches_reference_values(successes, trials, expected):
    assert compute_wilson_interval(successes, trials) == pytest.approx(expected, abs=1e-4)
