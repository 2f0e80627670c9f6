"""Primitive shapes, and the cup and hand models built from them. Lengths are in m."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from scipy.spatial.transform import Rotation

from adapters.sim.bullet import Bullet, pybullet
from domain.arrays import Floats
from domain.dynamics.cup import WALL
from domain.game.geometry import Geometry
from domain.game.joints import FOREARM, HAND
from domain.game.kinematics import from_local
from domain.setting import Vector

_WALL_SEGMENT_COUNT = 16  # a mesh cup would collide as its convex hull, which is closed


@attrs.frozen
class Shape:
    kind: int
    position: Sequence[float]
    orientation: Sequence[float] = (0.0, 0.0, 0.0, 1.0)
    radius: float = 0.0
    length: float = 0.0
    half_extents: Sequence[float] = (0.0, 0.0, 0.0)


def create_sphere(centre: Vector, radius: float) -> Shape:
    return Shape(pybullet.GEOM_SPHERE, centre, radius=radius)


def create_box(centre: Vector, size: Vector) -> Shape:
    return Shape(pybullet.GEOM_BOX, centre, half_extents=[side / 2 for side in size])


def create_rod(start: Vector | Floats, end: Vector | Floats, radius: float, *, rounded: bool = True) -> Shape:
    """Return a capsule from `start` to `end`, or a cylinder if `rounded` is false."""
    span = np.subtract(end, start)
    kind = pybullet.GEOM_CAPSULE if rounded else pybullet.GEOM_CYLINDER
    centre = (np.add(start, end) / 2).tolist()
    return Shape(kind, centre, compute_alignment_quaternion(span), radius, float(np.linalg.norm(span)))


def compute_alignment_quaternion(direction: Floats) -> list[float]:
    """Return the quaternion (x, y, z, w) that rotates the z axis onto `direction`."""
    quaternion: list[float] = Rotation.align_vectors([direction], [[0.0, 0.0, 1.0]])[0].as_quat().tolist()
    return quaternion


def create_forearm_and_hand() -> list[Shape]:
    """Return the collision capsules of the forearm and hand, in the wrist frame."""
    return [create_rod((start, 0, 0), (end, 0, 0), radius) for start, end, radius in (FOREARM, HAND)]


def create_cup(geometry: Geometry) -> list[Shape]:
    """Return the cup's base followed by its wall segments, in the wrist frame."""
    rig, pose = geometry.rig, geometry.cup_in_wrist
    radius_difference = rig.cup_rim_radius - rig.cup_base_radius
    half_width = max(rig.cup_rim_radius, rig.cup_base_radius) * np.tan(np.pi / _WALL_SEGMENT_COUNT)
    half_extents = (WALL / 2, half_width, np.hypot(radius_difference, rig.cup_height) / 2)
    segment_centre = (rig.cup_base_radius + radius_difference / 2 + WALL / 2, 0.0, rig.cup_height / 2)
    shapes = [create_rod(from_local(pose, np.array([0, 0, -WALL])), pose[:, 3], rig.cup_base_radius, rounded=False)]
    for index in range(_WALL_SEGMENT_COUNT):
        azimuth = Rotation.from_euler("z", 2 * np.pi * index / _WALL_SEGMENT_COUNT)
        rotation = (
            Rotation.from_matrix(pose[:, :3])
            * azimuth
            * Rotation.from_euler("y", np.arctan2(radius_difference, rig.cup_height))
        )
        centre = from_local(pose, azimuth.apply(segment_centre))
        shapes.append(Shape(pybullet.GEOM_BOX, centre.tolist(), rotation.as_quat().tolist(), half_extents=half_extents))
    return shapes


def create_collision_shape(bullet: Bullet, shapes: Sequence[Shape]) -> int:
    positions, orientations = [shape.position for shape in shapes], [shape.orientation for shape in shapes]
    frames = {"collisionFramePositions": positions, "collisionFrameOrientations": orientations}
    return int(bullet.createCollisionShapeArray(**_get_shape_arguments(shapes), **frames))


def create_visual_shape(bullet: Bullet, shapes: Sequence[Shape]) -> int:
    positions, orientations = [shape.position for shape in shapes], [shape.orientation for shape in shapes]
    frames = {"visualFramePositions": positions, "visualFrameOrientations": orientations}
    return int(bullet.createVisualShapeArray(**_get_shape_arguments(shapes), **frames))


def _get_shape_arguments(shapes: Sequence[Shape]) -> dict[str, Any]:
    return {
        "shapeTypes": [shape.kind for shape in shapes],
        "radii": [shape.radius for shape in shapes],
        "lengths": [shape.length for shape in shapes],
        "halfExtents": [shape.half_extents for shape in shapes],
    }
