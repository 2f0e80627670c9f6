"""Distances from the ball to the cup and the arm. Points are in m in the cup frame."""

import math

from domain.dynamics.kernel import Record, compile_kernel
from domain.dynamics.vectors import add_scaled, dot, load_vector, subtract
from domain.game.joints import FOREARM, HAND
from domain.setting import Vector

CATCH_DEPTH = 0.03  # m from the rim to the centre of a caught ball
WALL = 0.002  # m: the cup's thickness
ARM_RADIUS = max(FOREARM[2], HAND[2])  # m, of one capsule that contains both


@compile_kernel
def is_inside_cup(point: Vector, height: float, base_radius: float, rim_radius: float) -> bool:
    """Return whether `point` is inside the cup's wall, and between its base and rim."""
    x, y, z = point
    return 0 < z < height and math.sqrt(x * x + y * y) < base_radius + (rim_radius - base_radius) * z / height


@compile_kernel
def compute_offset_from_cup(point: Vector, world: Record, outset: float) -> Vector:
    """Return the shortest vector to `point` from the cup's inner surface, moved outwards by `outset` m."""
    radius = max(math.sqrt(point[0] ** 2 + point[1] ** 2), 1e-12)
    projection, corner = (radius, 0.0, point[2]), (world.cup_base_radius + outset, 0.0, -outset)
    from_base = _compute_offset_from_segment(projection, (0.0, 0.0, -outset), corner)
    rim = (world.cup_rim_radius + outset, 0.0, world.cup_height - outset)
    from_wall = _compute_offset_from_segment(projection, corner, rim)
    radial, _, axial = from_base if dot(from_base, from_base) < dot(from_wall, from_wall) else from_wall
    return radial * point[0] / radius, radial * point[1] / radius, axial


@compile_kernel
def compute_offset_from_arm(point: Vector, world: Record) -> Vector:
    """Return the shortest vector to `point` from the axis of the forearm and hand."""
    return _compute_offset_from_segment(point, load_vector(world.elbow, 0), load_vector(world.fingertips, 0))


@compile_kernel
def _compute_offset_from_segment(point: Vector, start: Vector, end: Vector) -> Vector:
    span, offset = subtract(end, start), subtract(point, start)
    return add_scaled(offset, -min(max(dot(offset, span) / dot(span, span), 0.0), 1.0), span)
