"""Estimates the ball's swing and plans an arm motion that damps it.

The game's filter has a short memory, because it must track bounces, so its error along the line of sight is about 1 cm.
Fitting a free swing over several seconds reduces the error to a few mm.
"""

from collections.abc import Callable

import attrs
import numpy as np
from scipy.optimize import leastsq

from domain.arrays import Floats
from domain.dynamics.pendulum import GRAVITY, simulate_swing
from domain.game.ball_detection import drop_stale_samples
from domain.game.geometry import create_geometry
from domain.game.joints import ROLL
from domain.game.paths import interpolate_path
from domain.game.recording import Samples
from domain.game.rules import Rules
from domain.game.scaling import ActionScaling
from domain.primitives.trajectory import SPACING

_TICK = 0.01  # s
_WINDOWS = (0.6, 2.0, 6.0)  # s; each fit is warm-started from the previous one
_MIN_MEASUREMENT_COUNT = 6
_LENGTH_ERROR, _OBSERVER_ERROR = 0.01, 0.02  # m: standard deviations of the measured rig
_MAX_RMS_ERROR = 2.5  # in measurement standard deviations
_DAMPING_PERIODS = 2.0  # duration of a damping move, in pendulum periods
_EFFORT_WEIGHT = 0.003  # m of residual swing per unit of normalized joint amplitude
_MAX_AMPLITUDE = np.radians(25.0)


@attrs.frozen(eq=False)
class Swing:
    offsets: Floats  # (4,) m: the ball's x and y relative to the knot, and their rates over the natural frequency
    length: float  # m, from the knot to the ball's centre
    observed_time: float  # s of measurements that the fit covers

    @property
    def size(self) -> float:
        """The swing amplitude, in m."""
        return float(np.linalg.norm(self.offsets))


class SwingDamper:
    def __init__(self, rules: Rules) -> None:
        self._model, self._geometry, self._scaling = rules.model, create_geometry(rules), ActionScaling(rules.game)
        self._length = rules.rig.tether_length
        self._frequency = float(np.sqrt(GRAVITY / self._length))  # rad/s
        self._point_count = round(_DAMPING_PERIODS * 2 * np.pi / self._frequency / SPACING)
        self.duration = self._point_count * SPACING  # s
        poses = np.tile(self._scaling.start_pose, (2, 1))
        poses[1, ROLL] += np.radians(rules.model.joint_play_deg[ROLL])
        # m: the knot's free travel in the shoulder roll's play, which limits how far a move can reduce the swing
        self.residual_swing = float(np.linalg.norm(np.diff(self._compute_knot_positions(poses), axis=0)))

    def measure_swing(self, joints: Samples, ball_measurements: Samples, time: float) -> Swing | None:
        """Return the swing at `time`, or None if the ball has not been swinging freely.

        The arm must be at rest at `time`.
        """
        ball_measurements, swing = drop_stale_samples(ball_measurements), None
        for window in _WINDOWS:
            observed_time = min(window, time - joints.times[0])
            recent = ball_measurements.select_interval(time - observed_time, time)
            if len(recent) < _MIN_MEASUREMENT_COUNT:
                continue
            fitted, rms_error = self._fit_swing(joints, recent, time, swing)
            if rms_error > _MAX_RMS_ERROR:
                break
            swing = attrs.evolve(fitted, observed_time=observed_time)
            if observed_time < window:
                break
        return swing

    def plan_damping(self, swing: Swing | None, current_angles: Floats) -> Floats:
        """Return angles (K, 5) in rad from `current_angles` to the start pose that bring the ball to rest.

        Each joint oscillates at the pendulum's natural frequency, with optimized amplitude and phase.
        """
        scaling, progress = self._scaling, np.arange(self._point_count + 1.0)[:, None] / self._point_count
        return_path: Floats = current_angles + (scaling.start_pose - current_angles) * progress**2 * (3 - 2 * progress)
        if swing is None:
            return return_path[1:]
        phase = 2 * np.pi * _DAMPING_PERIODS * progress
        waves = np.sin(np.pi * progress) * np.hstack([np.sin(phase), np.cos(phase)])
        max_amplitudes = np.minimum(scaling.highest - scaling.start_pose, scaling.start_pose - scaling.lowest).clip(
            max=_MAX_AMPLITUDE
        )
        joint_amplitudes = (max_amplitudes * np.eye(len(max_amplitudes)))[scaling.in_play]
        times, ticks = SPACING * np.arange(self._point_count + 1.0), np.arange(0, self.duration + _TICK, _TICK)

        def build_path(coefficients: Floats) -> Floats:
            pairs = coefficients.reshape(2, -1)
            bounded_pairs = pairs / np.sqrt(1 + np.square(pairs).sum(axis=0))
            angles: Floats = (return_path + waves @ bounded_pairs @ joint_amplitudes).clip(
                scaling.lowest, scaling.highest
            )
            return angles

        def compute_remaining_swing(coefficients: Floats) -> Floats:
            knots = self._compute_knot_positions(interpolate_path(times, build_path(coefficients), ticks))
            ball = simulate_swing(
                self._build_ball_state(swing.offsets, knots[0], swing.length),
                knots,
                swing.length,
                self._model.drag,
                _TICK,
            )
            effort = max(_EFFORT_WEIGHT, swing.size / 8) * coefficients
            return np.concatenate([ball[-1, :2] - knots[-1, :2], ball[-1, 3:5] / self._frequency, effort])

        return build_path(_solve_least_squares(compute_remaining_swing, np.zeros(2 * len(joint_amplitudes)))[0])[1:]

    def _fit_swing(
        self, joints: Samples, ball_measurements: Samples, time: float, guess: Swing | None
    ) -> tuple[Swing, float]:
        """Return the swing at `time` and the fit's RMS error, by integrating the pendulum backwards from `time`."""
        model, geometry = self._model, self._geometry
        age_ticks = np.rint((time - ball_measurements.times + model.tracker_latency) / _TICK).astype(np.int64)
        ticks = time - _TICK * np.arange(age_ticks[0], -1, -1)
        knots = self._compute_knot_positions(interpolate_path(joints.times, joints.values, ticks))[::-1].copy()
        jitter_std = model.tracker_jitter * self._frequency * (guess.size if guess else self._length / 2)
        noise_std = np.hypot(model.tracker_noise, jitter_std)
        bias_gain = 1 / (len(age_ticks) + np.square(noise_std / _OBSERVER_ERROR))

        def compute_errors(values: Floats) -> Floats:
            length = self._length + _LENGTH_ERROR * values[4]
            ball = self._build_ball_state(values[:4] * (1, 1, -1, -1), knots[0], length)
            residuals = ball_measurements.values - geometry.to_observer(
                simulate_swing(ball, knots, length, -model.drag, _TICK)[age_ticks, :3]
            )
            bias = bias_gain * residuals.sum(axis=0)
            return np.concatenate([((residuals - bias) / noise_std).ravel(), bias / _OBSERVER_ERROR, values[4:]])

        values, rms_error = _solve_least_squares(
            compute_errors, np.append(guess.offsets if guess else np.zeros(4), 0.0)
        )
        return Swing(values[:4], self._length + _LENGTH_ERROR * values[4], 0.0), rms_error

    def _build_ball_state(self, offsets: Floats, knot: Floats, length: float) -> Floats:
        """Return the ball state (6,) for `offsets` (4,) on a taut string."""
        x, y, scaled_vx, scaled_vy = offsets.tolist()
        depth = max(length**2 - x**2 - y**2, (length / 10) ** 2) ** 0.5
        speeds = (self._frequency * speed for speed in (scaled_vx, scaled_vy, (x * scaled_vx + y * scaled_vy) / depth))
        return np.array([knot[0] + x, knot[1] + y, knot[2] - depth, *speeds])

    def _compute_knot_positions(self, angles: Floats) -> Floats:
        return self._geometry.compute_knot_positions(self._geometry.compute_cup_poses(angles))


def _solve_least_squares(compute_residuals: Callable[[Floats], Floats], guess: Floats) -> tuple[Floats, float]:
    """Return the solution after a few Levenberg-Marquardt iterations, and its RMS residual."""
    # MINPACK's step sizes are proportional to the values, which are often near 0, hence the offset of 1.
    shifted, _, solver_info, _, _ = leastsq(
        lambda values: compute_residuals(values - 1),
        guess + 1,
        full_output=True,
        ftol=0.02,
        maxfev=6 * len(guess),
        epsfcn=1e-8,
    )
    return shifted - 1, float(np.sqrt(np.square(solver_info["fvec"]).mean()))
