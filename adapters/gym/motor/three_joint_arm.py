"""Planar three-joint arm with one redundant joint, whose end effector tracks a reference path."""

import math
from typing import Any

import numpy as np
from numba import njit

from adapters.gym.motor.planar import PlanarTask, compute_joint_positions
from domain.arrays import Floats, Floats32

_STEP_TIME, _SUBSTEP_COUNT = 0.02, 5  # s
_EPISODE_STEPS = 150  # the registered max_episode_steps
_LENGTHS, _MASSES = np.array([0.35, 0.3, 0.25]), np.array([2.0, 1.5, 1.0])  # m; kg, at the end of each link
_REST_ANGLES = np.radians([-30.0, 70.0, 60.0])
_MOTOR_INERTIAS = np.array([0.2, 0.1, 0.05])  # kg m²
_MAX_TORQUE = np.array([20.0, 10.0, 4.0])  # N m
_POSTURE_STIFFNESS, _POSTURE_DAMPING = 0.5 * _MAX_TORQUE, 0.15 * _MAX_TORQUE  # N m per rad, and per rad/s
_STIFFNESS, _DAMPING = 100.0, 20.0  # tracking gains, 1/s² and 1/s
_AMPLITUDE, _FREQUENCIES, _RAMP_TIME = 0.08, (2.0, 5.0), 0.3  # m, rad/s and s, of the path on each axis


class ThreeJointArm(PlanarTask):
    """Horizontal arm with a random reference path per episode.

    Actions are joint torques, added to a weak spring towards the rest pose. An observation holds the joint angles (3)
    and velocities (3), the desired end-effector acceleration (2) and its measured value in the last step (2).
    The return is the negative mean tracking error, in mm.
    """

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(10, 3, _STEP_TIME, render_mode)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Floats32, dict[str, Any]]:
        super().reset(seed=seed)
        self._state, self._time = np.array([_REST_ANGLES, np.zeros(3)]), 0.0
        self._path_center, self._hand_velocity = compute_joint_positions(_LENGTHS, _REST_ANGLES)[-1], np.zeros(2)
        self._frequencies = self.np_random.uniform(*_FREQUENCIES, 2) * self.np_random.choice([-1, 1], 2)
        return self._observe_state()[0], {}

    def step(self, action: Floats32) -> tuple[Floats32, float, bool, bool, dict[str, Any]]:
        _advance_state(self._state, _MAX_TORQUE * action + _compute_posture_torques(self._state))
        self._time += _STEP_TIME
        observation, error = self._observe_state()
        return observation, -1000 * error / _EPISODE_STEPS, False, False, {}

    def render(self) -> Any:
        return self._draw_links(compute_joint_positions(_LENGTHS, self._state[0]), self._compute_reference()[0], 0.9)

    def _observe_state(self) -> tuple[Floats32, float]:
        """Return the observation and the tracking error in m."""
        (position, velocity, acceleration), (hand, hand_velocity) = (
            self._compute_reference(),
            _compute_hand_state(self._state),
        )
        desired_acceleration = acceleration + _STIFFNESS * (position - hand) + _DAMPING * (velocity - hand_velocity)
        measured_acceleration, self._hand_velocity = (hand_velocity - self._hand_velocity) / _STEP_TIME, hand_velocity
        observation = np.concatenate([*self._state, desired_acceleration, measured_acceleration], dtype=np.float32)
        return observation, float(np.hypot(*(position - hand)))

    def _compute_reference(self) -> Floats:
        """Return the reference position, velocity and acceleration (3, 2). Each axis ramps up to its own frequency."""
        decay, frequencies = math.exp(-self._time / _RAMP_TIME), self._frequencies
        phase, phase_rate, phase_acceleration = (
            frequencies * (self._time - _RAMP_TIME * (1 - decay)),
            frequencies * (1 - decay),
            frequencies * decay / _RAMP_TIME,
        )
        sin, cos = _AMPLITUDE * np.sin(phase), _AMPLITUDE * np.cos(phase)
        return np.array([self._path_center + sin, phase_rate * cos, phase_acceleration * cos - phase_rate**2 * sin])


def compute_analytic_control(observation: Floats32) -> Floats32:
    """Return the minimum-norm action that yields the desired acceleration under the true dynamics."""
    state, desired_acceleration = observation[:6].astype(np.float64).reshape(2, 3), observation[6:8]
    inertia, coriolis_torques, jacobian, bias_acceleration = _compute_dynamics(state)
    torque_gain = jacobian @ np.linalg.inv(inertia)
    free_acceleration = bias_acceleration + torque_gain @ (coriolis_torques + _compute_posture_torques(state))
    return np.asarray(
        np.linalg.pinv(torque_gain * _MAX_TORQUE) @ (desired_acceleration - free_acceleration), np.float32
    )


@njit(cache=True)
def _compute_dynamics(state: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the inertia (3, 3), Coriolis torques (3,), end-effector Jacobian (2, 3) and bias acceleration (2,).

    `state` (2, 3) holds the joint angles in rad and their velocities in rad/s.
    """
    inertia, coriolis_torques = np.diag(_MOTOR_INERTIAS), np.zeros(3)
    jacobian, bias_acceleration, heading, heading_rate = np.zeros((2, 3)), np.zeros(2), 0.0, 0.0
    for link in range(3):
        heading, heading_rate = heading + state[0, link], heading_rate + state[1, link]
        x, y = _LENGTHS[link] * np.cos(heading), _LENGTHS[link] * np.sin(heading)
        jacobian[0, : link + 1] -= y
        jacobian[1, : link + 1] += x
        bias_acceleration -= heading_rate**2 * np.array([x, y])
        inertia += _MASSES[link] * jacobian.T @ jacobian
        coriolis_torques -= _MASSES[link] * bias_acceleration @ jacobian
    return inertia, coriolis_torques, jacobian, bias_acceleration


@njit(cache=True)
def _advance_state(state: Floats, torques: Floats) -> None:
    substep_time = _STEP_TIME / _SUBSTEP_COUNT
    for _ in range(_SUBSTEP_COUNT):
        inertia, coriolis_torques, _, _ = _compute_dynamics(state)
        velocity_change = substep_time * np.linalg.solve(inertia, coriolis_torques + torques)
        state[0] += substep_time * (state[1] + velocity_change / 2)
        state[1] += velocity_change


def _compute_posture_torques(state: Floats) -> Floats:
    torques: Floats = _POSTURE_STIFFNESS * (_REST_ANGLES - state[0]) - _POSTURE_DAMPING * state[1]
    return torques


def _compute_hand_state(state: Floats) -> tuple[Floats, Floats]:
    """Return the end-effector position (2,) in m and velocity (2,) in m/s."""
    jacobian = _compute_dynamics(state)[2]
    return np.array([jacobian[1, 0], -jacobian[0, 0]]), jacobian @ state[1]
