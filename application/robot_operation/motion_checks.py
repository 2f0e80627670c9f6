"""The checks of `doctor --move`."""

from collections.abc import Iterator

import numpy as np

from application.game.supervisor import SWING_PERIOD, RobotSupervisor
from application.robot_operation.checks import Check
from application.stop import Stop
from domain.game.ball_detection import compute_rest_positions, drop_stale_samples
from domain.game.blocking import ARM_GAP_LIMIT
from domain.game.joints import JOINT_NAMES, PITCH, ROLL
from domain.game.observer_localization import locate_observer
from domain.game.recording import Samples
from domain.game.rig import CAMERA_POSITION
from domain.game.rules import Rules
from domain.ports import Hardware
from domain.setting import SettingError

_SETTLING_TIME = 0.6  # s
_MAX_DELAY = 0.1  # s
_MAX_GAP = ARM_GAP_LIMIT - np.radians(0.5)  # rad; a joint this near the limit would soon count as blocked
_SWING_COUNT = 3  # averaged at each pose
_MIN_MEASUREMENT_COUNT = 20
_MAX_POSITION_ERROR, _MAX_TRAVEL_ERROR = 0.02, 0.04  # m
_MAX_RANGE_BIAS = 0.06  # relative error of a range that follows from the ball's size in the image
_OBSERVER_KEYS = ("observer_distance", "observer_offset", "observer_height", "observer_yaw_deg")


def run_motion_checks(
    hardware: Hardware, rules: Rules, stop: Stop, *, attended: bool, has_tracker: bool = True
) -> Iterator[Check]:
    """Yield the observer's pose check, while the ball is still at rest, then one step response per joint."""
    supervisor = RobotSupervisor(hardware, rules, stop)
    supervisor.wait_until_cool()
    hardware.body.stand()
    if has_tracker:
        if attended:  # the automatic check relies on the observer's pose, which is in question here
            hardware.operator.free_ball()
        yield _check_observer_pose(supervisor, rules)
    for joint in supervisor.scaling.in_play:
        yield _check_step_response(supervisor, hardware, joint, rules.game.move_time)
    supervisor.move_to(supervisor.scaling.start_pose)


def _check_observer_pose(supervisor: RobotSupervisor, rules: Rules) -> Check:
    scaling, name = supervisor.scaling, "observer's pose"
    poses = np.tile(scaling.start_pose, (4, 1))
    poses[:, ROLL] = np.linspace(scaling.highest[ROLL], scaling.lowest[ROLL], len(poses))
    poses[1::2, PITCH] = scaling.lowest[PITCH]
    reached_poses, mean_measurements = [], []
    for pose in poses:
        supervisor.move_to(pose, np.radians(10.0))
        joints, ball_measurements = supervisor.collect_samples(_SWING_COUNT * SWING_PERIOD)
        if len(ball_measurements := drop_stale_samples(ball_measurements)) < _MIN_MEASUREMENT_COUNT:
            return Check(name, False, "The observer lost the ball while the arm moved. Check its aim and the light.")
        reached_poses.append(joints.values.mean(axis=0))
        mean_measurements.append(ball_measurements.values.mean(axis=0))
    expected_positions, measured_positions = (
        compute_rest_positions(supervisor.geometry, np.array(reached_poses)),
        np.array(mean_measurements),
    )
    travels = [np.linalg.norm(points[-1] - points[0]) for points in (expected_positions, measured_positions)]
    if abs(travels[0] - travels[1]) > _MAX_TRAVEL_ERROR:
        problem = (
            f"The ball moved {100 * travels[0]:.0f} cm, and what the observer sees moved {100 * travels[1]:.0f} cm"
        )
        return Check(name, False, f"{problem}. Free the ball, remove lookalikes, and check rig.ball_radius.")
    errors = supervisor.geometry.from_observer(measured_positions) - expected_positions
    # Until `calibrate` has fitted the tracker's range bias, that part of the error says nothing about the pose.
    rays = expected_positions - supervisor.geometry.from_observer(np.array(CAMERA_POSITION))
    bias_limit = 0.0 if rules.model.observer_position else _MAX_RANGE_BIAS
    range_bias = np.clip((errors * rays).sum() / np.square(rays).sum(), -bias_limit, bias_limit)
    error = float(np.linalg.norm(errors - range_bias * rays, axis=1).max())
    try:
        fitted_rig = locate_observer(rules.rig, expected_positions, measured_positions)
    except SettingError:
        return Check(name, False, "The observer is far from where [rig] says. It must face the learner.")
    values = ", ".join(f"{key} = {getattr(fitted_rig, key):g}" for key in _OBSERVER_KEYS)
    remedy = " Calibrate again, since [model] places it." if rules.model.observer_position else " Put these in [rig]."
    advice = "" if error < _MAX_POSITION_ERROR else remedy
    return Check(name, not advice, f"The ball is misplaced by {1e3 * error:.0f} mm. Found: {values}.{advice}")


def _check_step_response(supervisor: RobotSupervisor, hardware: Hardware, joint: int, move_time: float) -> Check:
    """Measure the delay of one maximal step of `joint` at half its travel, and its final gap to the command."""
    scaling = supervisor.scaling
    supervisor.move_to(scaling.start_pose)
    start_angles = supervisor.collect_samples(_SETTLING_TIME)[0].values[-1]
    low, high = (bound[joint] for bound in scaling.compute_target_bounds(start_angles))
    target = scaling.start_pose.copy()
    target[joint] = low if start_angles[joint] - low > high - start_angles[joint] else high
    send_time = hardware.clock.now()
    hardware.arm.follow(np.array([move_time]), target[None])
    joints = Samples.concatenate(
        [Samples(np.array([send_time]), start_angles[None]), supervisor.collect_samples(move_time + _SETTLING_TIME)[0]]
    )
    progress = np.maximum.accumulate(
        (joints.values[:, joint] - start_angles[joint]) * np.sign(target[joint] - start_angles[joint])
    )
    delay = float(np.interp(progress[-1] / 2, progress, joints.times)) - send_time - move_time / 2
    gap = abs(joints.values[-1, joint] - target[joint])
    advice = "" if delay < _MAX_DELAY else " Check the link, the joint's heat and the cup's weight."
    if gap >= _MAX_GAP:
        limit_deg = np.degrees(ARM_GAP_LIMIT)
        advice += f" From {limit_deg:.0f}° it counts as blocked. Check the gears for wear, and the cup's weight."
    step = f"A step of {np.degrees(abs(target[joint] - start_angles[joint])):.0f}°"
    detail = f"{step} is {1e3 * delay:.0f} ms late, and ends {np.degrees(gap):.1f}° from its command.{advice}"
    return Check(f"{JOINT_NAMES[joint]} response", not advice, detail)
