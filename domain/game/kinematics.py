"""Forward kinematics of the right arm.

A pose is (3, 4): a rotation matrix followed by a position in m. Axes: x forward, y left, z up.
"""

import math

import numpy as np

from domain.arrays import Floats
from domain.dynamics.kernel import compile_allocating_kernel, compile_kernel
from domain.dynamics.vectors import (
    Pose,
    add_scaled,
    compose_poses,
    load_pose,
    scale_vector,
    store_pose,
    transform_from_frame,
)
from domain.game.joints import ARM, EFFECTOR_OFFSET, ELBOW_ROLL, ELBOW_YAW, PITCH, ROLL, WRIST
from domain.setting import Vector

_JOINT_COUNT = len(ARM)
_OFFSETS = tuple(joint.offset for joint in ARM)
_AXES = tuple(joint.axis for joint in ARM)
_SINE_SERIES = tuple((-1) ** k / math.factorial(2 * k + 1) for k in reversed(range(10)))
_COSINE_SERIES = tuple((-1) ** k / math.factorial(2 * k) for k in reversed(range(10)))
_EFFECTOR = np.column_stack([np.eye(3), EFFECTOR_OFFSET])


def compute_effector_poses(angles: Floats, torso_height: float = 0.0) -> Floats:
    """Return the effector poses (N, 3, 4) for `angles` (N, 5) in rad, in the torso frame raised by `torso_height`."""
    return compute_tool_poses(angles, _EFFECTOR, torso_height)


def compute_tool_poses(angles: Floats, tool: Floats, torso_height: float) -> Floats:
    """Return the poses (N, 3, 4) of `tool` (3, 4), a fixed pose in the wrist frame, for `angles` (N, 5) in rad."""
    return evaluate_kinematic_chain(np.ascontiguousarray(angles), np.ascontiguousarray(tool), float(torso_height))


def to_local(poses: Floats, points: Floats) -> Floats:
    """Transform `points` (..., 3) into the local frames of `poses` (..., 3, 4)."""
    local: Floats = ((points - poses[..., 3])[..., None, :] @ poses[..., :3])[..., 0, :]
    return local


def from_local(poses: Floats, point: Floats) -> Floats:
    """Transform `point` (3,) from the local frames of `poses` (..., 3, 4) to the parent frame."""
    return poses[..., :3] @ point + poses[..., 3]


@compile_allocating_kernel
def evaluate_kinematic_chain(angles: Floats, tool: Floats, torso_height: float) -> Floats:
    """The kernel of `compute_tool_poses`, for contiguous arrays."""
    poses, tool_pose = np.empty((len(angles), 3, 4)), load_pose(tool[None], 0)
    cosines, sines = compute_cosines_and_sines(angles.ravel())
    for sample in range(len(angles)):
        pose, first = get_torso_pose(torso_height), sample * _JOINT_COUNT
        # Unrolled, so that the compiler folds each joint's axis and offset.
        pose = compute_child_pose(pose, PITCH, cosines[first + PITCH], sines[first + PITCH])
        pose = compute_child_pose(pose, ROLL, cosines[first + ROLL], sines[first + ROLL])
        pose = compute_child_pose(pose, ELBOW_YAW, cosines[first + ELBOW_YAW], sines[first + ELBOW_YAW])
        pose = compute_child_pose(pose, ELBOW_ROLL, cosines[first + ELBOW_ROLL], sines[first + ELBOW_ROLL])
        pose = compute_child_pose(pose, WRIST, cosines[first + WRIST], sines[first + WRIST])
        store_pose(poses, sample, compose_poses(pose, tool_pose))
    return poses


@compile_allocating_kernel
def compute_cosines_and_sines(angles: Floats) -> tuple[Floats, Floats]:
    """Evaluate the Taylor series of half of `angles` (N,), to within 1e-14. Unlike calls to libm, it vectorizes."""
    cosines, sines = np.empty(len(angles)), np.empty(len(angles))
    for index in range(len(angles)):
        half, cos, sin = angles[index] / 2 - math.pi * np.rint(angles[index] / math.tau), 0.0, 0.0
        for term in range(len(_SINE_SERIES)):
            cos, sin = cos * (half * half) + _COSINE_SERIES[term], sin * (half * half) + _SINE_SERIES[term]
        cosines[index], sines[index] = 1 - 2 * (half * sin) ** 2, 2 * half * sin * cos
    return cosines, sines


@compile_kernel
def get_torso_pose(torso_height: float) -> Pose:
    return (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0), (0.0, 0.0, torso_height)


@compile_kernel
def compute_child_pose(parent: Pose, joint: int, cos: float, sin: float) -> Pose:
    """Return the pose of the link that `joint` moves, from its `parent` link and its angle's `cos` and `sin`."""
    (x, y, z, _), origin = parent, transform_from_frame(parent, _OFFSETS[joint])
    if _AXES[joint] == 0:
        y, z = _rotate_axes(y, z, cos, sin)
    elif _AXES[joint] == 1:
        z, x = _rotate_axes(z, x, cos, sin)
    else:
        x, y = _rotate_axes(x, y, cos, sin)
    return x, y, z, origin


@compile_kernel
def _rotate_axes(u: Vector, v: Vector, cos: float, sin: float) -> tuple[Vector, Vector]:
    return add_scaled(scale_vector(cos, u), sin, v), add_scaled(scale_vector(cos, v), -sin, u)
