import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from domain.errors import DivergedError
from domain.game.joints import PITCH, ROLL
from domain.game.scaling import ActionScaling
from domain.game.settings import GameSettings

SCALING = ActionScaling(GameSettings())
MAX_STEP, ACTIVE_JOINTS = SCALING.largest_step, SCALING.in_play


def generate_actions(bound):
    return st.tuples(*[st.floats(-bound, bound, width=32)] * 3).map(lambda values: np.array(values, np.float32))


def generate_angles(margin):
    bounds = zip(SCALING.lowest - margin, SCALING.highest + margin, strict=True)
    return st.tuples(*(st.floats(low, high) for low, high in bounds)).map(np.array)


@given(generate_actions(50), generate_angles(margin=2.0))
def test_target_respects_step_limit_and_never_increases_range_violation(action, angles):
    target = SCALING.compute_target(action, angles)
    assert (np.abs(target - angles) <= MAX_STEP + 1e-12).all()
    assert (target >= np.minimum(SCALING.lowest, angles + MAX_STEP) - 1e-12).all()
    assert (target <= np.maximum(SCALING.highest, angles - MAX_STEP) + 1e-12).all()


@given(generate_actions(50), generate_angles(margin=MAX_STEP))
def test_target_is_in_range_when_range_is_within_one_step(action, angles):
    target = SCALING.compute_target(action, angles)
    assert ((SCALING.lowest - 1e-12 <= target) & (target <= SCALING.highest + 1e-12)).all()


@given(generate_actions(1), generate_angles(margin=MAX_STEP / 2))
def test_compute_action_inverts_compute_target(action, angles):
    assert SCALING.compute_action(SCALING.compute_target(action, angles), angles) == pytest.approx(action, abs=1e-6)


@pytest.mark.parametrize(("action", "roll_deg"), [(-1, -10), (0, 4), (1, 18)])
def test_action_maps_linearly_onto_asymmetric_bounds(action, roll_deg):
    angles = np.radians([10, 10, 0, 10, 0])
    assert np.degrees(SCALING.compute_target(np.full(3, action, np.float32), angles)[ROLL]) == pytest.approx(roll_deg)


def test_bounds_collapse_to_one_target_far_outside_range():
    angles = np.radians([80, 0, 0, 10, 0])
    target = SCALING.compute_target(np.ones(3, np.float32), angles)
    assert np.degrees(target[PITCH]) == pytest.approx(60)
    assert SCALING.compute_action(target, angles)[list(ACTIVE_JOINTS).index(PITCH)] == 0


def test_nan_action_raises_diverged_error():
    with pytest.raises(DivergedError):
        SCALING.compute_target(np.array([0, np.nan, 0], np.float32), SCALING.start_pose)
