"""The link's command timing, and the camera's measurement errors. Callers supply the random numbers."""

import math

import numpy as np

from domain.arrays import Floats
from domain.dynamics.kernel import Record, compile_allocating_kernel, compile_kernel
from domain.dynamics.vectors import (
    add_scaled,
    compute_norm,
    load_pose,
    load_row,
    store_row,
    subtract,
    transform_to_frame,
)
from domain.game.rig import CAMERA_POSITION
from domain.setting import Vector

BLUR_SPEED = 2.5  # m/s at which `blur_loss` applies; the loss is proportional to the speed


@compile_kernel
def compute_command_start(world: Record, send_time: float, fraction: float) -> float:
    """Return the time in s at which a command starts. `fraction` in [0, 1) selects its delay."""
    start = send_time + world.command_delay[0] + fraction * (world.command_delay[1] - world.command_delay[0])
    return float(math.ceil(start / world.command_cycle) * world.command_cycle if world.command_cycle else start)


@compile_kernel
def measure_ball(world: Record, position: Vector, errors: Vector) -> Vector:
    """Return the measurement of `position`, in m in the observer's frame. `errors` are standard normal."""
    x, y, z = transform_to_frame(load_pose(world.observer, 0), position)
    noise = world.tracker_noise
    measured = (x + errors[0] * noise[0], y + errors[1] * noise[1], z + errors[2] * noise[2])
    ray, range_factor = subtract(measured, CAMERA_POSITION), 1 + world.range_bias
    if world.focal_length:
        diameter = 2 * world.ball_radius * world.focal_length / max(compute_norm(ray), 1e-9)  # pixels
        range_factor *= diameter / max(round(diameter), 1)
    return add_scaled(measured, range_factor - 1, ray)


@compile_kernel
def compute_blur_probability(world: Record, speed: float) -> float:
    """Return the probability that a frame loses a ball that moves at `speed` m/s."""
    return float(min(world.blur_loss * speed / BLUR_SPEED, 1.0))


@compile_allocating_kernel
def measure_balls(world: Record, paths: Floats, errors: Floats, dt: float) -> tuple[Floats, Floats]:
    """Return the measurements (N, 3) and blur probabilities (N,) of N frames, for standard normal `errors` (N, 3).

    `paths` (2, N, 3) holds the ball's position at each exposure, and `dt` s before it.
    """
    measurements, probabilities = np.empty((len(errors), 3)), np.empty(len(errors))
    for row in range(len(errors)):
        position, previous = load_row(paths[0], row), load_row(paths[1], row)
        store_row(measurements, row, measure_ball(world, position, load_row(errors, row)))
        probabilities[row] = compute_blur_probability(world, compute_norm(subtract(position, previous)) / dt)
    return measurements, probabilities
