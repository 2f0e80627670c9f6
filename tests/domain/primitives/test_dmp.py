import attrs
import numpy as np
import pytest

from domain.primitives.dmp import Primitive

TIMES = np.linspace(0, 1, 201)
MINIMUM_JERK = TIMES**3 * (10 - 15 * TIMES + 6 * TIMES**2)
DEMONSTRATION = np.column_stack(
    [MINIMUM_JERK + 0.3 * np.sin(2 * np.pi * TIMES) ** 3, -0.5 * MINIMUM_JERK + 0.4 * np.sin(np.pi * TIMES) ** 4]
)


def test_fit_and_goal_shift_are_stable_when_goal_equals_start():
    demonstration = np.column_stack([0.3 * np.sin(np.pi * TIMES) ** 2, np.full_like(TIMES, 0.2)])
    primitive = Primitive.fit_to_path(demonstration, 15)
    assert np.abs(primitive.compute_path(200) - demonstration[1:]).max() < 0.01 * 0.3
    displacement = attrs.evolve(primitive, goal=primitive.goal + 1e-3).compute_path(200) - primitive.compute_path(200)
    assert np.abs(displacement).max() <= 1e-3
    np.testing.assert_allclose(displacement[-1], 1e-3, rtol=0.05)


def test_path_is_invariant_to_step_count():
    primitive = Primitive.fit_to_path(DEMONSTRATION, 20)
    np.testing.assert_allclose(primitive.compute_path(50), DEMONSTRATION[4::4], atol=0.01)
    np.testing.assert_allclose(primitive.compute_path(600)[2::3], DEMONSTRATION[1:], atol=0.01)


@pytest.mark.parametrize(("seconds", "shift"), [(1.0, 0.0), (2.0, 0.5)])
def test_path_matches_movement_primitives_package(seconds, shift):
    from movement_primitives.dmp import DMP

    goal, steps = DEMONSTRATION[-1] + shift, 1000
    reference = DMP(2, execution_time=1.0, dt=seconds / steps, n_weights_per_dim=60, int_dt=2e-4, smooth_scaling=True)
    reference.imitate(TIMES, DEMONSTRATION)
    reference.execution_time_ = seconds
    reference.configure(start_y=DEMONSTRATION[0], goal_y=goal)
    path = attrs.evolve(Primitive.fit_to_path(DEMONSTRATION, 30), goal=goal).compute_path(steps)
    assert np.abs(reference.open_loop()[1][1 : steps + 1] - path).max() < 0.01
