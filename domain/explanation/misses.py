"""Classifies a miss from its recording alone, so that a real robot's misses are classified too.

The first throw decides: it starts from rest and is the one that the policy aims, whereas one of the many later swings
of a long episode nearly always touches the rim by chance.
"""

import itertools
import statistics
from collections.abc import Iterator

import numpy as np

from domain.arrays import Floats
from domain.dynamics.cup import WALL
from domain.dynamics.worlds import TICK
from domain.explanation.flight import SAMPLE_RATE, ReconstructedFlight
from domain.explanation.particles import sample_ball_paths
from domain.game.inspection import compute_longest_occlusion
from domain.game.kinematics import from_local, to_local
from domain.game.recording import Recording
from domain.game.rig import Rig
from domain.game.rules import Rules

TOO_LOW, OFF_THE_RIM, BOUNCED_OUT, JAMMED, BALL_LOST = "too low", "off the rim", "bounced out", "jammed", "ball lost"
WIDE_LEFT, WIDE_RIGHT, WIDE_FRONT, WIDE_BACK = "wide left", "wide right", "wide in front", "wide behind"
CAUSES = {
    TOO_LOW: "The ball did not rise above the opening.",
    WIDE_LEFT: "The ball came down beside the cup, to the robot's left.",
    WIDE_RIGHT: "The ball came down beside the cup, to the robot's right.",
    WIDE_FRONT: "The ball came down beyond the cup.",
    WIDE_BACK: "The ball came down between the cup and the robot.",
    OFF_THE_RIM: "The ball hit the rim and did not enter.",
    BOUNCED_OUT: "The ball entered the cup and left again.",
    JAMMED: "The string caught, or the ball stuck, on the cup or the hand.",
    BALL_LOST: "The camera lost the ball from view for over a second.",
}
_LATERAL_ADVICE = "Check that the cup has not turned in the hand, then calibrate and train again."
_DEPTH_ADVICE = "Measure the camera's distance and the cup's position, then calibrate and train again."
ADVICE = {
    TOO_LOW: "Measure the string and let the motors cool, then calibrate and train again.",
    WIDE_LEFT: _LATERAL_ADVICE,
    WIDE_RIGHT: _LATERAL_ADVICE,
    WIDE_FRONT: _DEPTH_ADVICE,
    WIDE_BACK: _DEPTH_ADVICE,
    OFF_THE_RIM: "The aim is close: train longer, or use a wider cup or a smaller ball.",
    BOUNCED_OUT: "Line the cup with velcro or foam, or renew the lining.",
    JAMMED: "Untangle the string, and tape over the gap between the cup and the hand.",
    BALL_LOST: "Clear the view of the whole swing and add light, then run naocup doctor.",
}

MAX_HIDDEN_TIME = 1.0  # s
_JAM_SAMPLES = round(0.8 * SAMPLE_RATE)  # nearly one period of the pendulum
_JAM_SPREAD = 0.05  # m root-mean-square, in the cup's frame
_JAM_DROP = 0.7  # tether lengths below the knot; a ball that hangs freely is lower
_THROW_START, _THROW_END = -0.1, -0.5  # tether lengths above the knot
_MIN_APEX = -0.35  # tether lengths above the knot; smoothing does not lower the apex of a throw this far
_BACKSWING_TIME = 0.9  # s: the maximum time from the start of a backswing to that of its throw
_LEAD_SAMPLES, _TRAIL_SAMPLES = round(1.5 * SAMPLE_RATE), round(0.3 * SAMPLE_RATE)  # filtered around a throw
_RIM_MARGIN = 0.001  # m


def classify_miss(recording: Recording, rules: Rules) -> str:
    """Return a key of `CAUSES`. The first throw decides, unless the ball was lost or ended jammed."""
    if compute_longest_occlusion(recording, rules) > MAX_HIDDEN_TIME:
        return BALL_LOST
    flight = ReconstructedFlight.from_recording(recording, rules)
    heights = (flight.balls - flight.knots)[:, 2] / rules.rig.tether_length
    final_positions = to_local(flight.cups[-_JAM_SAMPLES:], flight.balls[-_JAM_SAMPLES:])
    if final_positions.var(axis=0).sum() < _JAM_SPREAD**2 and heights[-_JAM_SAMPLES:].mean() > -_JAM_DROP:
        return JAMMED
    if heights[apex := int(heights.argmax())] < _MIN_APEX:
        return TOO_LOW
    throw = find_first_throw(heights, 1 / SAMPLE_RATE) or slice(apex, apex + 1)
    start, end = max(throw.start - _LEAD_SAMPLES, 0), min(throw.stop + _TRAIL_SAMPLES, len(heights) - 1)
    cups, paths = sample_ball_paths(recording, rules, flight, start, end)
    return statistics.mode(_classify_path(cups, balls, rules.rig) for balls in paths)


def find_first_throw(heights: Floats, sample_period: float) -> slice | None:
    """Return the sample range of the first throw, with its backswing if that is as high.

    `heights` (N,) are the ball's above the knot, in tether lengths, `sample_period` s apart.
    """
    rises = iterate_rises(heights)
    if (first := next(rises, None)) is None:
        return None
    following = itertools.takewhile(lambda rise: (rise.start - first.start) * sample_period < _BACKSWING_TIME, rises)
    return slice(first.start, [first, *following][-1].stop)


def iterate_rises(heights: Floats) -> Iterator[slice]:
    """Yield each sample range from a height above `_THROW_START` to one below `_THROW_END`."""
    end = 0
    while (is_above := heights[end:] > _THROW_START).any():
        start = end + int(is_above.argmax())
        end = start + int(np.append(heights[start:] < _THROW_END, True).argmax())
        yield slice(start, end)


def _classify_path(cups: Floats, balls: Floats, rig: Rig) -> str:
    """Classify the first throw of an exact path `balls` (T, 3), in m, for `cups` (T, 3, 4) that are `TICK` s apart."""
    knots = from_local(cups, np.array([rig.cup_rim_radius, 0.0, rig.cup_height]))
    if (throw := find_first_throw((balls - knots)[:, 2] / rig.tether_length, TICK)) is None:
        return TOO_LOW
    x, y, z = to_local(cups[throw], balls[throw]).T
    radii, wall_radii = np.hypot(x, y), np.interp(z, (0, rig.cup_height), (rig.cup_base_radius, rig.cup_rim_radius))
    if ((z > 0) & (z < rig.cup_height) & (radii < wall_radii)).any():
        return BOUNCED_OUT
    rim_distances = np.hypot(radii - rig.cup_rim_radius - WALL / 2, z - rig.cup_height + WALL / 2)
    if rim_distances.min() < rig.ball_radius + WALL / 2 + _RIM_MARGIN:
        return OFF_THE_RIM
    offsets = balls[throw] - from_local(cups[throw], np.array([0.0, 0.0, rig.cup_height]))
    return TOO_LOW if offsets[:, 2].max() < 0 else classify_side(offsets)


def classify_side(offsets: Floats) -> str:
    """Return the side on which the ball descends past the opening. `offsets` (N, 3) m lead from opening to ball."""
    descent = offsets[offsets[:, 2].argmax() :]
    forward, left, _ = descent[np.append(descent[:-1, 2] <= 0, True).argmax()]
    if abs(left) > abs(forward):
        return WIDE_LEFT if left > 0 else WIDE_RIGHT
    return WIDE_FRONT if forward > 0 else WIDE_BACK
