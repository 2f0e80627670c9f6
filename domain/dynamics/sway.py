"""The frame of the swaying torso. `leans` (T, 2) holds its rotation about the x and y axes at each tick, in rad."""

from domain.arrays import Floats
from domain.dynamics.kernel import Record, compile_allocating_kernel, compile_kernel
from domain.dynamics.loads import ANKLE
from domain.dynamics.vectors import (
    Pose,
    add_scaled,
    compose_poses,
    cross,
    load_pose,
    load_vector,
    rotate_from_frame,
    store_pose,
    store_vector,
    subtract,
    transform_from_frame,
    transform_to_frame,
)
from domain.game.kinematics import evaluate_kinematic_chain
from domain.setting import Vector


@compile_allocating_kernel
def compute_true_cup_poses(world: Record, angles: Floats, leans: Floats) -> Floats:
    """Return the cup poses (N, 3, 4) for link `angles` (N, 5) and torso `leans` (N, 2), in rad."""
    cups = evaluate_kinematic_chain(angles, world.cup_in_wrist[:], world.torso_height)
    if world.sway_rate:
        for tick in range(len(cups)):
            store_pose(cups, tick, compose_poses(_compute_lean_pose(leans, tick), load_pose(cups, tick)))
    return cups


@compile_kernel
def _compute_lean_pose(leans: Floats, tick: int) -> Pose:
    """Return the rotation about the ankles by `leans[tick]`, to second order in the angles."""
    roll, pitch = leans[tick, 0], leans[tick, 1]
    x, y = (1 - pitch * pitch / 2, roll * pitch / 2, -pitch), (roll * pitch / 2, 1 - roll * roll / 2, roll)
    rotation = (x, y, cross(x, y), (0.0, 0.0, 0.0))
    return x, y, rotation[2], subtract(ANKLE, rotate_from_frame(rotation, ANKLE))


@compile_kernel
def remove_sway(ball: Floats, leans: Floats, tick: int, dt: float) -> None:
    """Express `ball` (6,) relative to the torso at the start of `tick`, in place."""
    pose, position = _compute_lean_pose(leans, tick), load_vector(ball, 0)
    velocity = subtract(load_vector(ball, 3), _compute_sway_velocity(leans, tick, position, dt))
    store_vector(ball, 0, transform_to_frame(pose, position))
    store_vector(ball, 3, transform_to_frame(pose, add_scaled(pose[3], 1.0, velocity)))


@compile_kernel
def restore_sway(ball: Floats, leans: Floats, tick: int, dt: float) -> None:
    """Invert `remove_sway` at the end of `tick`."""
    pose = _compute_lean_pose(leans, tick + 1)
    position, velocity = transform_from_frame(pose, load_vector(ball, 0)), rotate_from_frame(pose, load_vector(ball, 3))
    store_vector(ball, 0, position)
    store_vector(ball, 3, add_scaled(velocity, 1.0, _compute_sway_velocity(leans, tick, position, dt)))


@compile_kernel
def _compute_sway_velocity(leans: Floats, tick: int, point: Vector, dt: float) -> Vector:
    rates = ((leans[tick + 1, 0] - leans[tick, 0]) / dt, (leans[tick + 1, 1] - leans[tick, 1]) / dt, 0.0)
    return cross(rates, subtract(point, ANKLE))
