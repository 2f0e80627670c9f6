"""Two-joint arm that bats a ball off a tee, rewarded by flight distance."""

import math
from typing import Any

import numpy as np

from adapters.gym.motor.planar import PlanarTask, compute_joint_positions
from domain.arrays import Floats, Floats32
from domain.dynamics.pendulum import GRAVITY

_STEP_TIME, _SUBSTEP_COUNT = 0.025, 5  # s
_LENGTHS = np.array([0.4, 0.6])  # m, of the arm and the bat
_ACTION_OFFSET, _ACTION_SCALE = np.radians([-90.0, 0.0]), np.radians([100.0, 100.0])  # rad
_STIFFNESS, _DAMPING, _MAX_ACCELERATION = 400.0, 30.0, np.array([30.0, 60.0])  # 1/s², 1/s, rad/s²
_TEE, _TEE_ERROR, _FLOOR = np.array([0.35, -0.75]), 0.005, -1.2  # m from the shoulder
_CONTACT_DISTANCE, _RESTITUTION = 0.06, 0.5  # m from the ball's centre to the bat's axis
_EFFORT_COST = 0.01  # reward lost per step at maximum acceleration, in m
_SUCCESS_DISTANCE = 20.0  # m
_TEACHER_KEYFRAMES = ((0, 8, 36), (-0.5, -0.5, 0.6), (-0.3, -0.3, 0.1))  # steps, each joint's actions


class TBall(PlanarTask):
    """Actions are the target angles of two servos. Observations: angles (2), velocities (2), step index."""

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(5, 2, _STEP_TIME, render_mode)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Floats32, dict[str, Any]]:
        super().reset(seed=seed)
        self._angles: Floats = _ACTION_OFFSET + _ACTION_SCALE * [joint[0] for joint in _TEACHER_KEYFRAMES[1:]]
        self._speeds = np.zeros(2)
        self._ball, self._steps = _TEE + self.np_random.uniform(-_TEE_ERROR, _TEE_ERROR, 2), 0
        self._velocity: Floats | None = None  # of the ball, once it is hit
        self._distance = 0.0
        return self._get_observation(), {}

    def step(self, action: Floats32) -> tuple[Floats32, float, bool, bool, dict[str, Any]]:
        """Advance by one step. The reward is the flight distance in m at the hit, minus an effort cost per step."""
        target, substep_time, reward = _ACTION_OFFSET + _ACTION_SCALE * action, _STEP_TIME / _SUBSTEP_COUNT, 0.0
        for _ in range(_SUBSTEP_COUNT):
            effort = ((_STIFFNESS * (target - self._angles) - _DAMPING * self._speeds) / _MAX_ACCELERATION).clip(-1, 1)
            self._speeds = self._speeds + substep_time * _MAX_ACCELERATION * effort
            self._angles = self._angles + substep_time * self._speeds
            reward -= _EFFORT_COST * float(effort @ effort) / (2 * _SUBSTEP_COUNT)
            if self._velocity is None:
                reward += self._compute_hit_distance()
            else:
                self._velocity[1] -= substep_time * GRAVITY
                self._ball = self._ball + substep_time * self._velocity
        self._steps += 1
        return self._get_observation(), reward, False, False, {"is_success": self._distance >= _SUCCESS_DISTANCE}

    def teacher(self, observation: Floats32) -> Floats32:
        """Return the demonstrated action: a slow swing at constant speed."""
        return np.array(
            [np.interp(observation[-1], _TEACHER_KEYFRAMES[0], joint) for joint in _TEACHER_KEYFRAMES[1:]], np.float32
        )

    def render(self) -> Any:
        return self._draw_links(compute_joint_positions(_LENGTHS, self._angles), self._ball, 1.3)

    def _compute_hit_distance(self) -> float:
        """Launch the ball and return its flight distance in m on contact, or else 0. Points are complex numbers."""
        (shoulder, wrist), (arm_speed, wrist_speed) = self._angles.tolist(), self._speeds.tolist()
        hand, bat = (complex(math.cos(angle), math.sin(angle)) for angle in (shoulder, shoulder + wrist))
        hand, ball = _LENGTHS[0] * hand, complex(*self._ball)
        contact_offset = min(max(((ball - hand) / bat).real, 0.0), _LENGTHS[1]) * bat
        gap = ball - hand - contact_offset
        closing_rate = (1j * (arm_speed * hand + (arm_speed + wrist_speed) * contact_offset) * gap.conjugate()).real
        if abs(gap) > _CONTACT_DISTANCE or closing_rate <= 0:
            return 0.0
        velocity = (1 + _RESTITUTION) * closing_rate * gap / abs(gap) ** 2
        self._velocity = np.array([velocity.real, velocity.imag])
        impact_speed = math.sqrt(velocity.imag**2 + 2 * GRAVITY * (ball.imag - _FLOOR))
        self._distance = float(velocity.real * (velocity.imag + impact_speed) / GRAVITY)
        return self._distance

    def _get_observation(self) -> Floats32:
        return np.array([*self._angles, *self._speeds, self._steps], np.float32)
