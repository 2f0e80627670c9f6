"""Estimates the timing of the link, and the camera's frame rate and losses, from the timestamps in recordings."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from scipy.special import softmax

from domain.arrays import Floats
from domain.calibration.segment import FilteredSegment
from domain.dynamics.sensors import BLUR_SPEED
from domain.game.recording import Recording, Samples
from domain.game.rig import Model
from domain.game.settings import GameSettings

_MIN_SAMPLE_COUNT = 20  # intervals or steps
_TAIL_FRACTION = 0.05  # of the read times, trimmed at each end to reject outliers
_PERIOD_TOLERANCE = 0.1  # fraction of the median, within which an encoder interval is one period
_MAX_LOST_FRAMES = 6  # in a row; a longer gap is an occlusion
_LOSS_GRID = np.linspace(0.001, 0.951, 96)  # of `tracker_dropout` and `blur_loss`
_BLUR_PRIOR_STD = 0.2
_SPEED_STEP = 0.1  # m/s: the width of the histogram's bins


def fit_camera(model: Model, segments: Sequence[FilteredSegment]) -> Model:
    """Return `model` with the fitted frame rate, dropout and blur loss, unless there are too few measurements."""
    parts = []
    for segment in segments:
        for episode, result in zip(segment.episodes, segment.results, strict=True):
            speeds = np.linalg.norm(result.innovations["estimate"][:, 3:], axis=1)
            is_free = result.innovations["disturbance"][1:] < 1  # the cup can occlude the ball
            parts.append(np.array([_compute_intervals(episode.samples), (speeds[1:] + speeds[:-1]) / 2])[:, is_free])
    intervals, speeds = (values := np.hstack(parts))[:, values[0] > 0]
    if len(intervals) < _MIN_SAMPLE_COUNT:
        return model
    periods = intervals[intervals < 1.5 * np.quantile(intervals, 0.3)]
    rate = _clip_to_bounds("camera_rate", 1 / periods.mean())
    lost_counts = (np.rint(intervals * rate) - 1).clip(0)
    is_visible = lost_counts <= _MAX_LOST_FRAMES
    bins = np.rint(speeds[is_visible] / _SPEED_STEP).astype(int)
    seen_counts, lost_counts = np.bincount(bins), np.bincount(bins, lost_counts[is_visible])
    dropouts, blur_losses = np.meshgrid(_LOSS_GRID, _LOSS_GRID)
    blur = blur_losses[..., None] * np.arange(len(seen_counts)) * _SPEED_STEP / BLUR_SPEED
    detection = (1 - dropouts[..., None]) * (1 - blur).clip(0.01)
    log_prior = -np.square((blur_losses - Model().blur_loss) / _BLUR_PRIOR_STD) / 2
    posterior = softmax(np.log(detection) @ seen_counts + np.log1p(-detection) @ lost_counts + log_prior)
    fitted: dict[str, Any] = {"camera_rate": rate}
    deviations: dict[str, Any] = {"camera_rate": float(rate * periods.std() / periods.mean() / len(periods) ** 0.5)}
    for key, grid in (("tracker_dropout", dropouts), ("blur_loss", blur_losses)):
        fitted[key] = float((posterior * grid).sum())
        deviations[key] = float(np.sqrt((posterior * np.square(grid - fitted[key])).sum()))
    return attrs.evolve(model, **fitted, uncertainty=attrs.evolve(model.uncertainty, **deviations))


def _compute_intervals(samples: Samples) -> Floats:
    """Return the times (N - 1,) in s between frames, by the camera's clock where that is known."""
    intervals = np.diff(samples.times)
    if samples.stamps is None:
        return intervals
    return np.where(np.isnan(stamp_intervals := np.diff(samples.stamps)), intervals, stamp_intervals)


def _clip_to_bounds(key: str, value: Any) -> Any:
    return np.clip(value, *attrs.fields_dict(Model)[key].metadata["within"]).tolist()


def fit_link(model: Model, recordings: Sequence[Recording], game: GameSettings) -> Model:
    """Return `model` with the fitted encoder rate and read time. Values with too few samples are unchanged."""
    intervals = np.concatenate([np.diff(recording.joints.times) for recording in recordings])
    if len(intervals := intervals[intervals > 0]) >= _MIN_SAMPLE_COUNT:
        median = np.quantile(intervals, 0.5, method="higher")  # each read adds a sample, which splits an interval
        period = intervals[abs(intervals / median - 1) < _PERIOD_TOLERANCE].mean()
        model = attrs.evolve(model, sensor_rate=_clip_to_bounds("sensor_rate", 1 / period))
    move_duration = game.move_time + (0.0 if game.steady_clock else model.command_delay)
    step_records = [
        step_record for recording in recordings for step_record in recording.step_records if len(step_record.joints)
    ]
    read_times = [
        step_record.joints.times[-1] - step_record.command.time - move_duration
        for step_record in step_records
        if step_record.command
    ]
    if len(read_times) >= _MIN_SAMPLE_COUNT:
        low, high = np.quantile(read_times, [_TAIL_FRACTION, 1 - _TAIL_FRACTION])
        tail = (high - low) * _TAIL_FRACTION / (1 - 2 * _TAIL_FRACTION)
        low, high = _clip_to_bounds("read_time", [low - tail, high + tail])
        model = attrs.evolve(model, read_time=(low, high))
    return model
