"""Splits an episode into its swings, so that each failed one can be classified."""

import itertools
from collections.abc import Iterator, Sequence

import attrs

from domain.explanation.flight import ReconstructedFlight
from domain.explanation.misses import MAX_HIDDEN_TIME, iterate_rises
from domain.game.derivation import LEAD_IN
from domain.game.inspection import compute_longest_occlusion
from domain.game.recording import Recording
from domain.game.rules import Rules
from domain.game.settings import ATTEMPT_STEPS
from domain.primitives.scoring import parse_throws

type _Interval = tuple[float, float]  # s

_MIN_PAUSE = 1.0  # s between two rises of the ball, below which they belong to one swing
_WIND_UP_TIME = 1.5  # s from the start of a swing to its first rise
_MAX_CATCH_DELAY = 1.25  # s from a swing's first rise to the rise that is caught; a later catch follows a failure
_MIN_ATTEMPT_FRACTION = 0.75  # of `ATTEMPT_STEPS`; a shorter time without a rise is a pause, not a failed swing


def extract_failed_swings(recording: Recording, rules: Rules) -> list[Recording]:
    """Return the part of `recording` of each failed swing, including those before a catch or a safety cut."""
    if intervals := _list_throw_intervals(recording):
        failed_intervals = intervals[:-1] if recording.success else intervals
        return [_crop_recording(recording, *interval) for interval in failed_intervals]
    swings = list(_iterate_failed_swings(recording, rules))
    return swings if swings or recording.success or recording.cut else [recording]


def extract_last_throw(recording: Recording) -> Recording:
    """Crop an episode of a motor primitive to its last throw, without the damping before it. Others are unchanged."""
    intervals = _list_throw_intervals(recording)
    return _crop_recording(recording, intervals[-1][0], float("inf")) if intervals else recording


def _list_throw_intervals(recording: Recording) -> list[_Interval]:
    throws = parse_throws(recording.notes)
    return [(throw.start_s - LEAD_IN, throw.end_s) for throw in throws if throw.end_s > throw.start_s]


def _iterate_failed_swings(recording: Recording, rules: Rules) -> Iterator[Recording]:
    flight, attempt_time = ReconstructedFlight.from_recording(recording, rules), ATTEMPT_STEPS * rules.game.step_time
    times, heights = flight.times, (flight.balls - flight.knots)[:, 2] / rules.rig.tether_length
    rises = [(times[rise.start], times[rise.stop - 1]) for rise in iterate_rises(heights)]
    for start, end in itertools.pairwise(_find_swing_boundaries(rises, times[0], times[-1], attempt_time)):
        rise_starts = [rise_start for rise_start, _ in rises if start <= rise_start < end]
        if recording.success and (end == times[-1] or (rises[-1:] and rises[-1][0] < end)):  # contains the catch
            if rise_starts and rise_starts[-1] - rise_starts[0] > _MAX_CATCH_DELAY:
                yield _crop_recording(recording, start, rise_starts[-1])
            return
        swing = _crop_recording(recording, start, end)
        if len(swing.joints) > 1 and (
            rise_starts
            or end - start > _MIN_ATTEMPT_FRACTION * attempt_time
            or compute_longest_occlusion(swing, rules) > MAX_HIDDEN_TIME
        ):
            yield swing


def _find_swing_boundaries(rises: Sequence[_Interval], start: float, end: float, attempt_time: float) -> list[float]:
    """Return `start`, the start of each swing, and `end`, in s. A longer interval is split every `attempt_time` s."""
    swing_starts = [
        max(previous_end, rise_start - _WIND_UP_TIME)
        for (_, previous_end), (rise_start, _) in itertools.pairwise([(start, start), *rises])
        if rise_start - previous_end > _MIN_PAUSE
    ]
    boundaries = [start]
    for boundary in (*swing_starts, end):
        while boundary - boundaries[-1] > (1 + _MIN_ATTEMPT_FRACTION) * attempt_time:
            boundaries.append(boundaries[-1] + attempt_time)
        boundaries.append(boundary)
    return boundaries


def _crop_recording(recording: Recording, start: float, end: float) -> Recording:
    joints, ball_measurements = (
        samples.select_interval(start, end) for samples in (recording.joints, recording.ball_measurements)
    )
    step_record = attrs.evolve(recording.step_records[-1], joints=joints, ball_measurements=ball_measurements)
    return attrs.evolve(recording, step_records=(step_record,))
