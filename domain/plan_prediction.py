"""Predicts the ball's path for a batch of planned arm motions that are followed exactly, as under manual guidance."""

import math

import numpy as np

from domain.arrays import Floats
from domain.dynamics.cup import ARM_RADIUS, compute_offset_from_arm, is_inside_cup
from domain.dynamics.kernel import Record, compile_allocating_kernel, compile_kernel
from domain.dynamics.pendulum import GRAVITY
from domain.dynamics.rocking import accelerate_by_eyelet
from domain.dynamics.servos import JOINT_COUNT
from domain.dynamics.vectors import (
    Pose,
    add_scaled,
    compose_poses,
    compute_norm,
    dot,
    load_pose,
    load_row,
    store_row,
    transform_from_frame,
    transform_to_frame,
)
from domain.game.approach import compute_miss_distance
from domain.game.joints import ELBOW_ROLL, ELBOW_YAW, PITCH, ROLL, WRIST
from domain.game.kinematics import compute_child_pose, compute_cosines_and_sines, get_torso_pose
from domain.game.paths import interpolate_path
from domain.setting import Vector

_MAX_TICK = 0.0125  # s
_INTRUSION_STRIDE = 2  # ticks
_WRAP_FACTOR = 0.3  # the string's intrusion over the ball's distance behind the knot, approximately
# Plans are simulated in blocks, one per SIMD lane. A block's state is one flat array with `_LANES` values for each
# scalar, because the compiler vectorizes only if all offsets are constants.
_LANES = 32
_POSITION, _VELOCITY, _EYELET, _SPIN, _KNOT, _IN_CUP_FRAME, _ENERGY = range(0, 19, 3)
_COSINES = _ENERGY + 1
_SINES = _COSINES + JOINT_COUNT


@compile_allocating_kernel
def predict_ball_paths(world: Record, poses: Floats, period: float, ball: Floats) -> tuple[Floats, Floats]:
    """Simulate the string and the rocking ball, without collisions, for K periods of `period` s.

    `poses` (N, K + 2, 5) holds the previous pose, the current pose and K planned ones, in rad. `ball` (15,) holds the
    position, the velocity, the two vectors of `rocking.Rotation`, and the knot's position.

    Return the paths (N, T, 4), and the ball's rotations (N, 6) after the first period. A path's row holds the position
    in m in the cup frame, and the ball's mechanical energy as a height above the knot, in m.
    """
    plan_count, step_count, ticks_per_step = len(poses), poses.shape[1] - 2, math.ceil(period / _MAX_TICK)
    tick_count, dt, width = step_count * ticks_per_step, period / ticks_per_step, JOINT_COUNT * _LANES
    pose_times, times = period * np.arange(-1.0, step_count + 1), dt * np.arange(1.0, tick_count + 1)
    paths, rotations = np.empty((plan_count, tick_count, 4)), np.empty((plan_count, 6))
    block, points = np.empty((_SINES + JOINT_COUNT) * _LANES), np.zeros((step_count + 2, width))
    mount = load_pose(world.cup_in_wrist[None], 0)
    for first in range(0, plan_count, _LANES):
        lane_count = min(_LANES, plan_count - first)
        for index in range(len(ball) * _LANES):
            block[index] = ball[index // _LANES]
        for lane, step, joint in np.ndindex(lane_count, step_count + 2, JOINT_COUNT):
            points[step, joint * _LANES + lane] = poses[first + lane, step, joint]
        cosines, sines = compute_cosines_and_sines(interpolate_path(pose_times, points, times).ravel())
        for tick in range(tick_count):
            for index in range(width):
                block[_COSINES * _LANES + index] = cosines[tick * width + index]
                block[_SINES * _LANES + index] = sines[tick * width + index]
            _advance_block(block, world, mount, dt)
            for lane in range(lane_count):
                store_row(paths[first + lane], tick, _load_lane(block, _IN_CUP_FRAME, lane))
                paths[first + lane, tick, 3] = block[_ENERGY * _LANES + lane]
                for index in range(6 if tick + 1 == ticks_per_step else 0):
                    rotations[first + lane, index] = block[(_EYELET + index) * _LANES + lane]
    return paths, rotations


@compile_allocating_kernel
def score_ball_paths(world: Record, paths: Floats, clearance: float, tick_cost: float) -> Floats:
    """Return three scores (3, N) of `paths` (N, T, 4).

    They are `compute_miss_distance`, with `clearance` in m from the ball's surface; the number of ticks before the ball
    enters the cup, or T; and the deepest intrusion until then, in m, of the ball into the arm or of the string into the
    cup, which invalidates the prediction.
    """
    scores, height, radius = np.empty((3, len(paths))), world.cup_height, world.cup_rim_radius
    arm_reach = ARM_RADIUS + world.ball_radius + clearance
    for plan in range(len(paths)):
        path, tick, intrusion = paths[plan], 0, 0.0
        while tick < len(path) and not is_inside_cup(load_row(path, tick), height, world.cup_base_radius, radius):
            x, y, z = load_row(path, tick)
            from_arm = compute_norm(compute_offset_from_arm((x, y, z), world))
            intrusion = max(intrusion, arm_reach - from_arm, min(radius - x - abs(y), height - z) * _WRAP_FACTOR)
            tick += _INTRUSION_STRIDE
        scores[0, plan] = compute_miss_distance(path, height, radius, world.ball_radius + clearance, tick_cost)
        scores[1, plan], scores[2, plan] = min(tick, len(path)), intrusion
    return scores


@compile_kernel
def _advance_block(block: Floats, world: Record, mount: Pose, dt: float) -> None:
    eyelet, length, drag = (world.eyelet, world.ball_radius), world.tether_length, world.drag
    torso, knot_in_cup = get_torso_pose(world.torso_height), (world.cup_rim_radius, 0.0, world.cup_height)
    for lane in range(_LANES):
        elbow = _append_link(_append_link(torso, block, PITCH, lane), block, ROLL, lane)
        forearm = _append_link(_append_link(elbow, block, ELBOW_YAW, lane), block, ELBOW_ROLL, lane)
        cup = compose_poses(_append_link(forearm, block, WRIST, lane), mount)
        knot, next_knot = _load_lane(block, _KNOT, lane), transform_from_frame(cup, knot_in_cup)
        position, velocity = _load_lane(block, _POSITION, lane), _load_lane(block, _VELOCITY, lane)
        rotation = _load_lane(block, _EYELET, lane), _load_lane(block, _SPIN, lane)
        position, velocity, rotation = accelerate_by_eyelet(
            position, velocity, rotation, eyelet, knot, next_knot, length, drag, dt
        )
        position = add_scaled(position, dt, velocity)
        _store_lane(block, _POSITION, lane, position)
        _store_lane(block, _VELOCITY, lane, velocity)
        _store_lane(block, _EYELET, lane, rotation[0])
        _store_lane(block, _SPIN, lane, rotation[1])
        _store_lane(block, _KNOT, lane, next_knot)
        _store_lane(block, _IN_CUP_FRAME, lane, transform_to_frame(cup, position))
        block[_ENERGY * _LANES + lane] = position[2] - next_knot[2] + dot(velocity, velocity) / (2 * GRAVITY)


@compile_kernel
def _append_link(parent: Pose, block: Floats, joint: int, lane: int) -> Pose:
    index = joint * _LANES + lane
    return compute_child_pose(parent, joint, block[_COSINES * _LANES + index], block[_SINES * _LANES + index])


@compile_kernel
def _load_lane(block: Floats, field: int, lane: int) -> Vector:
    index = field * _LANES + lane
    return block[index], block[index + _LANES], block[index + 2 * _LANES]


@compile_kernel
def _store_lane(block: Floats, field: int, lane: int, vector: Vector) -> None:
    index = field * _LANES + lane
    block[index], block[index + _LANES], block[index + 2 * _LANES] = vector
