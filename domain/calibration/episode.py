"""One recording as the input of the ball's filter, and the parameter sets under which it is filtered."""

import attrs
import numpy as np
from numpy.typing import NDArray

from domain.arrays import Floats
from domain.calibration.arm_replay import ArmReplay, create_replay_world
from domain.calibration.innovations import FINITE_DIFFERENCE_STEP, INNOVATION, FilterSettings, Variants, filter_ball
from domain.calibration.parameters import DRAG, GEOMETRY_INDICES, LATENCY, SWAY, SWAY_COMPLIANCE, to_geometry
from domain.dynamics.kernel import Records
from domain.dynamics.sway import compute_true_cup_poses
from domain.dynamics.worlds import TICK
from domain.game.ball_detection import drop_stale_samples
from domain.game.derivation import LEAD_IN
from domain.game.kinematics import from_local, to_local
from domain.game.recording import Recording
from domain.game.rig import Model, Rig
from domain.game.settings import GameSettings

_MAX_GAP = 0.2  # s without an encoder sample, above which the arm's path is unknown


class Hypothesis:
    """The parameter vector `rows[0]`, and the variants `rows[1:]` in whose directions the filter differentiates.

    `model` supplies the arm's dynamics, the eyelet and the tracker's noise, to which `noise_inflation` m are added.
    """

    def __init__(self, rows: Floats, measured_rig: Rig, model: Model, noise_inflation: float = 0.0) -> None:
        self.rows, self.geometry = rows, to_geometry(rows[0], measured_rig)
        geometry, changes_geometry = self.geometry, (rows != rows[0])[:, GEOMETRY_INDICES].any(axis=1)
        self.geometries = [
            to_geometry(row, measured_rig) if is_changed else geometry
            for row, is_changed in zip(rows, changes_geometry, strict=True)
        ]
        rig, axes = geometry.rig, geometry.observer_axes
        self.lengths = np.array([variant.rig.tether_length for variant in self.geometries])
        knots = np.array([from_local(variant.cup_in_wrist, variant.knot_in_cup) for variant in self.geometries])
        self.knots = np.column_stack([to_local(geometry.cup_in_wrist, knots), np.ones(len(rows))])  # in row 0's cup
        inverse = np.linalg.inv(np.vstack([geometry.observer_transform, [0, 0, 0, 1]]))
        self.transforms = np.array([variant.observer_transform @ inverse for variant in self.geometries])
        self.changes_sway = (rows[:, SWAY] != rows[0, SWAY]).any(axis=1)
        self.changes_ball = (knots != knots[0]).any(axis=1) | (self.lengths != self.lengths[0])
        self.changes_ball |= rows[:, DRAG] != rows[0, DRAG]
        self.swaying_rows = np.append(0, np.flatnonzero(self.changes_sway))
        # With an inertia of 1, the lean is that per unit of compliance.
        self.worlds = create_replay_world(rig, model).repeat(len(self.swaying_rows))
        frequencies, self.worlds["sway_damping"], _ = rows[self.swaying_rows, SWAY].T
        self.worlds["sway_rate"], self.worlds["sway_inertia"] = 2 * np.pi * frequencies, 1.0
        self.filter_settings = FilterSettings(
            cup_height=float(rig.cup_height),
            cup_radius=float(rig.cup_rim_radius),
            ball_radius=float(rig.ball_radius),
            eyelet=float(model.effective_rocking * rig.ball_radius),
            noise_covariance=axes.T * np.square(model.tracker_noise) @ axes,
            jitter=float(np.hypot(model.tracker_jitter, noise_inflation)),  # the ball moves at about 1 m/s
            noise_inflation=float(noise_inflation),
        )


def create_variants(values: Floats, free_indices: NDArray[np.int64]) -> Floats:
    """Return the `rows` of a `Hypothesis` that differentiates `values` (19,) by those at `free_indices`."""
    return np.vstack([values, values + FINITE_DIFFERENCE_STEP * np.eye(len(values))[free_indices]])


@attrs.frozen(eq=False)
class FilteredEpisode:
    innovations: Records  # (N,) of `INNOVATION`
    jacobian: Floats  # (V - 1, N, 3): of the normalized errors, in the direction of each variant
    cups: Floats  # (T, 3, 4) in the learner's frame
    ticks: Floats  # (N,) of each exposure


class CalibrationEpisode:
    def __init__(
        self, recording: Recording, rig: Rig, model: Model, game: GameSettings, delays: Floats | None = None
    ) -> None:
        """`delays` (K,), in s, are those of the commands. They default to `model.command_delay`."""
        replay, self.is_caught = ArmReplay(recording, game), bool(recording.step_records[-1].verdict)
        self._motion = simulated_angles = None
        if len(replay.send_times):  # a guiding hand excites neither play nor sway
            self._motion = replay.create_motion(
                model.command_delay if delays is None else delays, model.joint_offset_deg
            )
            simulated_angles = self._motion.simulate_worlds(create_replay_world(rig, model))[0][0]
        self._angles, times = replay.interpolate_angles(simulated_angles), replay.joints.times
        self.samples = drop_stale_samples(recording.ball_measurements).select_interval(times[0], times[-1] + _MAX_GAP)
        self._arrivals = (self.samples.times - replay.tick_times[0]) / TICK
        self._in_lead_in = self.samples.times - times[0] < LEAD_IN
        gap_starts, gap_ends = (ends[np.diff(times) > _MAX_GAP] for ends in (times[:-1], times[1:] + _MAX_GAP))
        started_count, ended_count = (ends.searchsorted(self.samples.times) for ends in (gap_starts, gap_ends))
        self._follows_gap = started_count > np.append(0, ended_count[:-1])

    @property
    def is_commanded(self) -> bool:
        return self._motion is not None

    def compute_hanging_offsets(self, hypothesis: Hypothesis) -> Floats:
        """Return the offsets (M, 3), in m, of the measured ball from its rest position during the lead-in."""
        geometry, ticks = hypothesis.geometry, self._compute_exposure_ticks(hypothesis)[self._in_lead_in]
        knots = geometry.compute_knot_positions(geometry.compute_cup_poses(self._angles[ticks.astype(int)]))
        rest_positions = knots - (0.0, 0.0, geometry.rig.tether_length)
        return np.asarray(geometry.from_observer(self.samples.values[self._in_lead_in]) - rest_positions)

    def filter_measurements(self, hypothesis: Hypothesis) -> FilteredEpisode:
        rows, ticks = hypothesis.rows, self._compute_exposure_ticks(hypothesis)
        cups, *swaying_cups = self._compute_cup_poses(hypothesis)
        innovations = np.zeros(len(ticks), INNOVATION)
        if not len(ticks):
            return FilteredEpisode(innovations, np.zeros((len(rows) - 1, 0, 3)), cups, ticks)
        knots = (hypothesis.knots @ cups.reshape(-1, 4).T).reshape(len(rows), -1, 3)
        for row, poses in zip(hypothesis.swaying_rows[1:], swaying_cups, strict=False):
            knots[row] = (poses.reshape(-1, 4) @ hypothesis.knots[row]).reshape(-1, 3)
        changes_dynamics = hypothesis.changes_ball | (hypothesis.changes_sway & self.is_commanded)
        drags, latencies = rows[:, DRAG].copy(), rows[:, LATENCY].copy()
        variants = Variants(knots, hypothesis.lengths, drags, latencies, hypothesis.transforms, changes_dynamics)
        measurements = hypothesis.geometry.from_observer(self.samples.values)
        changes = filter_ball(
            variants, hypothesis.filter_settings, cups, ticks, measurements, self._follows_gap, innovations
        )
        return FilteredEpisode(innovations, changes[1:] / FINITE_DIFFERENCE_STEP, cups, ticks)

    def _compute_exposure_ticks(self, hypothesis: Hypothesis) -> Floats:
        return np.asarray(self._arrivals - hypothesis.rows[0, LATENCY] / TICK)

    def _compute_cup_poses(self, hypothesis: Hypothesis) -> list[Floats]:
        """Return the poses (T, 3, 4) of row 0's cup, followed by those of each variant that changes the sway."""
        if self._motion is None:
            return [hypothesis.geometry.compute_cup_poses(self._angles)]
        compliances = hypothesis.rows[hypothesis.swaying_rows, SWAY_COMPLIANCE]
        leans = self._motion.simulate_worlds(hypothesis.worlds)[1] * compliances[:, None, None]
        return [compute_true_cup_poses(hypothesis.worlds[0], self._angles, lean) for lean in leans]
