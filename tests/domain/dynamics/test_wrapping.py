import numpy as np
import pytest

from domain.dynamics.wrapping import find_last_bend


def test_string_does_not_intersect_cup(rng):
    radius, height, wrapped_count = 0.05, 0.11, 0
    for ball in rng.uniform((-0.15, -0.15, 0), (0.15, 0.15, 0.2), (500, 3)):
        if np.hypot(*ball[:2]) > radius + 0.03:
            bend, wrapped_length = find_last_bend(tuple(ball), radius, height)
            x, y, z = np.linspace(bend, ball, 50).T
            assert not ((np.hypot(x, y) < radius - 1e-6) & (z < height - 1e-6)).any()
            assert wrapped_length >= np.linalg.norm(np.subtract(bend, (radius, 0, height))) - 1e-9
            wrapped_count += wrapped_length > 0
    assert wrapped_count > 100


def test_last_bend_is_at_base_for_ball_below_cup():
    bend, _ = find_last_bend((0.0, 0.049, -0.5), 0.05, 0.11)
    assert bend[2] == pytest.approx(0)


def test_string_crosses_opening_for_ball_opposite_knot():
    bend, wrapped_length = find_last_bend((-0.09, 0.0, 0.1099), 0.05, 0.11)
    assert wrapped_length + np.linalg.norm(np.subtract(bend, (-0.09, 0, 0.1099))) > 0.139
