"""Reconstructs the paths of arm and ball offline, from a recording's encoder readings and ball measurements."""

import attrs
import numpy as np
from scipy.ndimage import gaussian_filter1d

from domain.arrays import Floats, Indices
from domain.dynamics.pendulum import GRAVITY
from domain.game.ball_detection import drop_stale_samples
from domain.game.geometry import create_geometry
from domain.game.paths import interpolate_path
from domain.game.perception import REACH_MARGIN
from domain.game.recording import Recording
from domain.game.rules import Rules
from domain.ports import Snapshot

SAMPLE_RATE = 50.0  # Hz
PHASES = ("Start", "Swing", "Flight")

_SMOOTHING_WIDTHS = (0.08, 0.025, 0.025)  # s, Gaussian σ per observer axis; depth is the noisiest
_MIN_SWING_ENERGY = 0.25  # the ball's mechanical energy, as a height above its rest position in tether lengths
_MIN_FLIGHT_HEIGHT = -0.3  # tether lengths above the knot


@attrs.frozen(eq=False)
class ReconstructedFlight:
    """Positions are in m in the learner's frame."""

    times: Floats  # (N,) s
    angles: Floats  # (N, 5) rad
    cups: Floats  # (N, 3, 4)
    knots: Floats  # (N, 3)
    balls: Floats  # (N, 3)

    @classmethod
    def from_recording(cls, recording: Recording, rules: Rules) -> ReconstructedFlight:
        geometry, joints = create_geometry(rules), recording.joints
        ball_measurements = drop_stale_samples(recording.ball_measurements)
        times = np.arange(joints.times[0], joints.times[-1] + 2 / SAMPLE_RATE, 1 / SAMPLE_RATE)
        angles = interpolate_path(joints.times, joints.values, times)
        cups = geometry.compute_cup_poses(angles)
        knots, tether_length = geometry.compute_knot_positions(cups), rules.rig.tether_length

        measured_times = ball_measurements.times - rules.model.tracker_latency
        tethers = geometry.from_observer(ball_measurements.values) - interpolate_path(times, knots, measured_times)
        is_reachable = np.linalg.norm(tethers, axis=1) < tether_length + REACH_MARGIN
        if not is_reachable.any():
            return cls(times, angles, cups, knots, knots - (0.0, 0.0, tether_length))
        axes = zip(ball_measurements.values[is_reachable].T, _SMOOTHING_WIDTHS, strict=True)
        smoothed = [
            gaussian_filter1d(np.interp(times, measured_times[is_reachable], axis), width * SAMPLE_RATE)
            for axis, width in axes
        ]
        tethers = geometry.from_observer(np.column_stack(smoothed)) - knots
        tethers /= np.maximum(np.linalg.norm(tethers, axis=1, keepdims=True) / tether_length, 1)
        return cls(times, angles, cups, knots, knots + tethers)

    def classify_phases(self, query_times: Floats, tether_length: float) -> Indices:
        """Return the index in `PHASES` at each of `query_times` (s): near rest, swinging, or near the cup's height."""
        heights = (self.balls - self.knots)[:, 2] / tether_length
        kinetic_energies = np.square(np.gradient(self.balls, self.times, axis=0)).sum(axis=1) / (
            2 * GRAVITY * tether_length
        )
        phases = np.select(
            [heights > _MIN_FLIGHT_HEIGHT, 1 + heights + kinetic_energies > _MIN_SWING_ENERGY], [2, 1], 0
        )
        return phases.take(self.times.searchsorted(query_times), mode="clip")

    def create_snapshots(self) -> list[Snapshot]:
        tethers = np.stack([self.knots, self.balls], axis=1)
        return list(map(Snapshot, self.times.tolist(), self.angles, tethers, strict=True))
