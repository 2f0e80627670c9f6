"""Pendulum dynamics of a ball on a string that can go slack. Positions are in m, and velocities in m/s."""

import math

import numpy as np

from domain.arrays import Floats
from domain.dynamics.kernel import compile_allocating_kernel, compile_kernel
from domain.dynamics.vectors import (
    add_scaled,
    compute_norm,
    dot,
    load_row,
    load_vector,
    store_row,
    subtract,
)
from domain.setting import Vector

GRAVITY = 9.81  # m/s²


@compile_kernel
def accelerate_ball(
    position: Vector, velocity: Vector, pivot: Vector, next_pivot: Vector, length: float, drag: float, dt: float
) -> tuple[Vector, Vector, float]:
    """Apply `dt` s of gravity, drag and string tension, without integrating the position.

    Return the position, the velocity, and the displacement in m that the tension causes in this tick (0 if slack).
    """
    velocity, string = apply_gravity_and_drag(velocity, drag, dt), subtract(position, pivot)
    distance = max(compute_norm(string), 1e-9)
    if distance > length:  # Project the position only: a velocity correction would add energy.
        position = add_scaled(pivot, length / distance, string)
    next_string = subtract(add_scaled(position, dt, velocity), next_pivot)
    correction = compute_string_correction(string, distance, next_string, length)
    return position, add_scaled(velocity, -correction / (dt * distance), string), correction


@compile_kernel
def apply_gravity_and_drag(velocity: Vector, drag: float, dt: float) -> Vector:
    """Return `velocity` after `dt` s of drag and gravity."""
    velocity = add_scaled(velocity, -drag * (1 + compute_norm(velocity)) * dt, velocity)
    return velocity[0], velocity[1], velocity[2] - dt * GRAVITY


@compile_kernel
def compute_string_correction(string: Vector, distance: float, next_string: Vector, length: float) -> float:
    """Return the displacement along `string` (norm `distance`), in m, that limits `next_string` to `length`.

    A correction along `next_string` would dissipate the swing's energy.
    """
    excess = dot(next_string, next_string) - length * length
    if excess <= 0:
        return 0.0
    projection = dot(next_string, string) / distance
    return projection - math.sqrt(max(projection * projection - excess, 0.0))


@compile_allocating_kernel
def simulate_swing(ball: Floats, knots: Floats, length: float, drag: float, dt: float) -> Floats:
    """Return the states (N, 6) from the initial `ball` (6,), for knot positions `knots` (N, 3) sampled every `dt` s."""
    states, position, velocity = np.empty((len(knots), 6)), load_vector(ball, 0), load_vector(ball, 3)
    for tick in range(len(knots)):
        if tick > 0:
            knot, next_knot = load_row(knots, tick - 1), load_row(knots, tick)
            position, velocity, _ = accelerate_ball(position, velocity, knot, next_knot, length, drag, dt)
            position = add_scaled(position, dt, velocity)
        store_row(states, tick, position)
        states[tick, 3], states[tick, 4], states[tick, 5] = velocity
    return states
