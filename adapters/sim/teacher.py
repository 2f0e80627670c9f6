"""Simulates a person who demonstrates by guiding the arm by hand."""

import numpy as np

from adapters.sim.planner import Planner
from domain.dynamics.settings import SimSettings
from domain.game.scaling import ActionScaling
from domain.ports import Teacher, World

# Human demonstrations in the thesis, per joint: range around the start pose, and maximum change in 0.15 s.
HUMAN_RANGE = np.radians([[-10.17, -10.2, 0, 0, -19.87], [11.98, 18.0, 0, 0, 65.21]])
HUMAN_CHANGE = np.radians([6.5, 15.4, 0, 0, 29.97])

# The fraction of `HUMAN_RANGE` that each swing uses, per joint.
SWINGS = {
    "sideways": np.array([1.0, 1.0, 0.0, 0.0, 1.0]),  # the shoulder's roll drives the swing
    "vertical": np.array([1.0, 0.3, 0.0, 0.0, 1.0]),  # little roll; wrist and pitch raise and lower the knot
}

_PERIOD_RANGE = (0.14, 0.2)  # s between replanning steps; drawn once per demonstration
_PLANNING_HORIZON = 1.3  # s
_TIMEOUT = 6.0  # s
_FINAL_HOLD_TIME = 0.3  # s; lets the tracker measure the ball in the cup
_INITIAL_NOISE_STD, _NOISE_STD_RANGE = 0.2, (0.02, 0.5)  # fraction of the maximum step
# The action noise adapts to each outcome. With these factors, the success rate converges to 75 %.
_NOISE_FACTOR_AFTER_MISS, _NOISE_FACTOR_AFTER_CATCH = 1.1**-3, 1.1
_STATE_NOISE_STD = np.array([0.003] * 3 + [0.03] * 3)  # of the ball's position in m, and its velocity in m/s


class SimTeacher(Teacher):
    """Replans every control period from the noisy ground-truth ball state, and adds noise to its actions."""

    def __init__(
        self, world: World, sim: SimSettings, scaling: ActionScaling, seed: int, swing: str = "sideways"
    ) -> None:
        """`swing` is a key of `SWINGS`."""
        self._world, self._clock = world, world.hardware.clock
        self._rng = np.random.default_rng(seed)
        min_angles, max_angles = (scaling.start_pose + HUMAN_RANGE * SWINGS[swing]).clip(
            scaling.lowest, scaling.highest
        )
        self._planner = Planner(sim, min_angles, max_angles, self._rng)
        self._noise_std = _INITIAL_NOISE_STD
        self._active_mask = np.isin(np.arange(len(min_angles)), scaling.in_play)

    def begin_demonstration(self) -> None:
        self._period = round(self._rng.uniform(*_PERIOD_RANGE), 2)
        # The factor 0.8 allows for the peak speed within a period, which exceeds the mean.
        self._max_steps = HUMAN_CHANGE * self._active_mask * 0.8 * self._period / 0.15
        self._planner.reset_plan(round(_PLANNING_HORIZON / self._period))
        self._recent_poses = np.array([self._world.truth.get_angles()] * 2)
        self._start_time = self._next_step_time = self._clock.now()

    def advance_demonstration(self) -> bool:
        self._clock.wait_until(self._next_step_time)
        if (caught := self._world.truth.is_caught()) or self._next_step_time - self._start_time > _TIMEOUT:
            factor = _NOISE_FACTOR_AFTER_CATCH if caught else _NOISE_FACTOR_AFTER_MISS
            self._noise_std = float(np.clip(self._noise_std * factor, *_NOISE_STD_RANGE))
            self._clock.wait_until(self._next_step_time + _FINAL_HOLD_TIME)
            return False
        ball = self._world.truth.get_ball_state() + _STATE_NOISE_STD * self._rng.standard_normal(6)
        plan = self._planner.update_plan(self._recent_poses, ball, self._period, self._max_steps)
        noisy_plan = (plan[:2] + self._noise_std * self._rng.standard_normal(plan[:2].shape)).clip(-1, 1)
        poses = self._planner.compute_poses(noisy_plan, self._recent_poses[1], self._max_steps)
        self._world.guide_arm(self._period * np.array([1.0, 2.0]), poses)
        self._recent_poses = np.array([self._recent_poses[1], poses[0]])
        self._next_step_time += self._period
        return True
