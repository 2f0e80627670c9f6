"""Pendulum swing-up with a torque limit too low to lift the pendulum directly."""

import math
from typing import Any

import numpy as np

from adapters.gym.motor.planar import PlanarTask, compute_joint_positions
from domain.arrays import Floats32
from domain.dynamics.pendulum import GRAVITY

_STEP_TIME, _SUBSTEP_COUNT = 0.06, 3  # s
_MAX_TORQUE, _FRICTION = 5.0, 0.05  # N m, N m s; on 1 kg at 1 m
_STIFFNESS, _DAMPING = 30.0, 5.0  # N m per rad, and per rad/s
_ACTION_SCALE = 1.25 * math.pi  # rad, of an action of 1
_MAX_START_ANGLE = 0.02  # rad
_MAX_TILT, _HOLD_TIME = math.radians(15.0), 1.0  # rad and s, for a success
_TEACHER_KEYFRAMES = ((0, 10, 18, 30, 40, 60), (0.0, -0.25, -0.25, 0.5, 0.5, 0.7))  # steps, actions


class SwingUp(PlanarTask):
    """The action is the servo's target angle from the hanging position. Observations: angle, velocity, step index."""

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(3, 1, _STEP_TIME, render_mode)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Floats32, dict[str, Any]]:
        super().reset(seed=seed)
        self._angle, self._speed, self._steps = self.np_random.uniform(-_MAX_START_ANGLE, _MAX_START_ANGLE), 0.0, 0
        self._upright_time, self._balanced = 0.0, False
        return self._get_observation(), {}

    def step(self, action: Floats32) -> tuple[Floats32, float, bool, bool, dict[str, Any]]:
        """Advance by one step, with the reward exp(−angle from upright)."""
        target, substep_time = _ACTION_SCALE * float(action[0]), _STEP_TIME / _SUBSTEP_COUNT
        for _ in range(_SUBSTEP_COUNT):
            servo_torque = _STIFFNESS * (target - self._angle) - _DAMPING * self._speed
            torque = min(max(servo_torque, -_MAX_TORQUE), _MAX_TORQUE)
            self._speed += substep_time * (torque - GRAVITY * math.sin(self._angle) - _FRICTION * self._speed)
            self._angle += substep_time * self._speed
        self._steps += 1
        tilt = abs(math.remainder(self._angle - math.pi, math.tau))
        self._upright_time = self._upright_time + _STEP_TIME if tilt < _MAX_TILT else 0.0
        self._balanced |= self._upright_time >= _HOLD_TIME
        return self._get_observation(), math.exp(-tilt), False, False, {"is_success": self._balanced}

    def teacher(self, observation: Floats32) -> Floats32:
        """Return the demonstrated action: a swing whose amplitude is too small to reach the upright position."""
        return np.array([np.interp(observation[-1], *_TEACHER_KEYFRAMES)], np.float32)

    def render(self) -> Any:
        joints = compute_joint_positions(np.ones(1), np.array([self._angle - math.pi / 2]))
        return self._draw_links(joints, joints[-1], 1.2)

    def _get_observation(self) -> Floats32:
        return np.array([self._angle, self._speed, self._steps], np.float32)
