"""Miss distance of a ball trajectory relative to the catch position."""

import math

from domain.arrays import Floats
from domain.dynamics.cup import CATCH_DEPTH
from domain.dynamics.kernel import compile_kernel

_PENETRATION_WEIGHT = 3.0  # m of miss distance per m of wall penetration


@compile_kernel
def compute_miss_distance(path: Floats, height: float, radius: float, clearance: float, tick_cost: float) -> float:
    """Return the minimum penalized distance to the catch position, in m, along `path` (N, 3) in the cup frame.

    `path` is simulated without collisions, so approaching the wall closer than `clearance` (m, from the ball's centre)
    is penalized. Each tick adds `tick_cost` (m).
    """
    min_distance, max_penetration = math.inf, 0.0
    for tick in range(len(path)):
        radial_distance, depth = math.sqrt(path[tick, 0] ** 2 + path[tick, 1] ** 2), height - path[tick, 2]
        inside = radial_distance < radius
        # The ball can only enter through the opening, so the distance from outside is measured via the rim plane.
        remaining_distance = radial_distance + (abs(CATCH_DEPTH - depth) if inside else CATCH_DEPTH + abs(depth))
        axial_excess = depth - min(max(depth, 0.0), height)
        wall_distance = (
            axial_excess if inside and depth > height else math.sqrt((radial_distance - radius) ** 2 + axial_excess**2)
        )
        max_penetration = max(max_penetration, clearance - wall_distance)
        min_distance = min(min_distance, remaining_distance + _PENETRATION_WEIGHT * max_penetration + tick_cost * tick)
    return min_distance
