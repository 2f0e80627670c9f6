"""Extended Kalman filter for the ball's position and velocity, based on the pendulum model.

`mean` (7,) holds the position in m, the velocity in m/s, and the latency error of the current measurement in s.
`covariance` is (7, 7). `rig` is a record of `create_rig_parameters`.
"""

import math

import numpy as np

from domain.arrays import Floats, Indices
from domain.dynamics.kernel import Record, compile_allocating_kernel, compile_kernel
from domain.dynamics.pendulum import accelerate_ball
from domain.dynamics.vectors import (
    add_scaled,
    compute_norm,
    dot,
    load_row,
    load_vector,
    scale_vector,
    store_vector,
    subtract,
)
from domain.setting import Vector

_SIZE = 7
FILTER_STATE = np.dtype([("mean", float, _SIZE), ("covariance", float, (_SIZE, _SIZE)), ("agreement_count", np.int64)])

_INITIAL_STD = (0.03, 0.03, 0.01, 0.15, 0.15, 0.05)  # m, m/s
_POSITION_NOISE, _VELOCITY_NOISE = 0.0055**2, 0.14**2  # m²/s, m²/s³: spectral densities of the process noise
_COLLISION_POSITION_STD, _COLLISION_VELOCITY_STD = 0.015, 0.375  # m, m/s
_THRESHOLD = 20.0  # squared normalized innovation above which a measurement disagrees with the estimate
_MIN_AGREEMENT_COUNT = 3  # consecutive measurements that agree with the estimate, before an outlier can be rejected
_FAST_SPEED, _FAST_THRESHOLD = 1.0, 100.0  # m/s; a faster ball often departs from the model, so it has a wider gate


@compile_kernel
def initialize_filter(state: Record, position: Vector) -> None:
    state.mean[:], state.covariance[:], state.agreement_count = 0.0, 0.0, 0
    store_vector(state.mean, 0, position)
    for index in range(len(_INITIAL_STD)):
        state.covariance[index, index] = _INITIAL_STD[index] ** 2


@compile_kernel
def predict_state(state: Record, rig: Record, knots: Floats, start: int, end: int, dt: float) -> None:
    """Advance the estimate from tick `start` to `end` of `knots` (T, 3), which are sampled every `dt` s."""
    position, velocity, covariance = load_vector(state.mean, 0), load_vector(state.mean, 3), state.covariance
    for tick in range(start, end):
        knot, next_knot = load_row(knots, tick), load_row(knots, tick + 1)
        position, velocity, correction = accelerate_ball(
            position, velocity, knot, next_knot, rig.tether_length, rig.drag, dt
        )
        string = subtract(position, knot)
        distance = max(compute_norm(string), 1e-9)
        normal = scale_vector(1 / distance if correction else 0.0, string)
        swing_rate = scale_vector(1 / distance, add_scaled(velocity, -1 / dt, subtract(next_knot, knot)))
        jacobian = (normal, swing_rate, correction / (dt * distance), dt)
        for row in range(6):  # P ← F P Fᵀ, as F applied to the rows and then to the columns
            first, second = _apply_jacobian(
                jacobian, load_row(covariance, row), (covariance[row, 3], covariance[row, 4], covariance[row, 5])
            )
            for axis in range(3):
                covariance[row, axis], covariance[row, 3 + axis] = first[axis], second[axis]
        for column in range(6):
            first, second = _apply_jacobian(
                jacobian,
                (covariance[0, column], covariance[1, column], covariance[2, column]),
                (covariance[3, column], covariance[4, column], covariance[5, column]),
            )
            for axis in range(3):
                covariance[axis, column], covariance[3 + axis, column] = first[axis], second[axis]
        position = add_scaled(position, dt, velocity)
    store_vector(state.mean, 0, position)
    store_vector(state.mean, 3, velocity)
    _add_variance(state, _POSITION_NOISE * dt * (end - start), _VELOCITY_NOISE * dt * (end - start))


@compile_kernel
def _apply_jacobian(
    jacobian: tuple[Vector, Vector, float, float], position: Vector, velocity: Vector
) -> tuple[Vector, Vector]:
    """Propagate a state error over one tick. A taut string removes its radial part and restores its tangential part.

    `jacobian` holds the string's direction (0 if slack), its rate of turn in 1/s, the tension's velocity change per m
    of displacement, and the tick in s.
    """
    normal, swing_rate, stiffness, dt = jacobian
    position = add_scaled(position, -dot(normal, position), normal)
    velocity = add_scaled(velocity, -stiffness, position)
    velocity = add_scaled(velocity, -dot(normal, velocity) - dot(swing_rate, position), normal)
    return add_scaled(position, dt, velocity), velocity


@compile_kernel
def _add_variance(state: Record, position_variance: float, velocity_variance: float) -> None:
    for axis in range(3):
        state.covariance[axis, axis] += position_variance
        state.covariance[3 + axis, 3 + axis] += velocity_variance


@compile_allocating_kernel
def assimilate_measurement(state: Record, rig: Record, measurement: Vector) -> bool:
    """Correct the estimate by `measurement`, in m in the learner's frame. Return False if it is an outlier.

    A measurement that disagrees with the estimate indicates a collision, unless no collision could explain it.
    """
    mean, covariance = state.mean, state.covariance
    mean[6], covariance[6, :], covariance[:, 6] = 0.0, 0.0, 0.0
    covariance[6, 6], velocity, projection = rig.tracker_jitter**2, load_vector(mean, 3), np.empty(_SIZE)
    score = collision_score = 0.0
    for axis in range(3):
        innovation, variance = _project_estimate(state, rig, axis, measurement, velocity, projection)
        score += innovation**2 / variance
        collision_score += innovation**2 / (variance + _COLLISION_POSITION_STD**2)
    is_tracking = state.agreement_count >= _MIN_AGREEMENT_COUNT
    state.agreement_count = 0 if score > _THRESHOLD else state.agreement_count + 1
    if is_tracking and collision_score > (_THRESHOLD if compute_norm(velocity) < _FAST_SPEED else _FAST_THRESHOLD):
        return False
    if score > _THRESHOLD:
        scale = max(collision_score / _THRESHOLD, 1.0)
        _add_variance(state, scale * _COLLISION_POSITION_STD**2, scale * _COLLISION_VELOCITY_STD**2)
    for axis in range(3):
        innovation, variance = _project_estimate(state, rig, axis, measurement, velocity, projection)
        for row in range(_SIZE):
            mean[row] += projection[row] * innovation / variance
            for column in range(_SIZE):
                covariance[row, column] -= projection[row] * projection[column] / variance
    return True


@compile_kernel
def _project_estimate(
    state: Record, rig: Record, axis: int, measurement: Vector, velocity: Vector, projection: Floats
) -> tuple[float, float]:
    """Return the innovation along the observer's `axis` and its variance, and write P Hᵀ to `projection` (7,)."""
    direction = load_row(rig.observer_axes, axis)
    speed = dot(direction, velocity)
    for row in range(_SIZE):
        projection[row] = dot(load_row(state.covariance, row), direction) + state.covariance[row, 6] * speed
    innovation = dot(subtract(measurement, load_vector(state.mean, 0)), direction) - speed * state.mean[6]
    return innovation, dot(load_vector(projection, 0), direction) + projection[6] * speed + rig.tracker_noise[axis] ** 2


@compile_allocating_kernel
def track_ball(state: Record, rig: Record, knots: Floats, ticks: Indices, measurements: Floats, dt: float) -> Floats:
    """Filter `measurements` (N, 3) at ascending `ticks` (N,) of `knots` (T, 3), from a ball at rest at tick 0.

    Return the estimate (N, 6) after each measurement, or NaN for an outlier.
    """
    initialize_filter(state, add_scaled(load_row(knots, 0), rig.tether_length, (0.0, 0.0, -1.0)))
    estimates = np.empty((len(ticks), 6))
    for row in range(len(ticks)):
        predict_state(state, rig, knots, ticks[row - 1] if row else 0, ticks[row], dt)
        is_accepted = assimilate_measurement(state, rig, load_row(measurements, row))
        for column in range(6):
            estimates[row, column] = state.mean[column] if is_accepted else math.nan
    return estimates
