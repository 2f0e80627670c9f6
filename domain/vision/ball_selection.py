"""Selects the ball among the spheres of its colour in consecutive frames."""

import math
from collections.abc import Sequence

import attrs
import numpy as np

from domain.arrays import Floats
from domain.game.geometry import create_geometry
from domain.game.rules import Rules
from domain.game.scaling import ActionScaling

_REACH_MARGIN = 0.3  # m beyond the tether, for the arm's range and the crouch
_MAX_SPEED, _MAX_JUMP = 5.0, 0.25  # m/s and m: the association gate of a track
_MOTION_WINDOW, _FAST_MOTION_WINDOW = 0.3, 0.08  # s
_TRACK_TIMEOUT, _DISTRACTOR_TIMEOUT = 0.5, 5.0  # s without a detection
_MAX_PREDICTION_TIME = 0.07  # s
_RANGE_NOISE, _MAX_RANGE_SPEED = 0.08, 2.0  # m and m/s


def compute_start_knot(rules: Rules) -> Floats:
    """Return the knot's position (3,) in the start pose, in m in the learner's frame."""
    geometry = create_geometry(rules)
    cup_poses = geometry.compute_cup_poses(ActionScaling(rules.game).start_pose[None])
    return np.asarray(geometry.compute_knot_positions(cup_poses)[0])


@attrs.define(eq=False)
class _Track:
    position: Floats
    time: float  # of the latest detection
    anchor: Floats  # the position at `anchor_time`, which is renewed after each displacement of one ball radius
    anchor_time: float
    velocity: Floats = attrs.field(factory=lambda: np.zeros(3))
    has_moved: bool = False
    is_distractor: bool = False

    def predict_position(self, time: float) -> Floats:
        return self.position + self.velocity * (
            0.0 if self.is_distractor else min(time - self.time, _MAX_PREDICTION_TIME)
        )


class BallSelector:
    """Positions are (3,) in m in the camera's frame, and times in s.

    A sphere that stays stationary while the ball moves is a distractor, and is not selected even if the ball is hidden.
    """

    def __init__(self, radius: float, rest_position: Floats, knot: Floats, tether_length: float) -> None:
        """An infinite `tether_length` accepts any position, for a camera whose pose is unknown."""
        self._radius, self._rest_position = radius, rest_position
        self._knot, self._reach = knot, tether_length + _REACH_MARGIN
        self._tracks: list[_Track] = []
        self._ball: _Track | None = None

    def is_in_reach(self, position: Floats) -> bool:
        return math.dist(position, self._knot) < self._reach

    def predict_position(self, time: float) -> Floats:
        if not (ball := self._ball) or time - ball.time > _TRACK_TIMEOUT:
            return self._rest_position
        return ball.predict_position(time)

    def select_ball(self, time: float, candidates: Sequence[Floats]) -> Floats | None:
        """Return the element of `candidates` that is the ball, or None. Call it once per frame."""
        self._tracks = [
            track
            for track in self._tracks
            if time - track.time < (_DISTRACTOR_TIMEOUT if track.is_distractor else _TRACK_TIMEOUT)
        ]
        tracks = self._update_tracks(time, [position for position in candidates if self._is_plausible(time, position)])
        if not (tracks := [track for track in tracks if not track.is_distractor]):
            return None

        def is_moving(track: _Track, window: float = _MOTION_WINDOW) -> bool:
            return track.has_moved and time - track.anchor_time < window

        def rank_track(track: _Track) -> tuple[bool, bool, bool, float]:
            is_current = track is self._ball and track.has_moved
            # The short window quickly undoes a swap of tracks, after the ball has passed in front of a distractor.
            return (
                is_moving(track, _FAST_MOTION_WINDOW),
                is_moving(track),
                is_current,
                -math.dist(track.position, self._rest_position),
            )

        ball, previous = max(tracks, key=rank_track), self._ball
        is_previous_hidden = previous in self._tracks and previous not in tracks
        if previous and previous.has_moved and is_previous_hidden and ball.anchor_time <= previous.time:
            return None  # this sphere was visible together with the ball, and has not moved since
        self._ball = ball
        for track in tracks:
            is_at_rest_position = math.dist(track.position, self._rest_position) < 2 * self._radius
            is_stationary = time - track.anchor_time > _MOTION_WINDOW
            track.is_distractor = is_moving(ball) and is_stationary and not is_at_rest_position
        return ball.position

    def _is_plausible(self, time: float, position: Floats) -> bool:
        """Reject a jump in the ball's range, which comes from an outline that merges with another object's."""
        if (ball := self._ball) and _measure_lateral_distance(ball.predict_position(time), position) < 2 * self._radius:
            range_change = abs(math.hypot(*position) - math.hypot(*ball.position))
            if range_change > _RANGE_NOISE + _MAX_RANGE_SPEED * (time - ball.time):
                return False
        return self.is_in_reach(position)

    def _update_tracks(self, time: float, positions: list[Floats]) -> list[_Track]:
        """Associate `positions` with tracks, nearest pairs first. Return one track per position."""
        pairs = []
        for index, position in enumerate(positions):
            for track in self._tracks:
                # A distractor's handicap lets the ball's own track win where the two coincide.
                handicap = self._radius / 2 if track.is_distractor else 0.0
                gate = handicap or min(_MAX_SPEED * (time - track.time), _MAX_JUMP)
                if (distance := _measure_lateral_distance(track.predict_position(time), position)) < gate:
                    pairs.append((distance + handicap, index, track))
        matches: dict[int, _Track] = {}
        for _, index, track in sorted(pairs, key=lambda pair: pair[0]):
            if index not in matches and track not in matches.values():
                matches[index] = track
        for index, position in enumerate(positions):
            if index not in matches:
                matches[index] = _Track(position, time, position, time)
                self._tracks.append(matches[index])
            elif (track := matches[index]).is_distractor:
                track.time = time
            else:
                track.velocity = (position - track.position) / (time - track.time)
                track.position, track.time = position, time
                if _measure_lateral_distance(track.anchor, position) > self._radius:
                    track.anchor, track.anchor_time, track.has_moved = position, time, True
        return list(matches.values())


def _measure_lateral_distance(reference: Floats, position: Floats) -> float:
    """Return the distance across the line of sight, which excludes the noise of the range."""
    return math.dist(reference, position * (math.hypot(*reference) / math.hypot(*position)))
