"""The virtual ALMotion service."""

from typing import Any

import numpy as np

from adapters.nao import naoqi
from adapters.nao.virtual.learner import VirtualLearner
from adapters.nao.virtual.robot import JointPath, VirtualRobot, interpolate_angles
from adapters.nao.virtual.tasks import TaskScheduler
from domain.game.rig import CAMERA_POSITION

_CHAINS = {"Body": [*naoqi.JOINTS, "LHand", "RHand"], "Head": naoqi.HEAD_JOINTS, "RArm": [*naoqi.ARM_JOINTS, "RHand"]}
# From Aldebaran's documentation. Nothing is taken from the adapter's constants, so that an error there shows here.
_LEG_RANGES_DEG = {"HipPitch": (-88.0, 27.7), "KneePitch": (-5.3, 121.0), "AnklePitch": (-68.0, 52.9)}
_RANGES = {
    name: np.radians(degrees)
    for name, degrees in {
        **{side + joint: degrees for side in "LR" for joint, degrees in _LEG_RANGES_DEG.items()},
        "RShoulderPitch": (-119.5, 119.5),
        "RShoulderRoll": (-76.0, 18.0),
        "RElbowYaw": (-119.5, 119.5),
        "RElbowRoll": (2.0, 88.5),
        "RWristYaw": (-104.5, 104.5),
        "HeadYaw": (-119.5, 119.5),
        "HeadPitch": (-38.5, 29.5),
    }.items()
}
# No-load motor speed over gear ratio, in rad/s.
_MAX_SPEEDS = {"RShoulderPitch": 7.46, "RShoulderRoll": 6.47, "RElbowYaw": 7.46, "RElbowRoll": 6.47, "RWristYaw": 17.4}
_DEFAULT_MAX_SPEED = 6.4
_SPEED_SAMPLES_PER_POINT = 16
_LEFT_HAND_HIP_PITCH = -0.70  # rad; with more flexion the thigh meets the hand of a limp left arm
_CYCLE_TIME = 0.02  # s
_REST_DURATION = 3.0  # s
_MAX_STIFFNESS_JUMP = 0.3  # largest increase without a ramp


class Motion:
    """Methods have NAOqi's names in snake case. Numbers are rounded to float32, as in NAOqi's signatures."""

    def __init__(self, robot: VirtualRobot, tasks: TaskScheduler) -> None:
        self._robot, self._tasks = robot, tasks

    def get_angles(self, names: Any, use_sensors: bool) -> list[float]:
        get_angle = self._robot.get_measured_angle if use_sensors else self._robot.get_commanded_angle
        return _round_to_float32([get_angle(joint) for joint in self._expand_joints(names)])

    def get_stiffnesses(self, names: Any) -> list[float]:
        return _round_to_float32([self._robot.stiffness[joint] for joint in self._expand_joints(names)])

    def get_position(self, name: str, frame: int, _use_sensors: bool) -> list[float]:
        if (name, frame) != ("CameraTop", naoqi.FRAME_ROBOT):
            raise RuntimeError("The virtual NAO knows only the position of CameraTop in FRAME_ROBOT.")
        yaw, pitch = map(self._robot.get_measured_angle, naoqi.HEAD_JOINTS)
        return _round_to_float32([*CAMERA_POSITION, 0.0, pitch + np.radians(naoqi.CAMERA_TILT_DEG), yaw])

    def angle_interpolation(self, names: Any, angles: Any, times: Any, absolute: bool) -> Any:
        joints = self._expand_joints(names)
        rows = np.array(angles, np.float32).astype(float).reshape(len(joints), -1)
        joint_times = np.array(times, float)
        joint_times = np.broadcast_to(
            joint_times.reshape(len(joints), -1) if joint_times.size == rows.size else joint_times, rows.shape
        )
        origins = [0.0 if absolute else self._robot.get_commanded_angle(joint) for joint in joints]
        paths = self._validate_paths({joint: (joint_times[i], origins[i] + rows[i]) for i, joint in enumerate(joints)})
        for joint, path in paths.items():
            if self._compute_peak_speed(joint, path) > _MAX_SPEEDS.get(joint, _DEFAULT_MAX_SPEED):
                self._robot.event_log.log_event("violation", f"{joint} was sent faster than it can turn")
                raise RuntimeError("ALMotion::angleInterpolation: max velocity not respected")
        self._avoid_limp_left_arm(paths)
        if isinstance(self._robot, VirtualLearner):
            self._robot.check_step(paths)
        self._robot.event_log.log_event(
            "command", self._robot.role, joints=len(joints), seconds=round(joint_times.max(), 3)
        )
        return self._tasks.add_task(joints, float(joint_times.max()), lambda: self._robot.command_joints(paths))

    def set_angles(self, names: Any, angles: Any, speed_fraction: float) -> None:
        joints, paths = self._expand_joints(names), {}
        for joint, angle in zip(joints, np.broadcast_to(np.float32(angles), len(joints)).tolist(), strict=True):
            speed = speed_fraction * _MAX_SPEEDS.get(joint, _DEFAULT_MAX_SPEED)
            paths[joint] = (
                np.array([_CYCLE_TIME + abs(angle - self._robot.get_commanded_angle(joint)) / speed]),
                np.array([angle]),
            )
        self._robot.command_joints(self._validate_paths(paths))

    def kill_tasks_using_resources(self, names: Any) -> None:
        self._robot.stop_joints(self._tasks.kill_tasks(self._expand_joints(names)))

    def set_stiffnesses(self, names: Any, values: Any) -> None:
        target_stiffnesses = self._parse_stiffnesses(names, values)
        if any(
            value > self._robot.stiffness[joint] + _MAX_STIFFNESS_JUMP for joint, value in target_stiffnesses.items()
        ):
            self._robot.event_log.log_event("violation", f"the {self._robot.role} was stiffened without a ramp")
        self._robot.set_stiffness(target_stiffnesses)

    def stiffness_interpolation(self, names: Any, values: Any, times: Any) -> Any:
        target_stiffnesses = self._parse_stiffnesses(names, values)
        increases = {
            joint: value for joint, value in target_stiffnesses.items() if value > self._robot.stiffness[joint]
        }
        set_stiffness = self._robot.set_stiffness
        return self._tasks.add_task(
            (), float(np.max(times)), lambda: set_stiffness(increases), lambda: set_stiffness(target_stiffnesses)
        )

    def rest(self) -> Any:
        robot = self._robot
        return self._tasks.add_task(
            naoqi.JOINTS,
            _REST_DURATION,
            lambda: robot.start_naoqi_crouch(0.8 * _REST_DURATION),
            lambda: robot.set_stiffness(dict.fromkeys(robot.stiffness, 0.0)),
        )

    def set_breath_enabled(self, chain: str, enabled: bool) -> None:
        self._set_reflex(f"breathing of {chain}", enabled)

    def set_idle_posture_enabled(self, chain: str, enabled: bool) -> None:
        self._set_reflex(f"idle posture of {chain}", enabled)

    def set_smart_stiffness_enabled(self, enabled: bool) -> None:
        self._set_reflex("smart stiffness", enabled)

    def set_collision_protection_enabled(self, chain: str, enabled: bool) -> bool:
        self._set_reflex(f"collision protection of {chain}", enabled)
        arms, protected_arms = {"LArm", "RArm"} if chain == "Arms" else {chain}, self._robot.protected_arms
        self._robot.protected_arms = protected_arms | arms if enabled else protected_arms - arms
        return True

    def _avoid_limp_left_arm(self, paths: dict[str, JointPath]) -> None:
        """Simulate self-collision protection, which alters the commands of stiff joints near a limp arm."""
        robot = self._robot
        if "LHipPitch" not in paths or "LArm" not in robot.protected_arms or robot.is_driven("LShoulderPitch"):
            return
        times, angles = paths["LHipPitch"]
        if angles.min() < _LEFT_HAND_HIP_PITCH:
            paths["LHipPitch"] = (times, angles.clip(_LEFT_HAND_HIP_PITCH))
            robot.event_log.log_event("violation", "collision protection kept LHipPitch away from the limp left arm")

    def _compute_peak_speed(self, joint: str, path: JointPath) -> float:
        """Return the peak speed in rad/s from the current command, or inf if the times of `path` do not increase."""
        times, angles = np.append(0.0, path[0]), np.append(self._robot.get_commanded_angle(joint), path[1])
        if not np.all(np.diff(times) > 0):
            return np.inf
        indices = np.arange(len(times))
        sample_times = np.interp(
            np.linspace(0, indices[-1], _SPEED_SAMPLES_PER_POINT * indices[-1] + 1), indices, times
        )
        return float((np.abs(np.diff(interpolate_angles((times, angles), sample_times))) / np.diff(sample_times)).max())

    def _set_reflex(self, reflex: str, enabled: bool) -> None:
        self._robot.event_log.log_event("reflex", reflex, robot=self._robot.role, on=enabled)

    def _expand_joints(self, names: Any) -> list[str]:
        name_list = [names] if isinstance(names, str) else names
        joints = [joint for name in name_list for joint in _CHAINS.get(name, [name])]
        if unknown_joints := set(joints) - set(self._robot.stiffness):
            raise RuntimeError(f"ALMotion: unknown joint {unknown_joints.pop()}")
        return joints

    def _parse_stiffnesses(self, names: Any, values: Any) -> dict[str, float]:
        joints = self._expand_joints(names)
        target_stiffnesses = dict(
            zip(joints, np.broadcast_to(np.float32(values), len(joints)).clip(0, 1).tolist(), strict=True)
        )
        if target_stiffnesses.get("RHand") and self._robot.role == "learner":
            self._robot.event_log.log_event("violation", "RHand was stiffened, although it is taped shut")
        return target_stiffnesses

    def _validate_paths(self, paths: dict[str, JointPath]) -> dict[str, JointPath]:
        event_log = self._robot.event_log
        for joint, (times, angles) in paths.items():
            low, high = _RANGES.get(joint, (-np.pi, np.pi))
            if joint == "RHand":
                event_log.log_event("violation", "RHand was driven, although it is taped shut")
            # An encoder can read a step beyond the range, and holding still sends that reading back.
            if not np.all((angles > low - 0.002) & (angles < high + 0.002)):
                event_log.log_event(
                    "violation", f"{joint} was sent outside its range, to {np.degrees(angles).tolist()}°"
                )
            paths[joint] = (times, np.nan_to_num(angles).clip(low, high))
        return paths


def _round_to_float32(values: list[float]) -> list[float]:
    rounded: list[float] = np.array(values, np.float32).tolist()
    return rounded
