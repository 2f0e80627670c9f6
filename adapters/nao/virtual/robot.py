"""One virtual robot's joints, temperatures and sensors, without physics."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from adapters.nao import naoqi
from adapters.nao.virtual.event_log import EventLog
from domain.arrays import Floats
from domain.game.paths import interpolate_path
from domain.ports import Clock

JointPath = tuple[Floats, Floats]  # times (K,) in s, and angles (K,) in rad

# The virtual robots take no constant from the adapter, so that they can disagree with it.
# NAOqi's posture "Crouch", in rad, as listed in qibullet. Each foot points about 9° outward.
NAOQI_CROUCH_LEGS = {
    **{f"{side}HipPitch": -0.70 for side in "LR"},
    **{f"{side}KneePitch": 2.11 for side in "LR"},
    **{f"{side}AnklePitch": -1.18 for side in "LR"},
    **{"LHipYawPitch": -0.25, "LHipRoll": -0.08, "LAnkleRoll": 0.077, "RHipRoll": 0.08, "RAnkleRoll": -0.077},
}
NAOQI_CROUCH = {
    **NAOQI_CROUCH_LEGS,
    **dict(zip(naoqi.LEFT_ARM_JOINTS, (1.40, 0.16, -0.79, -1.07, 0.15), strict=True)),
    **dict(zip(naoqi.ARM_JOINTS, (1.40, -0.16, 0.79, 1.07, -0.15), strict=True)),
}
_MIN_CROUCH_KNEE_ANGLE = 1.96  # rad
_MIN_DRIVE_STIFFNESS = 0.05  # stiffness below which a joint ignores its commands
_COMMAND_TICK = 1e-3  # s
_IDLE_TEMPERATURE, _COOLING_TIME_CONSTANT = 32.0, 1150.0  # °C, s
_STATUS_TEMPERATURES = (75.0, 80.0, 85.0)  # °C at which the heat status becomes 1, 2 and 3


class VirtualRobot:
    """A limp joint stays where it is, and its command follows its sensor. A stiff one has a dead band."""

    def __init__(self, role: str, clock: Clock, event_log: EventLog, pose: Mapping[str, float]) -> None:
        self.role, self.clock, self.event_log = role, clock, event_log
        self.life, self.battery, self.tilt = "disabled", 100, 0.0
        self.pads: dict[str, float] = {}  # duration in s of each pending touch, counted from its first read
        self._paths = {
            joint: _create_constant_path(pose.get(joint, 0.0)) for joint in (*naoqi.JOINTS, "LHand", "RHand")
        }
        self._measured_paths = dict(self._paths)
        self.stiffness = dict.fromkeys(self._paths, 0.0)
        self.disabled_joints: set[str] = set()  # whose motor board has cut the stiffness
        self.dead_bands = dict.fromkeys(self._paths, 0.0)  # rad
        self.protected_arms = {"LArm", "RArm"}  # by NAOqi's self-collision protection
        self.event_times: dict[str, float] = {}  # when each ALMemory event was last raised, in s
        self._excess_temperatures: dict[
            str, tuple[float, float]
        ] = {}  # time in s, and °C above the working temperature
        self._pad_release_times: dict[str, float] = {}

    def get_commanded_angle(self, joint: str) -> float:
        return self._get_current_angle(self._paths[joint]) if self.is_driven(joint) else self.get_measured_angle(joint)

    def get_measured_angle(self, joint: str) -> float:
        return self._get_current_angle(self._measured_paths[joint])

    def is_driven(self, joint: str) -> bool:
        return self.stiffness[joint] > _MIN_DRIVE_STIFFNESS

    def command_joints(self, paths: Mapping[str, JointPath]) -> None:
        """Start `paths` on the driven joints. Their times are in s from now."""
        now = self.clock.now()
        for joint, (times, angles) in paths.items():
            if self.is_driven(joint):
                clock_times, start_angle = now + np.append(0.0, times), self.get_measured_angle(joint)
                self._paths[joint] = (clock_times, np.append(self.get_commanded_angle(joint), angles))
                reached_angles = apply_dead_band(start_angle, angles, self.dead_bands[joint])
                self._measured_paths[joint] = (clock_times, np.append(start_angle, reached_angles))

    def stop_joints(self, joints: Iterable[str]) -> None:
        self.command_joints(
            {joint: (np.array([_COMMAND_TICK]), np.array([self.get_commanded_angle(joint)])) for joint in joints}
        )

    def set_stiffness(self, values: Mapping[str, float]) -> None:
        was_on = any(self.stiffness.values())
        for joint, value in values.items():
            was_driven = self.is_driven(joint)
            disabled = joint in self.disabled_joints or self.get_heat_status(joint) == len(_STATUS_TEMPERATURES)
            self.stiffness[joint] = 0.0 if disabled else value
            if self.is_driven(joint) != was_driven:
                self._paths[joint] = self._measured_paths[joint] = _create_constant_path(self.get_measured_angle(joint))
        if (on := any(self.stiffness.values())) != was_on:
            self.event_log.log_event("motors", self.role, on=on, crouched=self.is_crouched)

    def push_joint(self, joint: str, path: JointPath) -> None:
        """Move a limp `joint` along `path`, as a person would. Its times are absolute."""
        if not self.is_driven(joint):
            self._measured_paths[joint] = path

    def set_limp_angles(self, angles: Mapping[str, float]) -> None:
        for joint, angle in angles.items():
            self.push_joint(joint, _create_constant_path(angle))

    def start_naoqi_crouch(self, duration: float) -> None:
        self.set_stiffness(dict.fromkeys(naoqi.JOINTS, 1.0))
        self.command_joints({joint: (np.array([duration]), np.array([angle])) for joint, angle in NAOQI_CROUCH.items()})

    def trigger_fall_reflex(self, tilt: float) -> None:
        """Tilt the torso by `tilt` rad. The fall manager reacts only while the legs are stiff."""
        self.tilt = tilt
        if any(map(self.is_driven, NAOQI_CROUCH_LEGS)):
            self.event_times |= dict.fromkeys(("robotIsFalling", "robotHasFallen"), self.clock.now())
        self.set_stiffness(dict.fromkeys(self.stiffness, 0.0))

    @property
    def legs(self) -> Floats:
        """(3,) rad: hip, knee and ankle pitch. HipYawPitch, whose axis is inclined by 45°, adds to the hip's."""
        hip = self.get_measured_angle("RHipPitch") + self.get_measured_angle("LHipYawPitch") / math.sqrt(2)
        return np.array([hip, self.get_measured_angle("RKneePitch"), self.get_measured_angle("RAnklePitch")])

    @property
    def is_crouched(self) -> bool:
        return min(map(self.get_measured_angle, ("LKneePitch", "RKneePitch"))) > _MIN_CROUCH_KNEE_ANGLE

    def get_temperature(self, joint: str) -> float:
        start_time, excess = self._excess_temperatures.get(joint, (0.0, 0.0))
        return self._get_working_temperature(joint) + excess * math.exp(
            (start_time - self.clock.now()) / _COOLING_TIME_CONSTANT
        )

    def get_heat_status(self, joint: str) -> int:
        temperature = self.get_temperature(joint)
        return sum(temperature >= limit for limit in _STATUS_TEMPERATURES)

    def set_temperature(self, joint: str, celsius: float) -> None:
        self._excess_temperatures[joint] = (self.clock.now(), celsius - self._get_working_temperature(joint))
        self.set_stiffness({joint: self.stiffness[joint]})

    def poll_pad(self, pad: str) -> bool:
        """Return whether `pad` is pressed. A touch starts at its first read, so that host load cannot hide it."""
        if pad in self.pads:
            self._pad_release_times[pad] = self.clock.now() + self.pads.pop(pad)
            return True
        return bool(self.clock.now() < self._pad_release_times.get(pad, 0.0))

    def _get_working_temperature(self, joint: str) -> float:
        return _IDLE_TEMPERATURE

    def _get_current_angle(self, path: JointPath) -> float:
        now, (times, angles) = self.clock.now(), path
        return float(angles[-1] if now >= times[-1] else interpolate_angles(path, np.array([now]))[0])


def interpolate_angles(path: JointPath, sample_times: Floats) -> Floats:
    times, angles = path
    return interpolate_path(times, angles[:, None].copy(), sample_times)[:, 0]


def apply_dead_band(start_angle: float, commands: Floats, dead_band: float) -> Floats:
    """Return the angles (K,) of a joint that moves only while its command (K,) is over `dead_band` away, in rad."""
    angle, angles = start_angle, []
    for command in commands.tolist():
        angle = min(max(angle, command - dead_band), command + dead_band)
        angles.append(angle)
    return np.array(angles)


def _create_constant_path(angle: float) -> JointPath:
    return np.zeros(1), np.array([angle])
