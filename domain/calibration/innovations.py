"""An extended Kalman filter on the rocking ball, with the sensitivity of its innovations to the rig's parameters.

Minimizing the innovations (the prediction-error method) tolerates model errors and chaotic motion, which a fit of whole
trajectories does not. The state (12,) holds the position in m, the velocity in m/s, and the deviations of the two
vectors of `Rotation` from those of a ball that is aligned with its string.

Collisions and a wrapped string differ between rigs and are not modelled. They, and measurements that contradict the
estimate, set the `disturbance` to 1. It adds noise, and decays as the ball's unknown rocking does.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from domain.arrays import Floats
from domain.dynamics.kernel import Record, Records, compile_allocating_kernel, compile_kernel
from domain.dynamics.rocking import accelerate_by_eyelet, compute_undisturbed_rotation
from domain.dynamics.vectors import (
    add_scaled,
    compute_norm,
    load_pose,
    load_row,
    load_vector,
    scale_vector,
    store_vector,
    subtract,
    transform_from_frame,
    transform_to_frame,
)
from domain.dynamics.worlds import TICK
from domain.setting import Vector

FINITE_DIFFERENCE_STEP = 1e-7  # small enough not to change the tick at which the string becomes taut
OUTLIER_THRESHOLD = 25.0  # squared normalized innovation above which a measurement is rejected

INNOVATION = np.dtype(
    [
        ("error", float, 3),  # m: the measurement minus its prediction
        ("normalized_error", float, 3),  # in standard deviations
        ("prediction_covariance", float, (3, 3)),  # m², without the tracker's noise
        ("log_determinant", float),  # of the innovation's covariance
        ("velocity", float, 3),  # m/s, as predicted
        ("estimate", float, 6),  # position and velocity after the update
        ("disturbance", float),  # from 0 to 1; 1 unless the ball swings freely
    ]
)

_SIZE, _DIRECTION, _SPIN = 12, 6, 9
_INITIAL_STD = (0.03, 0.03, 0.002, 0.2, 0.2, 0.01, 0.03, 0.03, 0.0, 1.0, 1.0, 0.0)
_INITIAL_TICKS = 10  # before the first measurement
# Process noise, per √s: of the velocity in m/s, its increase per m/s of speed, and of the angular velocity in rad/s.
_VELOCITY_NOISE, _SPEED_NOISE, _SPIN_NOISE = 0.01, 0.02, 0.3
_SNAP_SPEED, _SNAP_NOISE = 0.3, 0.1  # m/s of velocity change in one tick; the uncertain fraction of a larger one
_COLLISION_POSITION_STD, _COLLISION_VELOCITY_STD = 0.02, 0.5  # m, m/s
_DISTURBED_POSITION_STD, _DISTURBED_VELOCITY_NOISE = 0.008, 0.2  # m; m/s per √s
_DISTURBANCE_TIME = 1.5  # s: the time constant of the disturbance's decay
_MAX_ROCKING_VARIANCE, _LOST_ROCKING_DISTURBANCE = 0.5, 0.6  # rad², above which the linearization fails
_INFLATION_RATE = 5.0  # m/s per √s of process noise for each m of `noise_inflation`
_CLEARANCE = 0.004  # m between ball and cup
_WRAP_TOLERANCE = 0.01  # m behind the knot within which the string is treated as straight
_REACH_MARGIN = 0.15  # m beyond the string's reach at which a measurement is a false detection


class Variants(NamedTuple):
    """V parameter sets. Row 0 is filtered, and each other row differs from it by about `FINITE_DIFFERENCE_STEP`."""

    knots: Floats  # (V, T, 3) m in the learner's frame, one for each tick
    lengths: Floats  # (V,) m from the knot to the ball's centre
    drags: Floats  # (V,)
    latencies: Floats  # (V,) s
    transforms: Floats  # (V, 3, 4): affine, from a measured position under row 0 to that under each row
    changes_dynamics: NDArray[np.bool_]  # (V,) whether the knots, the length or the drag differ from row 0


class FilterSettings(NamedTuple):
    cup_height: float  # m, like the next three
    cup_radius: float
    ball_radius: float
    eyelet: float
    noise_covariance: Floats  # (3, 3) m² in the learner's frame
    jitter: float  # s
    noise_inflation: float  # m


@compile_allocating_kernel
def filter_ball(
    variants: Variants,
    settings: FilterSettings,
    cups: Floats,
    ticks: Floats,
    measurements: Floats,
    follows_gap: NDArray[np.bool_],
    innovations: Records,
) -> Floats:
    """Filter `measurements` (N, 3), exposed at fractional `ticks` (N,) of `cups` (T, 3, 4), into `innovations` (N,).

    Return each variant's change (V, N, 3) of the normalized errors. `follows_gap` (N,) marks missing encoder samples.
    """
    count = len(variants.lengths)
    # `moments` holds the covariance, followed by each variant's change of the state. Row `_SIZE` is always 0.
    state, moments, runs = np.zeros(_SIZE), np.zeros((_SIZE + count, _SIZE)), np.zeros((_SIZE + count, _SIZE))
    product, system = np.zeros((_SIZE + count, _SIZE)), np.zeros((3, 4 + _SIZE + count))
    changes, tick = np.zeros((count, len(ticks), 3)), int(ticks[0]) - _INITIAL_TICKS
    store_vector(state, 0, add_scaled(load_row(variants.knots[0], tick), variants.lengths[0], (0.0, 0.0, -1.0)))
    for index in range(_SIZE):
        moments[index, index] = _INITIAL_STD[index] ** 2
    disturbance, was_rejected = 0.0, False
    for row in range(len(ticks)):
        end, innovation = max(round(ticks[row]), tick), innovations[row]
        is_obstructed, snap = _simulate_runs(runs, state, variants, settings, cups, tick, end)
        _propagate_moments(moments, runs, product)
        for index in range(_SIZE):
            state[index] = runs[_SIZE, index]
        duration, tick = (end - tick) * TICK, end
        disturbance *= math.exp(-duration / _DISTURBANCE_TIME)
        is_collision = is_obstructed or follows_gap[row]
        rocking_variance = 0.0
        for index in range(_DIRECTION, _SPIN):
            rocking_variance += moments[index, index]
        if is_collision or rocking_variance > _MAX_ROCKING_VARIANCE:
            disturbance = max(disturbance, 1.0 if is_collision else _LOST_ROCKING_DISTURBANCE)
            _restart_estimate(state, moments, 1.0 if is_collision else 0.3)
        _add_process_noise(state, moments, settings, duration, disturbance, snap)

        position = add_scaled(load_vector(state, 0), (ticks[row] - tick) * TICK, load_vector(state, 3))
        measurement = load_row(measurements, row)
        _build_system(system, innovation, state, moments, variants, settings, position, measurement, disturbance)
        score = _whiten_system(system, innovation)
        for variant in range(count):
            for axis in range(3):
                changes[variant, row, axis] = system[axis, 4 + _SIZE + variant]
        distance = compute_norm(subtract(measurement, load_row(variants.knots[0], tick)))
        if score < OUTLIER_THRESHOLD:
            _update_estimate(state, moments, system)
            was_rejected = False
        elif distance < variants.lengths[0] + _REACH_MARGIN:
            if was_rejected:  # the estimate is wrong instead
                disturbance = 1.0
                _restart_estimate(state, moments, 1 + compute_norm(subtract(measurement, position)) / 0.03)
            was_rejected = True
        innovation.disturbance = disturbance
        for index in range(6):
            innovation.estimate[index] = state[index]
    return changes


@compile_kernel
def _simulate_runs(
    runs: Floats, state: Floats, variants: Variants, settings: FilterSettings, cups: Floats, start: int, end: int
) -> tuple[bool, float]:
    """Advance `state` to the rows of `runs`: with each of its components perturbed, and then under each variant.

    Return whether the cup obstructs the ball or the string, and the largest velocity change of a tick, in m/s.
    """
    is_obstructed, snap, eyelet = False, 0.0, (settings.eyelet, settings.ball_radius)
    for run in range(len(runs)):
        result, variant = runs[run], max(run - _SIZE, 0)
        is_simulated = variant == 0 or variants.changes_dynamics[variant]
        for index in range(_SIZE):
            result[index] = (
                state[index] + FINITE_DIFFERENCE_STEP * (index == run) if is_simulated else runs[_SIZE, index]
            )
        if not is_simulated:
            continue
        knots, length, drag = variants.knots[variant], variants.lengths[variant], variants.drags[variant]
        position, velocity = load_vector(result, 0), load_vector(result, 3)
        direction, spin = compute_undisturbed_rotation(position, velocity, load_row(knots, start))
        direction = add_scaled(direction, 1.0, load_vector(result, _DIRECTION))
        rotation = (
            scale_vector(1 / compute_norm(direction), direction),
            add_scaled(spin, 1.0, load_vector(result, _SPIN)),
        )
        for tick in range(start, end):
            previous_velocity, knot, next_knot = velocity, load_row(knots, tick), load_row(knots, tick + 1)
            position, velocity, rotation = accelerate_by_eyelet(
                position, velocity, rotation, eyelet, knot, next_knot, length, drag, TICK
            )
            position = add_scaled(position, TICK, velocity)
            if run == _SIZE:
                is_obstructed |= _is_obstructed(transform_to_frame(load_pose(cups, tick + 1), position), settings)
                snap = max(snap, compute_norm(subtract(velocity, previous_velocity)))
        direction, spin = compute_undisturbed_rotation(position, velocity, load_row(knots, end))
        store_vector(result, 0, position)
        store_vector(result, 3, velocity)
        store_vector(result, _DIRECTION, scale_vector(1.0 * (eyelet[0] > 0), subtract(rotation[0], direction)))
        store_vector(result, _SPIN, scale_vector(1.0 * (eyelet[0] > 0), subtract(rotation[1], spin)))
    return is_obstructed, snap


@compile_kernel
def _is_obstructed(ball: Vector, settings: FilterSettings) -> bool:
    """Return whether the `ball`, in m in the cup frame, is near the cup or has wrapped its string around it."""
    x, y, z = ball
    radial_gap, axial_gap = (
        max(math.sqrt(x * x + y * y) - settings.cup_radius, 0.0),
        max(z - settings.cup_height, -z, 0.0),
    )
    is_wrapped = x < settings.cup_radius - _WRAP_TOLERANCE and z < settings.cup_height - _WRAP_TOLERANCE
    return is_wrapped or radial_gap**2 + axial_gap**2 < (settings.ball_radius + _CLEARANCE) ** 2


@compile_kernel
def _propagate_moments(moments: Floats, runs: Floats, product: Floats) -> None:
    """Set the covariance P to F P Fᵀ, and each variant's change S to F S plus the variant's effect on this interval."""
    for run in range(_SIZE):  # these rows become Fᵀ
        for index in range(_SIZE):
            runs[run, index] = (runs[run, index] - runs[_SIZE, index]) / FINITE_DIFFERENCE_STEP
    for row in range(len(moments)):
        for column in range(_SIZE):
            total = 0.0
            for index in range(_SIZE):
                total += moments[row, index] * runs[index, column]
            product[row, column] = total
    for row in range(_SIZE):
        for column in range(row + 1):
            total = 0.0
            for index in range(_SIZE):
                total += runs[index, row] * product[index, column]
            moments[row, column] = moments[column, row] = total
    for row in range(_SIZE, len(moments)):
        for column in range(_SIZE):
            moments[row, column] = product[row, column] + (runs[row, column] - runs[_SIZE, column])


@compile_kernel
def _restart_estimate(state: Floats, moments: Floats, scale: float) -> None:
    """Discard the estimate of the rocking, and add the uncertainty of `scale` collisions."""
    for index in range(_DIRECTION, _SIZE):
        state[index] = 0.0
        for row in range(len(moments)):
            moments[row, index] = moments[index, row % _SIZE] = 0.0
    for axis in range(3):
        moments[axis, axis] += (scale * _COLLISION_POSITION_STD) ** 2
        moments[3 + axis, 3 + axis] += (scale * _COLLISION_VELOCITY_STD) ** 2


@compile_kernel
def _add_process_noise(
    state: Floats, moments: Floats, settings: FilterSettings, duration: float, disturbance: float, snap: float
) -> None:
    density = _VELOCITY_NOISE**2 + (_SPEED_NOISE * compute_norm(load_vector(state, 3))) ** 2
    density += (_DISTURBED_VELOCITY_NOISE * disturbance) ** 2 + (_INFLATION_RATE * settings.noise_inflation) ** 2
    snap_variance = (_SNAP_NOISE * max(snap - _SNAP_SPEED, 0.0)) ** 2
    for axis in range(3):
        moments[3 + axis, 3 + axis] += density * duration + snap_variance
        moments[_SPIN + axis, _SPIN + axis] += _SPIN_NOISE**2 * duration + snap_variance / settings.ball_radius**2


@compile_kernel
def _build_system(
    system: Floats,
    innovation: Record,
    state: Floats,
    moments: Floats,
    variants: Variants,
    settings: FilterSettings,
    position: Vector,
    measurement: Vector,
    disturbance: float,
) -> None:
    """Fill the columns of `system` with the innovation's covariance, the innovation, H P, and each variant's change.

    The changes are evaluated at the predicted `position`. At the measured one, the fit would scale the noise down.
    """
    velocity, extra_variance = load_vector(state, 3), (_DISTURBED_POSITION_STD * disturbance) ** 2
    for axis in range(3):
        innovation.velocity[axis] = velocity[axis]
        system[axis, 3] = innovation.error[axis] = measurement[axis] - position[axis]
        for other in range(3):
            variance = moments[axis, other] + (axis == other) * extra_variance
            innovation.prediction_covariance[axis, other] = variance
            variance += settings.noise_covariance[axis, other] + (axis == other) * settings.noise_inflation**2
            system[axis, other] = variance + settings.jitter**2 * velocity[axis] * velocity[other]
        for index in range(_SIZE):
            system[axis, 4 + index] = moments[index, axis]
    for variant in range(len(variants.lengths)):
        change = subtract(transform_from_frame(load_pose(variants.transforms, variant), position), position)
        change = add_scaled(change, variants.latencies[variant] - variants.latencies[0], velocity)
        for axis in range(3):
            system[axis, 4 + _SIZE + variant] = change[axis] - moments[_SIZE + variant, axis]


@compile_kernel
def _whiten_system(system: Floats, innovation: Record) -> float:
    """Multiply `system` by its covariance's inverse Cholesky factor, and return the squared normalized innovation."""
    score, innovation.log_determinant = 0.0, 0.0
    for pivot in range(3):
        variance = max(system[pivot, pivot], 1e-12)
        innovation.log_determinant += math.log(variance)
        scale = 1 / math.sqrt(variance)
        for column in range(system.shape[1]):
            system[pivot, column] *= scale
        for row in range(pivot + 1, 3):
            for column in range(system.shape[1]):
                system[row, column] -= system[pivot, row] * system[pivot, column]
        innovation.normalized_error[pivot] = system[pivot, 3]
        score += system[pivot, 3] ** 2
    return score


@compile_kernel
def _update_estimate(state: Floats, moments: Floats, system: Floats) -> None:
    for axis in range(3):
        for index in range(_SIZE):
            gain = system[axis, 4 + index]
            state[index] += gain * system[axis, 3]
            for row in range(len(moments)):
                moments[row, index] += (gain if row >= _SIZE else -gain) * system[axis, 4 + row]
