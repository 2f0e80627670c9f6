"""Rotation ("rocking") of a ball that is attached off-centre. A fast swing can invert the ball."""

import math

import numpy as np

from domain.arrays import Floats
from domain.dynamics.kernel import compile_allocating_kernel, compile_kernel
from domain.dynamics.pendulum import apply_gravity_and_drag, compute_string_correction
from domain.dynamics.vectors import (
    add_scaled,
    compute_norm,
    cross,
    dot,
    load_row,
    load_vector,
    scale_vector,
    store_row,
    store_vector,
    subtract,
)
from domain.setting import Vector

Eyelet = tuple[float, float]  # m: its distance from the ball's centre, and the ball's radius
Rotation = tuple[Vector, Vector]  # the unit vector from the ball's centre to its eyelet; the angular velocity in rad/s

INERTIA = 0.4  # moment of inertia of a solid sphere, divided by mass × radius²
_DAMPING = 1.0  # 1/s: angular damping from the string's bending stiffness


@compile_kernel
def compute_undisturbed_rotation(position: Vector, velocity: Vector, knot: Vector) -> Rotation:
    """Return the rotation of a ball whose eyelet is aligned with the string to `knot`."""
    string = subtract(position, knot)
    squared_length = max(dot(string, string), 1e-9)
    direction = scale_vector(-1 / math.sqrt(squared_length), string)
    return direction, scale_vector(1 / squared_length, cross(string, velocity))


@compile_kernel
def accelerate_by_eyelet(
    position: Vector,
    velocity: Vector,
    rotation: Rotation,
    eyelet: Eyelet,
    pivot: Vector,
    next_pivot: Vector,
    length: float,
    drag: float,
    dt: float,
) -> tuple[Vector, Vector, Rotation]:
    """Return the position and velocity of `accelerate_ball` for a string tied at `eyelet`, and the next rotation.

    `length` is measured from the pivot to the ball's centre, in m.
    """
    (eyelet_offset, radius), (direction, angular_velocity) = eyelet, rotation
    velocity = apply_gravity_and_drag(velocity, drag, dt)
    string = subtract(add_scaled(position, eyelet_offset, direction), pivot)
    distance = max(compute_norm(string), 1e-9)
    # Project onto the length constraint without changing the velocity.
    position = add_scaled(position, -max(distance + eyelet_offset - length, 0.0) / distance, string)
    predicted_eyelet = add_scaled(
        add_scaled(position, dt, velocity), eyelet_offset, _rotate_direction(direction, angular_velocity, dt)
    )
    lever, gyration = cross(direction, string), INERTIA * radius * radius
    compliance = 1 + dot(lever, lever) * (eyelet_offset / distance) ** 2 / gyration  # includes that of the rotation
    impulse = compute_string_correction(
        string, distance, subtract(predicted_eyelet, next_pivot), length - eyelet_offset
    ) / (compliance * dt * distance)
    angular_velocity = add_scaled(
        scale_vector(1 - _DAMPING * dt, angular_velocity), -impulse * eyelet_offset / gyration, lever
    )
    rotation = _rotate_direction(direction, angular_velocity, dt), angular_velocity
    return position, add_scaled(velocity, -impulse, string), rotation


@compile_allocating_kernel
def simulate_rocking_swing(
    ball: Floats, eyelet: Eyelet, knots: Floats, length: float, drag: float, dt: float
) -> Floats:
    """Return the states (N, 6) as `simulate_swing` does, for a rocking ball that is initially undisturbed."""
    states, position, velocity = np.empty((len(knots), 6)), load_vector(ball, 0), load_vector(ball, 3)
    rotation = compute_undisturbed_rotation(position, velocity, load_row(knots, 0))
    for tick in range(len(knots)):
        if tick > 0:
            position, velocity, rotation = accelerate_by_eyelet(
                position, velocity, rotation, eyelet, load_row(knots, tick - 1), load_row(knots, tick), length, drag, dt
            )
            position = add_scaled(position, dt, velocity)
        store_row(states, tick, position)
        store_vector(states[tick], 3, velocity)
    return states


@compile_kernel
def _rotate_direction(direction: Vector, angular_velocity: Vector, dt: float) -> Vector:
    rotated = add_scaled(direction, dt, cross(angular_velocity, direction))
    return scale_vector(1 / compute_norm(rotated), rotated)
