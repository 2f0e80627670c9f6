"""Vector algebra for kernels. Vectors are tuples, which compiled code keeps in registers."""

import math

from domain.arrays import Floats
from domain.dynamics.kernel import compile_kernel
from domain.setting import Vector

Pose = tuple[Vector, Vector, Vector, Vector]  # the x, y and z axes of a frame, and its origin in m


@compile_kernel
def load_vector(values: Floats, start: int) -> Vector:
    return values[start], values[start + 1], values[start + 2]


@compile_kernel
def store_vector(values: Floats, start: int, a: Vector) -> None:
    values[start], values[start + 1], values[start + 2] = a


@compile_kernel
def load_row(values: Floats, row: int) -> Vector:
    """Return the first three columns of `values[row]`, without the cost of creating a view."""
    return values[row, 0], values[row, 1], values[row, 2]


@compile_kernel
def store_row(values: Floats, row: int, a: Vector) -> None:
    values[row, 0], values[row, 1], values[row, 2] = a


@compile_kernel
def add_scaled(a: Vector, factor: float, b: Vector) -> Vector:
    """Return `a + factor * b`."""
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@compile_kernel
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@compile_kernel
def scale_vector(factor: float, a: Vector) -> Vector:
    return factor * a[0], factor * a[1], factor * a[2]


@compile_kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compile_kernel
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@compile_kernel
def compute_norm(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@compile_kernel
def load_pose(poses: Floats, index: int) -> Pose:
    """Return element `index` of `poses` (N, 3, 4)."""
    return (
        (poses[index, 0, 0], poses[index, 1, 0], poses[index, 2, 0]),
        (poses[index, 0, 1], poses[index, 1, 1], poses[index, 2, 1]),
        (poses[index, 0, 2], poses[index, 1, 2], poses[index, 2, 2]),
        (poses[index, 0, 3], poses[index, 1, 3], poses[index, 2, 3]),
    )


@compile_kernel
def store_pose(poses: Floats, index: int, pose: Pose) -> None:
    poses[index, 0, 0], poses[index, 1, 0], poses[index, 2, 0] = pose[0]
    poses[index, 0, 1], poses[index, 1, 1], poses[index, 2, 1] = pose[1]
    poses[index, 0, 2], poses[index, 1, 2], poses[index, 2, 2] = pose[2]
    poses[index, 0, 3], poses[index, 1, 3], poses[index, 2, 3] = pose[3]


@compile_kernel
def rotate_from_frame(pose: Pose, local: Vector) -> Vector:
    return add_scaled(add_scaled(scale_vector(local[0], pose[0]), local[1], pose[1]), local[2], pose[2])


@compile_kernel
def transform_from_frame(pose: Pose, local: Vector) -> Vector:
    return add_scaled(rotate_from_frame(pose, local), 1.0, pose[3])


@compile_kernel
def transform_to_frame(pose: Pose, point: Vector) -> Vector:
    offset = subtract(point, pose[3])
    return dot(offset, pose[0]), dot(offset, pose[1]), dot(offset, pose[2])


@compile_kernel
def compose_poses(parent: Pose, child: Pose) -> Pose:
    """Return `child`, which is given in the frame `parent`, in the parent's own reference frame."""
    return (
        rotate_from_frame(parent, child[0]),
        rotate_from_frame(parent, child[1]),
        rotate_from_frame(parent, child[2]),
        transform_from_frame(parent, child[3]),
    )
