"""An impulse-based contact solver for the ball against the cup and the arm. It ignores the ball's spin."""

from domain.arrays import Floats
from domain.dynamics.cup import ARM_RADIUS, WALL, compute_offset_from_arm, compute_offset_from_cup
from domain.dynamics.kernel import Record, compile_kernel
from domain.dynamics.rocking import INERTIA
from domain.dynamics.vectors import (
    add_scaled,
    compute_norm,
    dot,
    load_pose,
    load_vector,
    rotate_from_frame,
    scale_vector,
    store_vector,
    subtract,
    transform_from_frame,
    transform_to_frame,
)

RESTITUTION_THRESHOLD = 0.2  # m/s; a slower impact is inelastic
_ROLLING_FRACTION = INERTIA / (1 + INERTIA)  # of the sliding speed, which friction removes before the ball rolls


@compile_kernel
def resolve_contacts(ball: Record, world: Record, cups: Floats, tick: int, dt: float) -> None:
    """Integrate the position of `ball` over `tick` of `cups` (N, 3, 4), and rebound it from what it penetrates."""
    cup, next_cup, velocity = load_pose(cups, tick), load_pose(cups, tick + 1), load_vector(ball.motion, 3)
    position = add_scaled(load_vector(ball.motion, 0), dt, velocity)
    for is_cup in (False, True):
        local = transform_to_frame(next_cup, position)
        offset = compute_offset_from_cup(local, world, WALL / 2) if is_cup else compute_offset_from_arm(local, world)
        distance = max(compute_norm(offset), 1e-12)
        penetration = world.ball_radius + (WALL / 2 if is_cup else ARM_RADIUS) - distance
        if penetration <= 0:
            continue
        normal = rotate_from_frame(next_cup, scale_vector(1 / distance, offset))
        relative_velocity = add_scaled(velocity, -1 / dt, subtract(position, transform_from_frame(cup, local)))
        position, approach_speed = add_scaled(position, penetration, normal), -dot(relative_velocity, normal)
        if approach_speed > 0:
            impulse = approach_speed * (1 + world.restitution * (approach_speed > RESTITUTION_THRESHOLD))
            sliding = add_scaled(relative_velocity, approach_speed, normal)
            braking = min(world.friction * impulse / max(compute_norm(sliding), 1e-12), _ROLLING_FRACTION)
            velocity = add_scaled(add_scaled(velocity, impulse, normal), -braking, sliding)
    store_vector(ball.motion, 0, position)
    store_vector(ball.motion, 3, velocity)
