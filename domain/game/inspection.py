"""Finds defects in recorded demonstrations: gaps, duplicates, outliers and overshoot."""

from collections.abc import Iterator, Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from domain.game.ball_detection import drop_stale_samples
from domain.game.geometry import create_geometry
from domain.game.joints import ARM, JOINT_NAMES
from domain.game.paths import interpolate_path
from domain.game.perception import REACH_MARGIN
from domain.game.recording import Recording, Samples
from domain.game.rules import Rules
from domain.game.scaling import ActionScaling

KINDS = ("gaps", "duplicates", "outliers", "overshoot")
LONGEST_GAP = 0.3  # s; a third of the pendulum's period
_ENCODER_TOLERANCE = np.radians(1.0)
_ROBOT_TICK = 0.02  # s; readings less than one tick apart can still differ by a full tick of motion
_MAX_SPEEDS = np.array([joint.max_speed for joint in ARM])
_MAX_DURATION_RATIO = 4.0  # relative to the median duration


@attrs.frozen
class Flaw:
    episode: int  # 1-based
    kind: str  # one of KINDS
    detail: str


def compute_longest_occlusion(recording: Recording, rules: Rules) -> float:
    """Return the longest interval, in s, without a fresh ball measurement within the string's reach."""
    ball_measurements, times = drop_stale_samples(recording.ball_measurements), recording.joints.times
    visible_times = ball_measurements.times[_compute_reachable_mask(recording.joints, ball_measurements, rules)]
    return float(np.diff([times[0], *visible_times, times[-1]]).max())


def find_flaws(recordings: Sequence[Recording], rules: Rules) -> list[Flaw]:
    durations = [float(np.ptp(recording.joints.times)) for recording in recordings]
    median_duration = np.median(durations)
    flaws: list[Flaw] = []
    first_episode_by_content: dict[bytes, int] = {}
    for episode, (recording, duration) in enumerate(zip(recordings, durations, strict=True), 1):
        flaws += [Flaw(episode, kind, detail) for kind, detail in _find_episode_flaws(recording, rules)]
        original_episode = first_episode_by_content.setdefault(
            recording.joints.values.tobytes() + recording.ball_measurements.values.tobytes(), episode
        )
        if original_episode != episode:
            flaws.append(Flaw(episode, "duplicates", f"a copy of episode {original_episode}"))
        if duration > _MAX_DURATION_RATIO * median_duration:
            flaws.append(
                Flaw(
                    episode, "outliers", f"the duration is {duration:.1f} s, and the median is {median_duration:.1f} s"
                )
            )
    return flaws


def _find_episode_flaws(recording: Recording, rules: Rules) -> Iterator[tuple[str, str]]:
    joints, ball_measurements, scaling = recording.joints, recording.ball_measurements, ActionScaling(rules.game)
    intervals = np.diff(joints.times)
    if (gap := intervals.max()) > LONGEST_GAP:
        yield "gaps", f"no joint reading for {gap:.2f} s"
    if (occlusion := compute_longest_occlusion(recording, rules)) > LONGEST_GAP:
        yield "gaps", f"the ball was hidden for {occlusion:.2f} s"
    if repeat_count := int((intervals == 0).sum() + (np.diff(ball_measurements.times) == 0).sum()):
        yield "duplicates", f"{repeat_count} readings repeat a time"
    if outlier_count := int((~_compute_reachable_mask(joints, ball_measurements, rules)).sum()):
        yield "outliers", f"{outlier_count} ball measurements are beyond the string's reach"
    too_fast = np.abs(np.diff(joints.values, axis=0)) > _MAX_SPEEDS * (intervals[:, None] + _ROBOT_TICK)
    for joint in np.flatnonzero(too_fast.any(axis=0)):
        yield "outliers", f"{JOINT_NAMES[joint]} jumps faster than its maximum speed"
    overshoots = np.maximum(scaling.lowest - joints.values, joints.values - scaling.highest).max(axis=0)
    for joint in np.flatnonzero(overshoots > _ENCODER_TOLERANCE):
        yield "overshoot", f"{JOINT_NAMES[joint]} goes {np.degrees(overshoots[joint]):.1f}° beyond its range of play"


def _compute_reachable_mask(joints: Samples, ball_measurements: Samples, rules: Rules) -> NDArray[np.bool_]:
    geometry = create_geometry(rules)
    angles = interpolate_path(joints.times, joints.values, ball_measurements.times - rules.model.tracker_latency)
    strings = geometry.from_observer(ball_measurements.values) - geometry.compute_knot_positions(
        geometry.compute_cup_poses(angles)
    )
    return np.asarray(np.linalg.norm(strings, axis=1) < rules.rig.tether_length + REACH_MARGIN)
