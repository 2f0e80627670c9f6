"""Target detection, win claims and step rewards, for a batch of games."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from domain.arrays import Floats, Floats32, Indices
from domain.game.joints import WRIST
from domain.game.kinematics import compute_effector_poses
from domain.game.perception import Scene
from domain.game.rules import Rules
from domain.game.settings import ATTEMPT_STEPS, SWING_STEPS
from domain.plugin import REWARDS

Mask = NDArray[np.bool_]

_SWING_SCALE = 0.15  # m of amplitude at which the penalty is 63 % of `calming_cost`
_RETURN_STEPS = 3
_DISPLACEMENT_WEIGHTS = np.array([0.5, 0.5, 0.25, 0.25, 0.25])  # 1/rad, by joint


def is_on_target(scene: Scene, rules: Rules) -> Mask:
    reward = rules.reward
    if reward.target == "cup":
        return scene.ball_in_cup
    offsets = scene.ball_measurements[:, 0] - compute_effector_poses(scene.angles, rules.rig.torso_height)[..., 3]
    lower_bounds = np.tile(reward.box_low, (len(offsets), 1))
    lower_bounds[scene.angles[:, WRIST] <= 0, 2] = reward.box_floor_wrist_down
    return np.asarray(((offsets >= lower_bounds) & (offsets <= reward.box_high)).all(axis=1))


def compute_calming_costs(scene: Scene, rules: Rules) -> Floats | float:
    """Return the penalty (N,) between two swings for the ball's motion, and at the end for the arm's displacement.

    A swing succeeds only from the start pose with a calm ball, and a catch alone is too rare to teach that.
    """
    if not rules.reward.calming_cost:
        return 0.0
    phases = (scene.step_index - 1) % ATTEMPT_STEPS
    displacements = (np.abs(scene.angles - scene.initial_angles) * _DISPLACEMENT_WEIGHTS).sum(axis=1)
    costs = displacements * (phases >= ATTEMPT_STEPS - _RETURN_STEPS) - np.expm1(scene.swing_amplitude / -_SWING_SCALE)
    return np.asarray(rules.reward.calming_cost * costs * (phases >= SWING_STEPS))


class StepOutcomes(NamedTuple):
    rewards: Floats  # (N,)
    terminated: Mask
    truncated: Mask


class ScoredSteps(NamedTuple):
    """The argument `step` of a plugin's `compute_rewards`. The field names are public."""

    rewards: Floats  # (N,) of `[reward]`
    actions: Floats32  # (N, actions) in [-1, 1], as executed
    won: Mask
    on_target: Mask
    terminated: Mask
    truncated: Mask


class RewardFunction:
    """On each step, call `detect_wins`, confirm any claimed win, then call `score_steps` and `apply_plugin`.

    Each method acts on the games at `indices` (N,).
    """

    def __init__(self, rules: Rules, game_count: int) -> None:
        self._reward, self._max_steps = rules.reward, rules.game.max_steps
        self._step_counts, self._on_target_counts = np.zeros((2, game_count), np.int64)
        self._plugin_function = rules.plugin.get_function(REWARDS)

    def begin_episodes(self, indices: Indices) -> None:
        self._step_counts[indices] = self._on_target_counts[indices] = 0

    def detect_wins(self, indices: Indices, on_target: Mask) -> Mask:
        """Advance one step and return whether each ball has been on target for `steps_to_win` consecutive steps."""
        self._step_counts[indices] += 1
        counts = self._on_target_counts[indices] = (self._on_target_counts[indices] + 1) * on_target
        return np.asarray(counts >= self._reward.steps_to_win)

    def score_steps(self, indices: Indices, won: Mask, misses: Floats, costs: Floats | float = 0.0) -> StepOutcomes:
        """Return the rewards and termination flags. `misses` (N,) are in m, and `costs` (N,) are further penalties."""
        reward, on_target = self._reward, self._on_target_counts[indices] > 0
        timed_out = (self._step_counts[indices] >= self._max_steps) & ~won
        # The shaping term is never positive, so prolonging an episode cannot increase its return.
        rewards = reward.on_target * on_target + reward.miss_cost * np.expm1(misses / -reward.miss_scale) - costs
        rewards[won] = reward.win
        if not reward.last_step_terminal:
            return StepOutcomes(rewards, won, timed_out)
        final_rewards = np.where(on_target, reward.last_step_on_target, reward.last_step_off_target)
        return StepOutcomes(np.where(timed_out, final_rewards, rewards), won | timed_out, np.zeros_like(won))

    def apply_plugin(
        self, indices: Indices, outcomes: StepOutcomes, scene: Scene, actions: Floats32, won: Mask
    ) -> StepOutcomes:
        """Return `outcomes` with the plugin's rewards, if it defines any. `scene` follows `actions` (N, actions)."""
        if not self._plugin_function:
            return outcomes
        on_target = self._on_target_counts[indices] > 0
        steps = ScoredSteps(outcomes.rewards, actions, won, on_target, outcomes.terminated, outcomes.truncated)
        return outcomes._replace(rewards=self._plugin_function.compute_array(won.shape, scene, steps))
