"""Selects the demonstration segments that are best suited for imitation as a throw.

A person corrects from visual feedback, so a demonstration contains several swings and the last starts from a moving
ball. An open-loop throw starts from a ball at rest, so segments are ranked on the pendulum model from that state.
"""

from collections.abc import Sequence

import attrs
import numpy as np

from domain.arrays import Floats
from domain.dynamics.pendulum import simulate_swing
from domain.game.approach import compute_miss_distance
from domain.game.geometry import create_geometry
from domain.game.kinematics import to_local
from domain.game.paths import interpolate_path
from domain.game.recording import Recording
from domain.game.rules import Rules
from domain.game.scaling import ActionScaling
from domain.primitives.scoring import compute_closeness
from domain.primitives.trajectory import SPACING

_STRIDE, _MIN_LENGTH, _MAX_LENGTH, _BLEND_LENGTH, _FOLLOW_THROUGH = 3, 15, 150, 6, 5  # trajectory points
_TICKS_PER_POINT = 4
_SHORTLIST_SIZE, _PERTURBATION_COUNT = 40, 48
_PERTURBATION_STD, _PERTURBATION_SPACING = 0.02, 5  # fraction of a joint's range; trajectory points
_TIME_PENALTY = 0.01  # m of miss distance per second
_MISS_SCALE = 0.05  # m


@attrs.frozen(eq=False)
class Excerpt:
    demonstration: int  # index of the demonstration
    start: float  # s, in the demonstration's time
    angles: Floats  # (K + 1, 5) rad, `SPACING` apart, from the start pose on


def find_best_throws(demonstrations: Sequence[Recording], rules: Rules) -> list[Excerpt]:
    """Return at most one excerpt per demonstration, best first.

    The excerpts with the smallest miss distance are ranked by their mean score under random perturbations.
    """
    model = _ThrowModel(rules)
    excerpts = [
        excerpt
        for index, demonstration in enumerate(demonstrations)
        for excerpt in _list_excerpts(index, demonstration, model.scaling)
    ]
    shortlist = sorted(
        excerpts, key=lambda excerpt: model.compute_miss_distance(model.simulate_flight(excerpt.angles))
    )[:_SHORTLIST_SIZE]
    truncated = [
        attrs.evolve(excerpt, angles=model.truncate_at_closest_approach(excerpt.angles)) for excerpt in shortlist
    ]
    best: dict[int, Excerpt] = {}
    for excerpt in sorted(truncated, key=lambda excerpt: -model.estimate_robustness(excerpt.angles)):
        best.setdefault(excerpt.demonstration, excerpt)
    return list(best.values())


def _list_excerpts(index: int, demonstration: Recording, scaling: ActionScaling) -> list[Excerpt]:
    joints = demonstration.joints
    times = joints.times[0] + SPACING * np.arange(max(np.ptp(joints.times) // SPACING, _MIN_LENGTH) + 1)
    resampled, excerpts = np.tile(scaling.start_pose, (len(times), 1)), []
    resampled[:, scaling.in_play] = interpolate_path(joints.times, joints.values, times)[:, scaling.in_play]
    for first in range(0, len(times) - _MIN_LENGTH, _STRIDE):
        angles = resampled[first : first + _MAX_LENGTH]
        progress = (np.arange(len(angles)) / _BLEND_LENGTH).clip(max=1)[:, None]
        blended = angles + (scaling.start_pose - angles[0]) * (1 - progress**2 * (3 - 2 * progress))
        excerpts.append(Excerpt(index, float(times[first]), blended.clip(scaling.lowest, scaling.highest)))
    return excerpts


class _ThrowModel:
    """An arm that tracks `angles` (K, 5) in rad exactly, with the ball initially at rest and no collisions."""

    def __init__(self, rules: Rules) -> None:
        self._rig, self._drag = rules.rig, rules.model.drag
        self._geometry, self.scaling = create_geometry(rules), ActionScaling(rules.game)

    def simulate_flight(self, angles: Floats) -> Floats:
        """Return the ball positions (N, 3), in m in the cup frame."""
        points = np.arange(float(len(angles)))
        cups = self._geometry.compute_cup_poses(
            interpolate_path(points, angles, np.arange(len(angles) * _TICKS_PER_POINT) / _TICKS_PER_POINT)
        )
        knots, length = self._geometry.compute_knot_positions(cups), self._rig.tether_length
        ball = np.append(knots[0] - (0, 0, length), np.zeros(3))
        return to_local(cups, simulate_swing(ball, knots, length, self._drag, SPACING / _TICKS_PER_POINT)[:, :3])

    def compute_miss_distance(self, flight: Floats) -> float:
        rig = self._rig
        return compute_miss_distance(
            flight, rig.cup_height, rig.cup_rim_radius, rig.ball_radius, _TIME_PENALTY * SPACING / _TICKS_PER_POINT
        )

    def truncate_at_closest_approach(self, angles: Floats) -> Floats:
        flight = self.simulate_flight(angles)
        misses = [self.compute_miss_distance(flight[: (point + 1) * _TICKS_PER_POINT]) for point in range(len(angles))]
        return angles[: max(int(np.argmin(misses)) + _FOLLOW_THROUGH, _MIN_LENGTH) + 1]

    def estimate_robustness(self, angles: Floats) -> float:
        scaling, points = self.scaling, np.arange(float(len(angles)))
        rng, nodes = np.random.default_rng(0), points[::_PERTURBATION_SPACING].copy()
        std = _PERTURBATION_STD * (scaling.highest - scaling.lowest) * np.isin(np.arange(5), scaling.in_play)
        perturbations = rng.normal(0, std, (_PERTURBATION_COUNT, len(nodes), 5)) * (nodes > 0)[:, None]
        flights = (
            self.simulate_flight(angles + interpolate_path(nodes, perturbation, points))
            for perturbation in perturbations
        )
        return float(
            np.mean([compute_closeness(self.compute_miss_distance(flight), _MISS_SCALE) for flight in flights])
        )
