"""Distance from the mounted cup to the robot's body and the floor. NAOqi's collision model excludes the cup."""

import numpy as np

from domain.arrays import Floats
from domain.game.geometry import Geometry
from domain.game.kinematics import compute_tool_poses
from domain.game.legs import ANKLE_HEIGHT, HIP_Y, compute_floor_axes, compute_leg_points, compute_torso_height

# Bounding capsules of the body in the torso frame: start x y z, end x y z, radius. All in m.
_UPPER_BODY = (
    (0.0, -0.025, 0.065, 0.0, 0.025, 0.065, 0.062),  # chest
    (0.0, 0.0, -0.07, 0.0, 0.0, 0.03, 0.052),  # belly
    (0.0, -0.02, 0.185, 0.0, 0.02, 0.185, 0.064),  # head
    (0.0, 0.1, 0.1, 0.03, 0.125, -0.13, 0.04),  # the left arm, hanging
)
_LEG_RADIUS, _FOOT_RADIUS, _HEEL, _TOE = 0.044, 0.042, -0.02, 0.07  # m
_RING_COUNT, _POINTS_PER_RING = 4, 12


class Clearance:
    """Takes arm `angles` (N, 5) and `legs` (3,) in rad. Distances are (N,) in m, and negative on penetration."""

    def __init__(self, geometry: Geometry) -> None:
        rig, self._cup_in_wrist = geometry.rig, geometry.cup_in_wrist
        radii = np.linspace(rig.cup_base_radius, rig.cup_rim_radius, _RING_COUNT)
        azimuths = np.linspace(0, 2 * np.pi, _POINTS_PER_RING, endpoint=False)
        rings = zip(radii, np.linspace(0, rig.cup_height, _RING_COUNT), strict=True)
        self._surface = np.array([(r * np.cos(a), r * np.sin(a), z) for r, z in rings for a in azimuths] + [(0, 0, 0)])

    def compute_distance(self, angles: Floats, legs: Floats) -> Floats:
        return np.minimum(self.compute_body_distance(angles, legs), self.compute_floor_distance(angles, legs))

    def compute_floor_distance(self, angles: Floats, legs: Floats) -> Floats:
        min_heights: Floats = (self._compute_cup_points(angles) @ compute_floor_axes(legs)[1]).min(axis=1)
        return min_heights + compute_torso_height(legs)

    def compute_body_distance(self, angles: Floats, legs: Floats) -> Floats:
        points, min_distances = self._compute_cup_points(angles), np.full(len(angles), np.inf)
        for capsule in _build_capsules(legs):
            span, offsets = capsule[3:6] - capsule[:3], points - capsule[:3]
            gaps = offsets - (offsets @ span / (span @ span)).clip(0, 1)[..., None] * span
            min_distances = np.minimum(min_distances, np.linalg.norm(gaps, axis=-1).min(axis=1) - capsule[6])
        return min_distances

    def _compute_cup_points(self, angles: Floats) -> Floats:
        """Return sample points (N, points, 3) on the cup's surface, in m in the torso frame."""
        cups = compute_tool_poses(angles, self._cup_in_wrist, 0.0)
        points: Floats = self._surface @ cups[..., :3].swapaxes(1, 2) + cups[:, None, :, 3]
        return points


def _build_capsules(legs: Floats) -> Floats:
    rows = [np.array(capsule) for capsule in _UPPER_BODY]
    forward, upward = compute_floor_axes(legs)
    for side in (-HIP_Y, HIP_Y):
        hip, knee, ankle = compute_leg_points(legs) + np.array([0.0, side, 0.0])
        heel, toe = (ankle + x * forward - ANKLE_HEIGHT / 2 * upward for x in (_HEEL, _TOE))
        rows += [np.r_[hip, knee, _LEG_RADIUS], np.r_[knee, ankle, _LEG_RADIUS], np.r_[heel, toe, _FOOT_RADIUS]]
    return np.array(rows)
