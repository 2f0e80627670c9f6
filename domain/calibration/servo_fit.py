"""Fits the command delay, the servos, the motor curve and the joint play to the encoder samples of commanded moves.

The simulated arm replays the recorded commands. Each move has its own delay, which the normal equations eliminate.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from domain.arrays import Floats, Indices
from domain.calibration.arm_replay import ArmReplay, create_replay_world
from domain.calibration.least_squares import solve_bounded_step
from domain.dynamics.servos import JOINT_COUNT
from domain.game.joints import PITCH
from domain.game.rig import Model, Rig

# By key of `Model`, in its unit: the prior's standard deviation, the finite-difference step, and the minimum.
_PARAMETERS = {
    "command_delay": (0.1, 0.001, 0.0),
    "servo_lag": (0.03, 0.001, 0.0),
    "motor_torque": (0.15, 0.02, 0.3),
    "motor_speed": (0.15, 0.02, 0.3),
    "play_friction": (0.01, 0.001, 0.0),
    "joint_play_deg": (0.8, 0.04, 0.01),
    "joint_offset_deg": (0.5, 0.02, -10.0),
}
_SIZES = [np.size(getattr(Model(), key)) for key in _PARAMETERS]
_PRIOR = np.hstack([getattr(Model(), key) for key in _PARAMETERS])
_PRIOR_STD, _STEPS, _MINIMUM = np.repeat(list(_PARAMETERS.values()), _SIZES, axis=0).T
_MAXIMUM = np.repeat([attrs.fields_dict(Model)[key].metadata["within"][1] for key in _PARAMETERS], _SIZES)
_DELAY, _LAG, _DYNAMICS, _OFFSETS = 0, 1, slice(1, -JOINT_COUNT), slice(-JOINT_COUNT, None)

_MOTOR, _PLAY = slice(2, 4), slice(-2 * JOINT_COUNT, -JOINT_COUNT)

_NOISE_INFLATIONS = np.radians([0.6, 0.2, 0.0])  # added to the encoder noise in each round
_STEPS_PER_ROUND = 3
_PLAY_GRID = np.r_[0.01:2:0.125, 2:5:0.33]  # degrees
_MOTOR_GRID = np.array(list(itertools.product(np.geomspace(0.6, 1.5, 7), repeat=2)))
_ENCODER_NOISE, _SHAPE_ERROR = np.radians(0.06), 0.01  # rad; fraction of a move's displacement
_HUBER_THRESHOLD = 4.0  # squared normalized residual above which the loss grows only linearly
_CORRELATION_FACTOR = 2.0  # inflates the standard deviations, because the residuals of one move are correlated
_MOVE_DELAY_STD = 0.02  # s: the prior of a move's delay about the mean
_MAX_DELAY_STD = 0.005  # s; moves with a more uncertain delay do not count towards the jitter
_MIN_MOVE_COUNT = 5
_MIN_DISPLACEMENT = np.radians(1.0)  # of a move that counts


@attrs.frozen(eq=False)
class ServoFit:
    model: Model
    delays: list[Floats]  # (K,) s, of the moves of each replay
    errors: Floats  # (M, 5) rad: the encoder samples minus the simulated angles


def fit_servos(replays: Sequence[ArmReplay], rig: Rig, model: Model) -> ServoFit | None:
    """Return `model` with the fitted values and their uncertainty, or None if `replays` contain too few moves."""
    if sum((abs(np.diff(replay.poses, axis=0)) > _MIN_DISPLACEMENT).any(axis=1).sum() for replay in replays) < (
        _MIN_MOVE_COUNT
    ):
        return None
    moves, values = _Moves(replays, rig), _PRIOR.copy()
    deviations = np.zeros(moves.count)  # s, of each move's delay from the mean
    grid = np.arange(0, _MAXIMUM[_DELAY], 0.02)
    values[_DELAY] = min(grid, key=lambda delay: abs(moves.compute_errors(values, delay - values[_DELAY])).sum())
    errors = moves.compute_errors(values, deviations)
    for inflation in _NOISE_INFLATIONS:
        values = _search_grids(
            moves, values, deviations, moves.estimate_variances(values, deviations, errors, inflation)
        )
        errors = moves.compute_errors(values, deviations)
        for _ in range(_STEPS_PER_ROUND):
            variances = moves.estimate_variances(values, deviations, errors, inflation)
            step = _GaussNewtonStep(moves, values, deviations, errors, variances)
            cost = _compute_cost(values, deviations, errors, variances)
            for fraction in (1.0, 0.4, 0.15):
                candidate = values + fraction * step.change, deviations + fraction * step.deviation_change
                candidate_errors = moves.compute_errors(*candidate)
                if _compute_cost(*candidate, candidate_errors, variances) < cost:
                    (values, deviations), errors = candidate, candidate_errors
                    break
    covariance = _CORRELATION_FACTOR**2 * np.linalg.inv(step.information)
    variances, pitch_indices = covariance.diagonal().copy(), np.r_[_PLAY.start + PITCH, _OFFSETS.start + PITCH]
    variances[pitch_indices[1]] = covariance[np.ix_(pitch_indices, pitch_indices)].sum()  # of play plus offset
    uncertainty = _split_vector(np.sqrt(variances), _PRIOR_STD)
    fitted = _split_vector(values.clip(_MINIMUM, _MAXIMUM), _MAXIMUM)
    is_identified = step.delay_variances < _MAX_DELAY_STD**2
    if (count := int(is_identified.sum())) >= _MIN_MOVE_COUNT:
        jitter = float(deviations[is_identified].std(ddof=1))
        fitted["command_jitter"], uncertainty["command_jitter"] = jitter, jitter / (2 * count) ** 0.5
        uncertainty["command_delay"] = float(np.hypot(jitter / count**0.5, uncertainty["servo_lag"]))
    return ServoFit(
        attrs.evolve(model, **fitted, uncertainty=attrs.evolve(model.uncertainty, **uncertainty)),
        moves.split_by_replay(values[_DELAY] + deviations),
        errors,
    )


def _search_grids(moves: _Moves, values: Floats, deviations: Floats, variances: Floats) -> Floats:
    """Return `values` with the best motor curve, and each joint's best play and offset, from grids.

    The play and the torque limits give the cost local minima. The joints are nearly independent, so one simulation
    tests a play in all of them.
    """
    rows = np.tile(values, (1 + len(_MOTOR_GRID), 1))
    rows[1:, _MOTOR] = _MOTOR_GRID
    costs = _compute_losses(moves.compute_variant_errors(values, deviations, rows), variances)[..., PITCH].sum(axis=1)
    values = rows[(costs + _compute_prior_costs(rows).sum(axis=1)).argmin()]
    rows = np.tile(values, (1 + len(_PLAY_GRID), 1))
    rows[1:, _PLAY] = _PLAY_GRID[:, None]
    errors = moves.compute_variant_errors(values, deviations, rows)
    offset_changes = np.median(errors, axis=1)
    offset_changes[0] = 0.0
    rows[:, _OFFSETS] = (rows[:, _OFFSETS] + np.degrees(offset_changes)).clip(_MINIMUM[_OFFSETS], _MAXIMUM[_OFFSETS])
    prior_costs = _compute_prior_costs(rows)
    costs = _compute_losses(errors - offset_changes[:, None], variances).sum(axis=1)
    best_rows = rows[(costs + prior_costs[:, _PLAY] + prior_costs[:, _OFFSETS]).argmin(axis=0)]
    values[_PLAY], values[_OFFSETS] = best_rows[:, _PLAY].diagonal(), best_rows[:, _OFFSETS].diagonal()
    return np.asarray(values)


def _compute_losses(errors: Floats, variances: Floats) -> Floats:
    """Return the pseudo-Huber loss of each of `errors`."""
    return np.asarray(2 * _HUBER_THRESHOLD * np.sqrt(1 + np.square(errors) / (variances * _HUBER_THRESHOLD)))


def _compute_prior_costs(values: Floats) -> Floats:
    return np.asarray(np.square(_CORRELATION_FACTOR * (values - _PRIOR) / _PRIOR_STD))


def _compute_cost(values: Floats, deviations: Floats, errors: Floats, variances: Floats) -> float:
    prior_cost = _compute_prior_costs(values).sum() + np.square(deviations / _MOVE_DELAY_STD).sum()
    return float(_compute_losses(errors, variances).sum() + prior_cost)


def _split_vector(values: Floats, maximum: Floats) -> dict[str, Any]:
    parts = np.split(np.minimum(values, maximum), np.cumsum(_SIZES)[:-1])
    return {
        key: tuple(part.tolist()) if len(part) > 1 else part.item()
        for key, part in zip(_PARAMETERS, parts, strict=True)
    }


class _Moves:
    """The K moves and the M encoder samples of all replays. `values` (P,) is the vector of `_PARAMETERS`."""

    def __init__(self, replays: Sequence[ArmReplay], rig: Rig) -> None:
        self._replays, self._world = replays, create_replay_world(rig, Model(sway_frequency=0.0))
        self._first_indices = np.cumsum([0, *(len(replay.send_times) for replay in replays)])
        self.count = int(self._first_indices[-1])
        self._displacements = np.concatenate([abs(np.diff(replay.poses, axis=0)) for replay in replays])  # (K, 5) rad
        self._measured_angles = np.concatenate([replay.joints.values for replay in replays])

    def split_by_replay(self, move_values: Floats) -> list[Floats]:
        return np.split(move_values, self._first_indices[1:-1])

    def assign_samples(self, delays: Floats) -> Indices:
        """Return the index (M,) of the latest move that has started at each sample."""
        return np.concatenate(
            [
                first_index + np.sort(replay.send_times + replay_delays)[1:].searchsorted(replay.joints.times)
                for replay, replay_delays, first_index in zip(
                    self._replays, self.split_by_replay(delays), self._first_indices, strict=False
                )
            ]
        )

    def compute_errors(self, values: Floats, deviations: Floats | float) -> Floats:
        """Return the measured minus the simulated angles (M, 5), in rad."""
        return np.asarray(self.compute_variant_errors(values, deviations, values[None])[0])

    def estimate_variances(self, values: Floats, deviations: Floats, errors: Floats, inflation: float) -> Floats:
        """Return the variances (M, 5) of `errors`, with `inflation` rad of additional noise."""
        displacements = self._displacements[self.assign_samples(values[_DELAY] + deviations)]
        joint_variances = _ENCODER_NOISE**2 + inflation**2 + np.square(errors).mean(axis=0)
        return np.asarray(joint_variances + np.square(_SHAPE_ERROR * displacements))

    def compute_jacobian(self, values: Floats, deviations: Floats) -> Floats:
        """Return the derivatives (P, M, 5) of the simulated angles, by central differences."""
        lower, upper = ((values + sign * np.diag(_STEPS)).clip(_MINIMUM, _MAXIMUM) for sign in (-1, 1))
        ends = [
            np.concatenate(
                [
                    self.compute_variant_errors(values, deviations + sign * _STEPS[_DELAY], values[None]),
                    self.compute_variant_errors(values, deviations, rows[_DYNAMICS]),
                ]
            )
            for sign, rows in ((-1, lower), (1, upper))
        ]
        spans = np.append(2 * _STEPS[_DELAY], (upper - lower).diagonal()[_DYNAMICS])
        offset_rows = np.radians(np.eye(JOINT_COUNT))[:, None].repeat(len(self._measured_angles), axis=1)
        return np.concatenate([(ends[0] - ends[1]) / spans[:, None, None], offset_rows])

    def compute_variant_errors(self, values: Floats, deviations: Floats | float, variants: Floats) -> Floats:
        """Return the errors (V, M, 5) for the dynamics of `variants` (V, P), with the delay and offsets of `values`."""
        worlds = self._world.repeat(len(variants))  # ten times faster than creating each from settings
        worlds["servo_lag"], torques, speeds, worlds["play_friction"] = variants[:, _LAG : _PLAY.start].T
        worlds["play"] = np.radians(variants[:, _PLAY])
        worlds["stall_torques"] *= torques[:, None]
        worlds["no_load_speeds"] *= speeds[:, None]
        delays = self.split_by_replay(np.full(self.count, values[_DELAY]) + deviations)
        samples = [
            replay.sample_angles(replay.create_motion(replay_delays, values[_OFFSETS]).simulate_worlds(worlds)[0])
            for replay, replay_delays in zip(self._replays, delays, strict=True)
        ]
        return np.asarray(self._measured_angles - np.concatenate(samples, axis=1))


class _GaussNewtonStep:
    def __init__(self, moves: _Moves, values: Floats, deviations: Floats, errors: Floats, variances: Floats) -> None:
        move_indices = moves.assign_samples(values[_DELAY] + deviations)
        weights = 1 / (variances * np.sqrt(1 + np.square(errors) / (variances * _HUBER_THRESHOLD)))
        rows = np.concatenate([moves.compute_jacobian(values, deviations), errors[None]]) * np.sqrt(weights)
        system = np.tensordot(rows, rows, ((1, 2), (1, 2)))  # (P + 1, P + 1); the last column is the gradient
        # A move's own delay has the derivative of the mean delay, restricted to the samples of that move.
        couplings = np.array([np.bincount(move_indices, row, moves.count) for row in (rows * rows[_DELAY]).sum(axis=2)])
        self.delay_variances = 1 / (couplings[_DELAY] + _MOVE_DELAY_STD**-2)
        couplings[-1] -= deviations / _MOVE_DELAY_STD**2
        system -= couplings * self.delay_variances @ couplings.T
        prior_precisions = np.square(_CORRELATION_FACTOR / _PRIOR_STD)
        self.information = system[:-1, :-1] + np.diag(prior_precisions)
        gradient = system[:-1, -1] + prior_precisions * (_PRIOR - values)
        low, high = np.maximum(_MINIMUM - values, -_PRIOR_STD), np.minimum(_MAXIMUM - values, _PRIOR_STD)
        self.change = solve_bounded_step(self.information, gradient, low, high)
        self.deviation_change = self.delay_variances * (couplings[-1] - self.change @ couplings[:-1])
