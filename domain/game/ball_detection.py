"""Tests on raw ball measurements: staleness, whether they track the ball, and whether the ball is caught."""

import numpy as np

from domain.arrays import Floats
from domain.dynamics.cup import is_inside_cup
from domain.dynamics.kernel import compile_kernel
from domain.dynamics.vectors import add_scaled, dot, load_row, subtract
from domain.game.geometry import Geometry
from domain.game.kinematics import to_local
from domain.game.paths import interpolate_path
from domain.game.recording import Samples
from domain.setting import Vector

_MIN_MEASUREMENT_COUNT = 5
_MAX_RESTING_SPREAD = 0.04  # m root-mean-square; a ball that passes the cup in flight exceeds it
_DISPLACEMENT_TOLERANCE = 0.5  # fraction of the knot's displacement; noise and swing average to much less


def drop_stale_samples(samples: Samples, previous: Samples | None = None) -> Samples:
    """Return `samples` without the rows that a tracker repeats when it has no new measurement.

    A row is stale if it repeats the preceding row's stamp or, if it has no stamp, its value. `previous` holds the rows
    that directly precede `samples`, for filtering a stream in chunks.
    """
    series = samples if previous is None else Samples.concatenate([previous, samples])
    is_fresh = np.ones(len(series), np.bool_)
    is_fresh[1:] = (series.values[1:] != series.values[:-1]).any(axis=1)
    if series.stamps is not None:
        is_fresh[1:] = np.where(np.isnan(series.stamps[1:]), is_fresh[1:], series.stamps[1:] != series.stamps[:-1])
    return samples.select(is_fresh[len(series) - len(samples) :])


def does_ball_follow_arm(geometry: Geometry, poses: Floats, before: Samples, after: Samples) -> bool:
    """Return whether the measured object moved with the knot between two arm `poses` (2, 5), in rad.

    This distinguishes the ball from other red objects.
    """
    if min(len(before), len(after)) < _MIN_MEASUREMENT_COUNT:
        return False
    knots = geometry.compute_knot_positions(geometry.compute_cup_poses(poses))
    expected = knots[1] - knots[0]
    measured = geometry.from_observer(after.values).mean(axis=0) - geometry.from_observer(before.values).mean(axis=0)
    return bool(abs(measured @ expected / (expected @ expected) - 1) < _DISPLACEMENT_TOLERANCE)


@compile_kernel
def detect_catch(positions: Floats, centre: Vector | None, cup_size: Vector) -> bool:
    """Return whether the ball `positions` (N, 3), in m in the cup frame, form a cluster with `centre` inside the cup.

    `centre` defaults to their mean. `cup_size` holds the cup's height, base radius and rim radius, in m.
    """
    mean, variance = (0.0, 0.0, 0.0), 0.0
    for row in range(len(positions)):
        mean = add_scaled(mean, 1 / len(positions), load_row(positions, row))
    for row in range(len(positions)):
        offset = subtract(load_row(positions, row), mean)
        variance += dot(offset, offset) / len(positions)
    return variance < _MAX_RESTING_SPREAD**2 and is_inside_cup(mean if centre is None else centre, *cup_size)


def is_resting_in_cup(geometry: Geometry, joints: Samples, ball_measurements: Samples, latency: float) -> bool:
    """Apply `detect_catch` to `ball_measurements`, which are delayed by `latency` s. A jammed ball is not caught."""
    if len(ball_measurements) < _MIN_MEASUREMENT_COUNT:
        return False
    cups = geometry.compute_cup_poses(interpolate_path(joints.times, joints.values, ball_measurements.times - latency))
    positions = to_local(cups, geometry.from_observer(ball_measurements.values))
    rig, (x, y, z) = geometry.rig, np.median(positions, axis=0).tolist()
    return detect_catch(positions, (x, y, z), (rig.cup_height, rig.cup_base_radius, rig.cup_rim_radius))


def compute_rest_positions(geometry: Geometry, poses: Floats) -> Floats:
    """Return the ball's rest positions (N, 3), in m in the learner's frame, for arm `poses` (N, 5) in rad."""
    knots = geometry.compute_knot_positions(geometry.compute_cup_poses(poses))
    return np.asarray(knots - (0.0, 0.0, geometry.rig.tether_length))
