"""The arm's mass matrix, gravity torques, and angular momentum about the ankles."""

import math

import numpy as np

from domain.arrays import Floats
from domain.dynamics.kernel import Record, compile_allocating_kernel, compile_kernel
from domain.dynamics.pendulum import GRAVITY
from domain.dynamics.vectors import (
    add_scaled,
    compose_poses,
    cross,
    dot,
    load_pose,
    load_row,
    scale_vector,
    store_row,
    subtract,
    transform_from_frame,
)
from domain.game.joints import ARM, LINK_GYRATION
from domain.game.kinematics import compute_child_pose, get_torso_pose
from domain.game.legs import ANKLE_HEIGHT
from domain.setting import Vector

ANKLE = (0.0, 0.0, ANKLE_HEIGHT)  # m: the point about which the torso sways

_AXES = np.array([joint.axis for joint in ARM])
_MASSES = np.array([joint.link_mass for joint in ARM])
_CENTRES = np.array([joint.centre_of_mass for joint in ARM])


@compile_allocating_kernel
def update_loads(arm: Record, world: Record, angles: Floats) -> None:
    """Set `arm.inertias`, `arm.gravity_torques` and `arm.momenta` for the pose `angles` (5,), in rad."""
    arm.inertias[:], arm.gravity_torques[:], arm.momenta[:] = 0.0, 0.0, 0.0
    axes, origins, pose = np.empty((len(_AXES), 3)), np.empty((len(_AXES), 3)), get_torso_pose(world.torso_height)
    for joint in range(len(_AXES)):
        pose = compute_child_pose(pose, joint, math.cos(angles[joint]), math.sin(angles[joint]))
        store_row(axes, joint, pose[_AXES[joint]])
        store_row(origins, joint, pose[3])
        centre = add_scaled(pose[3], _CENTRES[joint], pose[0])
        _add_body(arm, axes, origins, joint + 1, centre, _MASSES[joint], LINK_GYRATION)
    cup = compose_poses(pose, load_pose(world.cup_in_wrist[None], 0))
    centre = transform_from_frame(cup, (0.0, 0.0, world.cup_height / 2))
    _add_body(arm, axes, origins, len(_AXES), centre, world.cup_mass, world.cup_rim_radius)


@compile_kernel
def _add_body(
    arm: Record, axes: Floats, origins: Floats, joint_count: int, centre: Vector, mass: float, gyration: float
) -> None:
    """Add an isotropic body at `centre` that the first `joint_count` joints move."""
    for joint in range(joint_count):
        axis = load_row(axes, joint)
        velocity = cross(axis, subtract(centre, load_row(origins, joint)))  # per unit of joint speed
        arm.gravity_torques[joint] += mass * GRAVITY * velocity[2]
        momentum = scale_vector(mass, add_scaled(cross(subtract(centre, ANKLE), velocity), gyration**2, axis))
        arm.momenta[joint, 0] += momentum[0]
        arm.momenta[joint, 1] += momentum[1]
        for other in range(joint + 1):
            other_axis = load_row(axes, other)
            other_velocity = cross(other_axis, subtract(centre, load_row(origins, other)))
            arm.inertias[joint, other] += mass * (dot(velocity, other_velocity) + gyration**2 * dot(axis, other_axis))
