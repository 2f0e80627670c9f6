"""Constraints on the cup mount from catches: a caught ball touches the cup's inner surface."""

import attrs
import numpy as np

from domain.arrays import Floats
from domain.calibration.episode import CalibrationEpisode, FilteredEpisode, Hypothesis
from domain.game.geometry import Geometry
from domain.game.kinematics import from_local, to_local

_MIN_MEASUREMENT_COUNT, _MAX_MEASUREMENT_COUNT = 3, 12  # measurements of the resting ball
_CUP_ERROR = 0.003  # m: error of the cup's measured shape, plus the compression of the velcro
_MAX_GAP = 0.02  # m; with a larger gap, the ball is assumed to be in flight
_MAX_RESTING_SCORE = 16.0  # squared normalized error that measurement noise exceeds with probability 0.001


@attrs.frozen(eq=False)
class Catch:
    positions: Floats  # (K, 3) m in the learner's frame: the measurements of the resting ball
    cups: Floats  # (K, 3, 4): the cup's pose at each
    deviation: float  # m, standard deviation of the gap between ball and cup


def find_catch(episode: CalibrationEpisode, result: FilteredEpisode, hypothesis: Hypothesis) -> Catch | None:
    """Return the final measurements of `episode` that show the ball at rest in the cup, if there are any."""
    geometry, settings = hypothesis.geometry, hypothesis.filter_settings
    covariance = settings.noise_covariance + settings.noise_inflation**2 * np.eye(3)
    for count in range(min(len(result.ticks), _MAX_MEASUREMENT_COUNT), _MIN_MEASUREMENT_COUNT - 1, -1):
        positions = geometry.from_observer(episode.samples.values[-count:])
        cups = result.cups[np.rint(result.ticks[-count:]).astype(int)]
        centre = to_local(cups, positions).mean(axis=0)
        errors = positions - from_local(cups, centre)
        is_resting = (errors @ np.linalg.inv(covariance) * errors).sum(axis=1).max() < _MAX_RESTING_SCORE
        distance, normal = _compute_gap(centre, geometry)
        if is_resting and geometry.is_inside_cup(centre) and abs(distance) < _MAX_GAP:
            direction = cups[-1, :, :3] @ normal
            return Catch(positions, cups, float(np.sqrt(direction @ covariance @ direction / count + _CUP_ERROR**2)))
    return None


def compute_gaps(catch: Catch, hypothesis: Hypothesis) -> list[float]:
    """Return the distance from the ball to the cup's surface under each row of `hypothesis`, in standard deviations."""
    positions = from_local(hypothesis.transforms, catch.positions.mean(axis=0))
    shifts = (positions - catch.positions.mean(axis=0)) @ catch.cups[-1, :, :3]
    centres = to_local(catch.cups, catch.positions).mean(axis=0) + shifts
    mount = hypothesis.geometry.cup_in_wrist
    return [
        _compute_gap(to_local(geometry.cup_in_wrist, from_local(mount, centre)), geometry)[0] / catch.deviation
        for centre, geometry in zip(centres, hypothesis.geometries, strict=True)
    ]


def _compute_gap(centre: Floats, geometry: Geometry) -> tuple[float, Floats]:
    """Return the distance in m from the ball's surface to the nearer of wall and base, and its direction (3,)."""
    rig, radial_distance = geometry.rig, max(float(np.hypot(*centre[:2])), 1e-9)
    wall_slope = (rig.cup_rim_radius - rig.cup_base_radius) / rig.cup_height
    wall_distance = (rig.cup_base_radius + wall_slope * centre[2] - radial_distance) / np.hypot(1, wall_slope)
    if centre[2] < wall_distance:
        return centre[2] - rig.ball_radius, np.array([0.0, 0.0, 1.0])
    return wall_distance - rig.ball_radius, np.append(centre[:2] / radial_distance, 0.0)
