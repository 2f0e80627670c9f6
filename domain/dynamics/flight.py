"""The ball's motion between contacts, and the true catch.

A world alternates `simulate_flight` with its own contact solver: PyBullet, or `domain.dynamics.contacts`.
"""

import math

import numpy as np

from domain.arrays import Floats
from domain.dynamics.cup import (
    ARM_RADIUS,
    CATCH_DEPTH,
    WALL,
    compute_offset_from_arm,
    compute_offset_from_cup,
    is_inside_cup,
)
from domain.dynamics.kernel import Record, compile_kernel
from domain.dynamics.pendulum import GRAVITY, accelerate_ball
from domain.dynamics.rocking import accelerate_by_eyelet, compute_undisturbed_rotation
from domain.dynamics.vectors import (
    add_scaled,
    compute_norm,
    dot,
    load_pose,
    load_vector,
    scale_vector,
    store_row,
    store_vector,
    subtract,
    transform_from_frame,
    transform_to_frame,
)
from domain.dynamics.wrapping import find_last_bend
from domain.setting import Vector

FREE, IN_CUP, JAMMED = range(3)
BALL_STATE = np.dtype(
    [
        ("motion", float, 6),  # position in m and velocity in m/s, in the learner's frame
        ("rotation", float, 6),  # the two vectors of `rocking.Rotation`
        ("contact", np.int64),  # FREE, IN_CUP or JAMMED
        ("attachment", float, 3),  # m in the cup frame, unless FREE
    ]
)

_CONTACT_TOLERANCE = 0.0005  # m
_COLLISION_MARGIN = 0.004 + WALL  # m; includes the corners of PyBullet's wall segments


@compile_kernel
def release_ball(ball: Record, position: Vector, velocity: Vector, knot: Vector) -> None:
    """Set `ball` to a free motion, with its eyelet towards `knot`."""
    direction, angular_velocity = compute_undisturbed_rotation(position, velocity, knot)
    _store_ball(ball, position, velocity, direction, angular_velocity)
    ball.contact = FREE


@compile_kernel
def start_swing(
    ball: Record, knot: Vector, length: float, amplitudes: tuple[float, float], phases: tuple[float, float]
) -> None:
    """Release `ball` on a taut string of `length` m, with `amplitudes` in m and `phases` in rad along x and y."""
    x, y, rate = amplitudes[0] * math.cos(phases[0]), amplitudes[1] * math.cos(phases[1]), math.sqrt(GRAVITY / length)
    vx, vy = -amplitudes[0] * rate * math.sin(phases[0]), -amplitudes[1] * rate * math.sin(phases[1])
    depth = math.sqrt(length**2 - x * x - y * y)
    release_ball(ball, add_scaled(knot, 1.0, (x, y, -depth)), (vx, vy, (x * vx + y * vy) / depth), knot)


@compile_kernel
def get_knot_position(world: Record, cups: Floats, tick: int) -> Vector:
    return transform_from_frame(load_pose(cups, tick), (world.cup_rim_radius, 0.0, world.cup_height))


@compile_kernel
def simulate_flight(ball: Record, world: Record, cups: Floats, path: Floats, start: int, dt: float) -> int:
    """Advance `ball` from tick `start` for cup poses `cups` (N, 3, 4), writing its positions to `path` (N, 3).

    Return the last tick, or the first tick on which a contact is possible. In the latter case that tick's forces are
    already applied, and the contact solver must integrate the position.
    """
    position, velocity = load_vector(ball.motion, 0), load_vector(ball.motion, 3)
    rotation, eyelet = (load_vector(ball.rotation, 0), load_vector(ball.rotation, 3)), (world.eyelet, world.ball_radius)
    tick = start
    while True:
        store_row(path, tick, position)
        cup = load_pose(cups, tick)
        local = transform_to_frame(cup, position)
        _update_contact_state(ball, world, local)
        if tick == len(cups) - 1:
            break
        next_cup = load_pose(cups, tick + 1)
        if ball.contact == JAMMED or (ball.contact == IN_CUP and world.velcro):
            attached_position = transform_from_frame(next_cup, load_vector(ball.attachment, 0))
            velocity = scale_vector(1 / dt, subtract(attached_position, position))
        else:
            bend, wrapped_length = find_last_bend(local, world.cup_rim_radius, world.cup_height)
            pivot, next_pivot = transform_from_frame(cup, bend), transform_from_frame(next_cup, bend)
            length = max(world.tether_length - wrapped_length, world.ball_radius)
            if world.eyelet:
                position, velocity, rotation = accelerate_by_eyelet(
                    position, velocity, rotation, eyelet, pivot, next_pivot, length, world.drag, dt
                )
            else:
                position, velocity, _ = accelerate_ball(position, velocity, pivot, next_pivot, length, world.drag, dt)
            if _is_contact_possible(transform_to_frame(next_cup, add_scaled(position, dt, velocity)), world):
                break
        position, tick = add_scaled(position, dt, velocity), tick + 1
    _store_ball(ball, position, velocity, rotation[0], rotation[1])
    return tick


@compile_kernel
def _store_ball(ball: Record, position: Vector, velocity: Vector, direction: Vector, spin: Vector) -> None:
    store_vector(ball.motion, 0, position)
    store_vector(ball.motion, 3, velocity)
    store_vector(ball.rotation, 0, direction)
    store_vector(ball.rotation, 3, spin)


@compile_kernel
def _is_contact_possible(local: Vector, world: Record) -> bool:
    reach, from_arm = world.ball_radius + _COLLISION_MARGIN, compute_offset_from_arm(local, world)
    if dot(from_arm, from_arm) < (reach + ARM_RADIUS) ** 2:
        return True
    is_near_cup = local[0] ** 2 + local[1] ** 2 < (max(world.cup_rim_radius, world.cup_base_radius) + reach) ** 2
    return bool(is_near_cup and compute_norm(compute_offset_from_cup(local, world, 0.0)) < reach)


@compile_kernel
def _update_contact_state(ball: Record, world: Record, local: Vector) -> None:
    if not is_inside_cup(local, world.cup_height, world.cup_base_radius, world.cup_rim_radius):
        if ball.contact == IN_CUP:
            ball.contact = FREE
    elif (
        ball.contact == FREE
        and local[2] <= world.cup_height - CATCH_DEPTH
        and compute_norm(compute_offset_from_cup(local, world, 0.0)) < world.ball_radius + _CONTACT_TOLERANCE
    ):
        ball.contact = IN_CUP
        store_vector(ball.attachment, 0, local)
