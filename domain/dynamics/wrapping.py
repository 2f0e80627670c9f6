"""Shortest string path from the knot to the ball that does not intersect the cup.

Coordinates are in m in the cup frame. The cup is modelled as a cylinder of the rim radius. The path may cross the
opening to another rim point, follow the wall, and leave it tangentially.
"""

import math

from domain.dynamics.kernel import compile_kernel
from domain.setting import Vector

_COARSE_GRID_SIZE, _REFINEMENT_COUNT = 8, 6


@compile_kernel
def find_last_bend(ball: Vector, radius: float, height: float) -> tuple[Vector, float]:
    """Return the string's last contact point on the cup and the string length, in m, from the knot to that point."""
    x, y, z = ball
    distance, drop = math.sqrt(x * x + y * y), height - z
    if drop <= 0 or x >= radius or (distance < radius and z > 0):
        return (radius, 0.0, height), 0.0
    # Angle from the knot at which the string leaves the wall.
    departure_angle = max(abs(math.atan2(y, x)) - math.acos(min(radius / max(distance, 1e-9), 1.0)), 0.0)
    if departure_angle == 0:
        return (radius, 0.0, height), 0.0
    tangent = max(math.sqrt(max(distance * distance - radius * radius, 0.0)), 1e-9)
    rim_angle = _find_best_rim_angle(departure_angle, radius, tangent, drop)
    arc = radius * (departure_angle - rim_angle)
    # Limit the contact to the wall's height; otherwise the ball would slide along an extended wall.
    wall_fraction = min(arc / (arc + tangent), height / drop)
    bend = (
        radius * math.cos(departure_angle),
        math.copysign(radius * math.sin(departure_angle), y),
        height - wall_fraction * drop,
    )
    return bend, 2 * radius * math.sin(rim_angle / 2) + wall_fraction * math.hypot(arc + tangent, drop)


@compile_kernel
def _find_best_rim_angle(departure_angle: float, radius: float, tangent: float, drop: float) -> float:
    """Return the angle from the knot, in rad, at which the string crosses the rim, by coarse-to-fine grid search."""
    best_angle, min_length = 0.0, math.inf
    centre, spacing, half_width = departure_angle / 2, departure_angle / _COARSE_GRID_SIZE, _COARSE_GRID_SIZE // 2
    for _ in range(_REFINEMENT_COUNT):
        for step in range(-half_width, half_width + 1):
            rim_angle = min(max(centre + step * spacing, 0.0), departure_angle)
            if rim_angle == best_angle and min_length < math.inf:
                continue
            chord, wall_length = 2 * radius * math.sin(rim_angle / 2), radius * (departure_angle - rim_angle) + tangent
            length = chord + math.sqrt(wall_length**2 + drop * drop)
            if length < min_length:
                best_angle, min_length = rim_angle, length
        centre, spacing, half_width = best_angle, spacing / 2, 1
    return best_angle
