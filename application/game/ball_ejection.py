"""Removes a ball that is in the cup or jammed against it, using only the arm."""

import numpy as np

from application.game.supervisor import RobotSupervisor
from domain.arrays import Floats
from domain.game.joints import WRIST
from domain.game.rules import Rules
from domain.ports import Hardware

FAST_SPEED = np.radians(120.0)  # rad/s
_FIRST_WINDOW, _RELEASE_TIMEOUT = 0.2, 1.4  # s
_SHAKE_COUNT = 8


def eject_ball(hardware: Hardware, supervisor: RobotSupervisor, rules: Rules) -> None:
    """Tilt the cup downwards, shake the wrist if the ball does not drop, and return to the start pose."""
    scaling = supervisor.scaling
    tilted_pose = compute_tilted_pose(supervisor, scaling.start_pose, upwards=False)
    supervisor.move_to(tilted_pose, FAST_SPEED)
    if not _wait_for_release(supervisor):
        for shake_index in range(_SHAKE_COUNT):
            low, high = scaling.compute_target_bounds(hardware.arm.read().values[-1])
            shake_pose = tilted_pose.clip(low, high)
            shake_pose[WRIST] = (low if shake_index % 2 else high)[WRIST]
            hardware.arm.follow(np.array([rules.game.move_time]), shake_pose[None])
            supervisor.wait_supervised(rules.game.period)
    supervisor.move_to(scaling.start_pose)


def compute_tilted_pose(supervisor: RobotSupervisor, pose: Floats, *, upwards: bool) -> Floats:
    """Return `pose` (5,) with the wrist angle that points the cup furthest up or down within the joint range."""
    scaling, poses = supervisor.scaling, np.tile(pose, (30, 1))
    poses[:, WRIST] = np.linspace(scaling.lowest[WRIST], scaling.highest[WRIST], len(poses))
    axis_heights = supervisor.geometry.compute_cup_poses(poses)[:, 2, 2]
    best_pose: Floats = poses[axis_heights.argmax() if upwards else axis_heights.argmin()]
    return best_pose


def _wait_for_release(supervisor: RobotSupervisor) -> bool:
    """Return True once the ball is measured at least 80 % of the tether length below the knot, or False on timeout."""
    geometry, stream = supervisor.geometry, supervisor.stream_samples(_FIRST_WINDOW)
    while True:
        joints, ball_measurements = next(stream)
        knot = geometry.compute_knot_positions(geometry.compute_cup_poses(joints.values[-1:]))[0]
        if (geometry.from_observer(ball_measurements.values)[:, 2] < knot[2] - 0.8 * geometry.rig.tether_length).any():
            return True
        if np.ptp(joints.times) > _RELEASE_TIMEOUT:
            return False
