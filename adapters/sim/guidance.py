"""Exposes the simulated teacher's plan as guidance for a person who moves the arm."""

import numpy as np

from adapters.sim.planner import Planner
from adapters.sim.teacher import HUMAN_CHANGE
from domain.arrays import Floats
from domain.dynamics.settings import SimSettings
from domain.game.scaling import ActionScaling
from domain.ports import GroundTruth

_HORIZON_STEPS = 9
_SPEED_FACTOR = 0.7 / 0.15  # 1/s: 70 % of `HUMAN_CHANGE` per 0.15 s


class SimGuidancePlanner:
    """Implements `GuidancePlanner`. It replans from the measured pose, so the person may deviate from the plan."""

    def __init__(self, truth: GroundTruth, sim: SimSettings, scaling: ActionScaling, seed: int) -> None:
        self._truth, self._planner = truth, Planner(sim, scaling.lowest, scaling.highest, np.random.default_rng(seed))
        self._speeds = _SPEED_FACTOR * HUMAN_CHANGE * np.isin(np.arange(len(HUMAN_CHANGE)), scaling.in_play)  # rad/s
        self._planner.reset_plan(_HORIZON_STEPS)

    def suggest_poses(self, past_poses: Floats, interval: float) -> Floats:
        max_steps = self._speeds * interval
        return self._planner.compute_poses(
            self._planner.update_plan(past_poses, self._truth.get_ball_state(), interval, max_steps),
            past_poses[1],
            max_steps,
        )
