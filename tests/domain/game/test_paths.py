import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from domain.game.paths import interpolate_path


@given(st.lists(st.tuples(st.floats(0.01, 1), st.floats(-1, 1)), min_size=1, max_size=8))
def test_path_passes_through_points_without_overshoot(steps):
    durations, values = np.array(steps).T
    times, points = durations.cumsum(), values[:, None].copy()
    assert interpolate_path(times, points, times) == pytest.approx(points)
    path = interpolate_path(times, points, np.linspace(-1, times[-1] + 1, 300))
    assert values.min() - 1e-12 <= path.min() <= path.max() <= values.max() + 1e-12
