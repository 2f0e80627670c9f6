"""Poses of a rig's cup, knot and observer.

The learner's frame has its origin between the soles. The cup frame has its origin at the centre of the base, z towards
the opening and x towards the knot.
"""

import numpy as np

from domain.arrays import Floats
from domain.dynamics.cup import is_inside_cup
from domain.game.joints import EFFECTOR_OFFSET
from domain.game.kinematics import compute_tool_poses, from_local
from domain.game.rig import CAMERA_POSITION, Rig
from domain.game.rules import Rules
from domain.setting import Vector


class Geometry:
    def __init__(self, rig: Rig, range_bias: float = 0.0) -> None:
        """`range_bias` is the relative error of the observer's range, which `from_observer` removes."""
        self.rig = rig
        rotation = compute_cup_rotation(rig.cup_axis, rig.knot_angle_deg)
        self.cup_in_wrist = np.column_stack([rotation, np.add(rig.cup_base, EFFECTOR_OFFSET)])  # (3, 4)
        self.knot_in_cup = np.array([rig.cup_rim_radius, 0.0, rig.cup_height])  # m
        yaw, pitch, roll = np.radians([180 + rig.observer_yaw_deg, rig.observer_pitch_deg, rig.observer_roll_deg])
        self.observer_axes: Floats = (
            _build_rotation_matrix(2, yaw) @ _build_rotation_matrix(1, pitch) @ _build_rotation_matrix(0, roll)
        ).T.copy()  # (3, 3), one axis per row
        self.observer_origin: Floats = np.array([rig.observer_distance, rig.observer_offset, rig.observer_height])  # m
        scale = 1 / (1 + range_bias)  # about the camera
        translation = self.observer_origin + np.multiply(1 - scale, CAMERA_POSITION) @ self.observer_axes
        self.observer_transform = np.column_stack([scale * self.observer_axes.T, translation])  # (3, 4), affine
        self._inverse_rotation = self.observer_axes.T / scale

    def compute_cup_poses(self, angles: Floats) -> Floats:
        """Return the cup poses (N, 3, 4) in the learner's frame for `angles` (N, 5) in rad."""
        return compute_tool_poses(angles, self.cup_in_wrist, self.rig.torso_height)

    def compute_knot_positions(self, cup_poses: Floats) -> Floats:
        """Return the knot positions (..., 3) in m for `cup_poses` (..., 3, 4)."""
        return from_local(cup_poses, self.knot_in_cup)

    def from_observer(self, points: Floats) -> Floats:
        """Transform `points` (..., 3), in m, from the observer's frame to the learner's."""
        return np.asarray(points @ self.observer_transform[:, :3].T + self.observer_transform[:, 3])

    def to_observer(self, points: Floats) -> Floats:
        return np.asarray((points - self.observer_transform[:, 3]) @ self._inverse_rotation)

    def is_inside_cup(self, point: Floats) -> bool:
        """Return whether `point` (3,), in m in the cup frame, is inside the cup's wall and between its base and rim."""
        rig, (x, y, z) = self.rig, point.tolist()
        return is_inside_cup((x, y, z), rig.cup_height, rig.cup_base_radius, rig.cup_rim_radius)


def create_geometry(rules: Rules) -> Geometry:
    """Return the geometry that the game believes, with the fitted values in place of the measured ones."""
    return Geometry(rules.rig, rules.model.range_bias)


def compute_cup_rotation(cup_axis: Vector | Floats, knot_angle_deg: float) -> Floats:
    """Return the rotation (3, 3) whose columns are the cup's axes in the effector frame."""
    axis = np.array(cup_axis) / np.linalg.norm(cup_axis)
    # An upright cup has no underside, so its knot angle is measured from the front.
    reference = np.array([1.0, 0.0, 0.0] if abs(axis[2]) > 0.99 else [0.0, 0.0, -1.0])
    underside = reference - axis * (reference @ axis)
    underside /= np.linalg.norm(underside)
    angle = np.radians(knot_angle_deg)
    knot_direction = np.cos(angle) * underside + np.sin(angle) * np.cross(axis, underside)
    return np.column_stack([knot_direction, np.cross(axis, knot_direction), axis])


def compute_axis_and_knot_angle(rotation: Floats) -> tuple[Vector, float]:
    """Return the `cup_axis` and `knot_angle_deg` for which `compute_cup_rotation` gives `rotation`."""
    x, y, z = rotation[:, 2].clip(-1, 1).tolist()
    cosine, sine, _ = rotation[:, 0] @ compute_cup_rotation((x, y, z), 0.0)
    return (x, y, z), float(np.degrees(np.arctan2(sine, cosine)))


def _build_rotation_matrix(axis: int, angle: float) -> Floats:
    matrix, u, v = np.eye(3), (axis + 1) % 3, (axis + 2) % 3
    matrix[u, u] = matrix[v, v] = np.cos(angle)
    matrix[v, u], matrix[u, v] = np.sin(angle), -np.sin(angle)
    return matrix
