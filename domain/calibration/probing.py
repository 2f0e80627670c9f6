"""Excitation trajectory for system identification.

In the first part the ball swings below the cup. Slow sweeps identify the knot, the observer and the range bias. Bursts
at the pendulum's frequency identify the string length and the latency. Random shoulder pitch steps, too small to
slacken the string, excite the torso's sway at all frequencies. The second part consists of steps as large as a
policy's. Only those saturate the motors, throw a loaded link across its play, and show how the ball rocks.
"""

import numpy as np
from numpy.typing import NDArray

from domain.arrays import Floats
from domain.dynamics.pendulum import GRAVITY, simulate_swing
from domain.game.geometry import create_geometry
from domain.game.joints import PITCH
from domain.game.paths import interpolate_path
from domain.game.rules import Rules
from domain.game.scaling import ActionScaling

_DURATION = 14.0  # s
_LARGE_STEP_FRACTION = 0.3  # of the steps
# In rad, in joint order.
_SWEEP = np.radians([0.0, 22.0, 15.0, 15.0, 35.0])
_RIPPLE = np.radians([0.0, 1.5, 1.5, 1.5, 4.0])
_BURST = np.radians([0.0, 3.5, 0.0, 0.0, 0.0])
_PITCH_STEP = np.radians(5.0)
_SWEEP_PERIODS = (6.0, 10.0)  # s
_BURST_COUNT, _BURST_PERIODS = 2, 2.0
_MAX_SWING_ANGLE = np.radians(40.0)
_STRING_FACTORS = (0.87, 1.0, 1.15)  # plausible ratios of the true to the measured length
_MAX_STEP_FRACTION = 0.6  # of the game's step limit, in the first part
_LARGE_PITCH_STEPS, _LARGE_STEPS = (0.75, 1.0), (0.2, 0.7)  # fractions of the step limit; the latter for other joints
_CANDIDATE_COUNT = 4  # random plans for each amplitude
_TICK = 0.01  # s


def plan_probe_targets(rules: Rules, rng: np.random.Generator) -> Floats:
    """Return the joint targets (steps, 5) in rad, within the ranges and step limits of `rules.game`."""
    game, scaling = rules.game, ActionScaling(rules.game)
    step_count = max(min(round(_DURATION / game.step_time), game.max_steps), 1)
    large_step_count = int(_LARGE_STEP_FRACTION * step_count)
    active_mask = np.isin(np.arange(len(_SWEEP)), scaling.in_play)
    targets = list(_plan_small_steps(rules, step_count - large_step_count, active_mask, rng))
    centre = scaling.start_pose.copy()
    centre[PITCH] = (scaling.lowest[PITCH] + scaling.highest[PITCH]) / 2  # its range is barely more than one step
    for _ in range(large_step_count):
        fractions = rng.uniform(*_LARGE_STEPS, len(active_mask))
        fractions[PITCH] = rng.uniform(*_LARGE_PITCH_STEPS)
        signs = np.where(targets[-1] > centre, -1, 1)
        target = targets[-1] + signs * fractions * scaling.largest_step * active_mask
        targets.append(target.clip(scaling.lowest, scaling.highest))
    return np.array(targets)


def _plan_small_steps(
    rules: Rules, step_count: int, active_mask: NDArray[np.bool_], rng: np.random.Generator
) -> Floats:
    """Return targets (step_count, 5) that keep the ball well below the cup."""
    scaling, amplitude = ActionScaling(rules.game), 1.0
    while True:
        for _ in range(_CANDIDATE_COUNT):
            offsets = _draw_offsets(rules, step_count, amplitude, rng) * active_mask
            poses = np.vstack([scaling.start_pose, scaling.start_pose + offsets]).clip(scaling.lowest, scaling.highest)
            within_step_limit = (np.abs(np.diff(poses, axis=0)) <= _MAX_STEP_FRACTION * scaling.largest_step).all()
            if within_step_limit and _compute_max_swing_angle(poses, rules) <= _MAX_SWING_ANGLE:
                return np.asarray(poses[1:])
        amplitude *= 0.9


def _draw_offsets(rules: Rules, step_count: int, amplitude: float, rng: np.random.Generator) -> Floats:
    """Return offsets (step_count, 5) from the start pose, in rad. `amplitude` scales the parts that excite the ball."""
    scaling, times = ActionScaling(rules.game), rules.game.step_time * np.arange(1.0, step_count + 1)[:, None]
    sweeps = np.sin(2 * np.pi * times / rng.uniform(*_SWEEP_PERIODS, 5)) * rng.choice([-1, 1], 5)
    available_range = np.where(sweeps > 0, scaling.highest - scaling.start_pose, scaling.start_pose - scaling.lowest)
    sweeps *= np.minimum(_SWEEP, (available_range - _RIPPLE).clip(0))
    sweeps *= np.minimum(np.minimum(times, times[-1] - times) / 2, 1)
    ripples = _RIPPLE * (-1.0) ** np.arange(step_count)[:, None] * np.minimum(times, 1)
    burst_times = (np.arange(_BURST_COUNT) + rng.uniform(0.1, 0.6, _BURST_COUNT)) * times[-1] / _BURST_COUNT
    phases = (times - burst_times) / (2 * np.pi * np.sqrt(rules.rig.tether_length / GRAVITY))
    bursts = (np.sin(2 * np.pi * phases) * (phases > 0) * (phases < _BURST_PERIODS)).sum(axis=1, keepdims=True)
    offsets, pitch = amplitude**0.5 * (sweeps + ripples) + amplitude**2 * _BURST * bursts, scaling.start_pose[PITCH]
    for row, step in zip(offsets, amplitude**0.5 * _PITCH_STEP * rng.choice([-1, 1], step_count), strict=True):
        pitch += step if scaling.lowest[PITCH] <= pitch + step <= scaling.highest[PITCH] else -step
        row[PITCH] = pitch - scaling.start_pose[PITCH]
    return np.asarray(offsets)


def _compute_max_swing_angle(poses: Floats, rules: Rules) -> float:
    """Return the string's maximum angle from the vertical, in rad, over the plausible string lengths."""
    game, geometry = rules.game, create_geometry(rules)
    times = (game.step_time * np.arange(len(poses) - 1)[:, None] + (0.0, 0.999 * game.move_time)).ravel()
    angles = interpolate_path(times, poses.repeat(2, axis=0)[1:-1], np.arange(0, times[-1] + 1, _TICK))
    knots, max_angle = geometry.compute_knot_positions(geometry.compute_cup_poses(angles)), 0.0
    for length in rules.rig.tether_length * np.array(_STRING_FACTORS):
        ball = np.append(knots[0] - (0.0, 0.0, length), np.zeros(3))
        depths = knots[:, 2] - simulate_swing(ball, knots, length, rules.model.drag, _TICK)[:, 2]
        max_angle = max(max_angle, float(np.arccos(np.clip(depths.min() / length, -1, 1))))
    return max_angle
