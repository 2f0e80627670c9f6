"""Timed joint trajectories and their position and rate limits."""

import numpy as np
from numba import njit

from domain.arrays import Floats
from domain.errors import DivergedError
from domain.game.paths import interpolate_path
from domain.game.recording import Samples
from domain.game.scaling import ActionScaling

SPACING = 0.04  # s between points: two of NAOqi's ticks

_CANDIDATE_LAGS = np.arange(0, 0.4, 0.01)  # s
_MIN_IDENTIFIABLE_RANGE = np.radians(1.0)  # rad; smaller motions are dominated by encoder quantization


def limit_trajectory(
    angles: Floats, current_angles: Floats, scaling: ActionScaling, move_time: float
) -> tuple[Floats, Floats]:
    """Return the command times (K + 1,) in s and angles (K + 1, 5) in rad for the target `angles` (K, 5).

    The trajectory starts at `current_angles` (5,). Each joint stays within the range of `scaling` and moves at most
    `scaling.largest_step` per `move_time`. The appended last point decelerates to rest.
    """
    if not np.isfinite(angles).all():
        raise DivergedError(
            "The trajectory contains an angle that is not a finite number. Nothing was sent to the arm."
        )
    target_angles = np.vstack([current_angles, angles.clip(scaling.lowest, scaling.highest)])
    limited_angles = _limit_rate(target_angles, scaling.largest_step * SPACING / move_time)
    braking_distance = (limited_angles[-1] - limited_angles[-2]) / SPACING * move_time / 2
    final_angles = (limited_angles[-1] + braking_distance).clip(
        np.minimum(scaling.lowest, limited_angles[-1]), np.maximum(scaling.highest, limited_angles[-1])
    )
    times = SPACING * np.arange(1.0, len(limited_angles))
    return np.append(times, times[-1] + move_time), np.vstack([limited_angles[1:], final_angles])


def predict_angles(current_angles: Floats, times: Floats, angles: Floats, query_times: Floats) -> Floats:
    """Return the angles (N, 5) in rad at `query_times` (N,) of an arm that tracks the trajectory exactly."""
    return interpolate_path(np.append(0.0, times), np.vstack([current_angles, angles]), query_times)


def estimate_lag(current_angles: Floats, times: Floats, angles: Floats, joints: Samples) -> float | None:
    """Return the tracking lag in s, or None if the motion is too small to identify it.

    The timestamps of `joints` are relative to the start of the trajectory.
    """
    if np.ptp(angles, axis=0).max() < _MIN_IDENTIFIABLE_RANGE:
        return None
    errors = [
        (joints.values - predict_angles(current_angles, times, angles, joints.times - lag)).var(axis=0).sum()
        for lag in _CANDIDATE_LAGS
    ]
    return float(_CANDIDATE_LAGS[np.argmin(errors)])


@njit(cache=True)
def _limit_rate(target_angles: Floats, max_steps: Floats) -> Floats:
    limited_angles = target_angles.copy()
    for point in range(1, len(limited_angles)):
        for joint in range(len(max_steps)):
            previous_angle = limited_angles[point - 1, joint]
            limited_angles[point, joint] = min(
                max(target_angles[point, joint], previous_angle - max_steps[joint]), previous_angle + max_steps[joint]
            )
    return limited_angles
