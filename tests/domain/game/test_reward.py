from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from domain.game.kinematics import compute_effector_poses
from domain.game.perception import Scene
from domain.game.reward import RewardFunction, is_on_target
from domain.game.rules import Rules

ON, OFF = (True, 0.0), (False, 0.2)  # (on target, miss distance)


class StepOutcome(NamedTuple):
    reward: float
    terminated: bool = False
    truncated: bool = False


@pytest.fixture
def original_rules(settings_with):
    return settings_with("preset=original").rules


def compute_outcomes(rules, steps, verdict):
    reward_function, indices, outcomes = RewardFunction(rules, 2), np.array([1]), []
    for on_target, miss in steps:
        won = reward_function.detect_wins(indices, np.array([on_target])) & verdict
        outcome = reward_function.score_steps(indices, won, np.array([miss]))
        outcomes.append(StepOutcome(*(values.item() for values in outcome)))
    return outcomes


def test_original_preset_rewards_5_on_target_and_50_for_win(original_rules):
    assert compute_outcomes(original_rules, [ON, OFF, ON, ON], True) == [
        StepOutcome(5),
        StepOutcome(0),
        StepOutcome(5),
        StepOutcome(50, True),
    ]


def test_rejected_win_does_not_terminate(original_rules):
    assert compute_outcomes(original_rules, [ON, ON, ON], False) == [StepOutcome(5)] * 3


@pytest.mark.parametrize(("last_step", "reward"), [(ON, 50), (OFF, -50)])
def test_original_preset_last_step_is_terminal(original_rules, last_step, reward):
    assert compute_outcomes(original_rules, [OFF] * 99 + [last_step], True)[-1] == StepOutcome(reward, terminated=True)


def test_default_last_step_is_truncated():
    last_step = compute_outcomes(Rules(), [OFF] * 100, True)[-1]
    assert (last_step.terminated, last_step.truncated) == (False, True)


@given(st.lists(st.tuples(st.booleans(), st.floats(0, 1)), max_size=100))
def test_default_reward_is_positive_only_for_confirmed_win(steps):
    assert all(outcome.reward <= 0 for outcome in compute_outcomes(Rules(), steps, False))
    assert compute_outcomes(Rules(), [ON], True)[0].reward > 0


def test_penalty_increases_with_miss_distance():
    near, far = compute_outcomes(Rules(), [(False, 0.02), (False, 0.1)], False)
    assert far.reward < near.reward < 0


@pytest.mark.parametrize(
    ("offset", "wrist", "inside"),
    [
        ((0.07, 0.05, 0.05), 0.1, True),
        ((0.07, 0.05, -0.02), 0.1, False),
        ((0.07, 0.05, -0.02), 0.0, True),
        ((0.11, 0.05, 0.05), 0.0, False),
        ((0.07, 0.0, 0.05), 0.0, False),
    ],
)
def test_original_preset_target_box_bounds(original_rules, offset, wrist, inside):
    angles = np.array([0.2, 0, 0, 0.2, wrist])
    ball_measurement = compute_effector_poses(angles[None], original_rules.rig.torso_height)[0, :, 3] + offset
    fields = {"angles": angles[None], "ball_measurements": ball_measurement[None, None]}
    assert is_on_target(Scene(**dict.fromkeys(Scene._fields) | fields), original_rules).tolist() == [inside]
