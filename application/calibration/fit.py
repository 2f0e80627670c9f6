"""Fits `[model]` to recorded episodes."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import attrs
import numpy as np

from application.calibration.changes import find_string_change
from application.calibration.probe import PROBE_NOTE
from domain.calibration import parameters
from domain.calibration.arm_replay import ArmReplay
from domain.calibration.ball_fit import BallFit, fit_ball
from domain.calibration.episode import CalibrationEpisode
from domain.calibration.link import fit_camera, fit_link
from domain.calibration.residuals import diagnose_ball, diagnose_servos, widen_uncertainty
from domain.calibration.servo_fit import fit_servos
from domain.calibration.uncertainty import compute_ball_uncertainty, list_uncertain_keys
from domain.errors import InputError
from domain.game.recording import Recording
from domain.game.rig import Model, Rig
from domain.game.rules import Rules
from domain.game.scaling import ActionScaling
from domain.game.settings import GameSettings

_INITIAL_FIT_MEASUREMENT_COUNT = 150
_MIN_INLIER_COUNT = 15
_MIN_SIGNAL_TO_NOISE = 2.0  # ball motion over fitted noise; a large enough noise would fit any data
# Standard deviations of the values that only commanded moves identify, for a model that was never fitted to any.
_COMMAND_PRIOR_DEVIATIONS: dict[str, Any] = {
    "command_delay": 0.02,
    "command_jitter": 0.005,
    "servo_lag": 0.015,
    "joint_play_deg": (0.6,) * 5,
    "joint_offset_deg": (0.7, 0.4, 0.4, 0.4, 0.4),
    "play_friction": 0.005,
    "motor_torque": 0.12,
    "motor_speed": 0.12,
    "sway_frequency": 1.4,
    "sway_damping": 0.03,
    "sway_inertia": 0.15,
}


@attrs.frozen
class Calibration:
    models: tuple[Model, ...]  # one per recording, with the geometry at the time of that recording
    unsettled: tuple[str, ...]  # fields of `Model` whose uncertainty exceeds its limit
    ball_measurements: int
    explained: int  # number of ball measurements that fit a free swing of the model
    unexplained: tuple[str, ...] = ()  # sentences about the residuals that the model does not account for
    first_index: int = 0  # earlier recordings have another string, and contribute to their own models only

    @property
    def model(self) -> Model:
        return self.models[-1]


def calibrate(
    recordings: Sequence[Recording], rig: Rig, model: Model, game: GameSettings, *, changes: Sequence[int] = ()
) -> Calibration:
    """Fit a model to `recordings`, given the measured `rig` and the initial estimate `model`.

    `changes` holds the indices of recordings before which the mount or the observer moved. Recordings of different
    string lengths are fitted separately.
    """
    if not recordings:
        raise InputError("There are no episodes to calibrate from.")
    joint_fit = _fit_one_rig(recordings, rig, model, game, changes)
    split_index = find_string_change(
        recordings, [Rules(game, rig=fitted.apply_to_rig(rig), model=fitted) for fitted in joint_fit.models]
    )
    if not split_index:
        return joint_fit
    newer_fit = calibrate(
        recordings[split_index:], rig, model, game, changes=[change - split_index for change in changes]
    )
    older_models = joint_fit.models[:split_index]
    with suppress(InputError):  # too few ball measurements for a separate fit
        older_models = calibrate(recordings[:split_index], rig, model, game, changes=changes).models
    return attrs.evolve(
        newer_fit, models=(*older_models, *newer_fit.models), first_index=split_index + newer_fit.first_index
    )


def _fit_one_rig(
    recordings: Sequence[Recording], rig: Rig, model: Model, game: GameSettings, changes: Sequence[int]
) -> Calibration:
    boundaries = sorted({0, len(recordings), *(change for change in changes if 0 < change < len(recordings))})
    parts = [recordings[first:end] for first, end in itertools.pairwise(boundaries)]
    replays = {recording: ArmReplay(recording, game) for recording in recordings if recording.played}
    replays = {recording: replay for recording, replay in replays.items() if len(replay.send_times)}
    servo_fit = fit_servos(list(replays.values()), rig, model)
    delays = dict(zip(replays, servo_fit.delays, strict=True)) if servo_fit else {}
    servo_model = servo_fit.model if servo_fit else model
    episodes = {
        recording: CalibrationEpisode(recording, rig, servo_model, game, delays.get(recording))
        for recording in recordings
    }
    search_recordings = _select_initial_recordings(max(parts, key=_count_measurements))
    *segments, search_episodes = ([episodes[recording] for recording in part] for part in (*parts, search_recordings))
    ball_fit = fit_ball(segments, search_episodes, rig, servo_model)
    measurement_count, inlier_count = _check_ball_fit(ball_fit)

    shared_model = fit_link(fit_camera(ball_fit.model, ball_fit.filtered_segments), recordings, game)
    servo_sentences, servo_deviations = diagnose_servos(servo_fit.errors, servo_model) if servo_fit else ([], {})
    ball_sentences, ball_deviations = diagnose_ball(ball_fit.filtered_segments)
    start_pose, models = ActionScaling(game).start_pose, []
    for part, values, covariance in zip(parts, ball_fit.values, ball_fit.covariances, strict=True):
        uncertainty = compute_ball_uncertainty(shared_model.uncertainty, values, covariance, rig, start_pose)
        fitted = parameters.to_model(values, rig, attrs.evolve(shared_model, uncertainty=uncertainty))
        fitted = fitted if servo_fit else _restore_command_parameters(fitted, model)
        models += [widen_uncertainty(fitted, servo_deviations | ball_deviations)] * len(part)
    unexplained = (*servo_sentences, *ball_sentences)
    return Calibration(tuple(models), list_uncertain_keys(models[-1]), measurement_count, inlier_count, unexplained)


def _check_ball_fit(fit: BallFit) -> tuple[int, int]:
    """Return the numbers of all ball measurements and of those that fit a free swing, or raise `InputError`."""
    inliers = [
        np.concatenate([episode.samples.values for episode in segment.episodes])[segment.is_free & segment.is_accepted]
        for segment in fit.filtered_segments
    ]
    measurement_count = sum(len(segment.scores) for segment in fit.filtered_segments)
    undisturbed_count = sum(segment.weights @ segment.is_accepted for segment in fit.filtered_segments)
    if undisturbed_count < _MIN_INLIER_COUNT:
        raise InputError(
            f"Only {undisturbed_count:.0f} of {measurement_count} ball measurements fit a ball that swings from the "
            f"cup, but calibration needs {_MIN_INLIER_COUNT}. Check [rig] against the robots, or record more episodes."
        )
    motion_deviations = np.array([positions.std(axis=0) for positions in inliers if len(positions)])
    if np.max(motion_deviations / fit.model.tracker_noise) < _MIN_SIGNAL_TO_NOISE:
        raise InputError(
            "The ball measurements do not correlate with the arm's motion, so calibration is impossible. "
            "Check that the observer tracked the ball and not another red object."
        )
    return measurement_count, sum(map(len, inliers))


def _restore_command_parameters(fitted: Model, earlier: Model) -> Model:
    """Return `fitted` with the values and the uncertainty of `earlier` where only commanded moves identify them."""
    values = {key: getattr(earlier, key) for key in _COMMAND_PRIOR_DEVIATIONS}
    deviations = {
        key: getattr(earlier.uncertainty, key) if np.any(getattr(earlier.uncertainty, key)) else prior
        for key, prior in _COMMAND_PRIOR_DEVIATIONS.items()
    }
    return attrs.evolve(fitted, **values, uncertainty=attrs.evolve(fitted.uncertainty, **deviations))


def _select_initial_recordings(recordings: Sequence[Recording]) -> Sequence[Recording]:
    """Return the recordings for the initial fit. Probes come first, because their ball swings freely throughout."""
    ranked = sorted(recordings, key=lambda recording: (PROBE_NOTE not in recording.notes, recording.played))
    counts = np.cumsum([_count_measurements([recording]) for recording in ranked])
    return ranked[: counts.searchsorted(_INITIAL_FIT_MEASUREMENT_COUNT) + 1]


def _count_measurements(recordings: Sequence[Recording]) -> int:
    return sum(len(step_record.ball_measurements) for recording in recordings for step_record in recording.step_records)
