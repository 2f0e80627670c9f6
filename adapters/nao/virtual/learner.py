"""The virtual learner, whose right arm is simulated by the world."""

from collections.abc import Mapping

import numpy as np

from adapters.nao.naoqi import ARM_JOINTS
from adapters.nao.virtual.event_log import EventLog
from adapters.nao.virtual.robot import NAOQI_CROUCH_LEGS, JointPath, VirtualRobot, apply_dead_band, interpolate_angles
from domain.arrays import Floats
from domain.game.scaling import ActionScaling
from domain.ports import Clock, SimulatorControl, World

_MAX_STEP_DURATION = 0.3  # s; a shorter move is a step, to which the game's limits apply
_TOLERANCE = np.radians(0.01)  # covers float32 rounding and the decimal text of a setting
_LOOK_AHEAD = 0.02  # s
_MAX_CLAMPED_HIP_YAW = np.radians(5.0)  # of HipYawPitch's travel, beyond which it twists the legs against the clamps
# The initial legs, in rad: a balanced crouch with parallel feet, as after `naocup rest`.
_INITIAL_LEGS = dict.fromkeys(NAOQI_CROUCH_LEGS, 0.0) | {
    side + joint: angle
    for side in "LR"
    for joint, angle in (("HipPitch", -0.85), ("KneePitch", 2.11), ("AnklePitch", -1.18))
}


class VirtualLearner(VirtualRobot):
    def __init__(
        self,
        clock: Clock,
        event_log: EventLog,
        pose: Mapping[str, float],
        world: World,
        control: SimulatorControl,
        scaling: ActionScaling,
    ) -> None:
        super().__init__("learner", clock, event_log, {**pose, **_INITIAL_LEGS})
        self._world, self._control, self._scaling = world, control, scaling
        self.cup_mounted = self.feet_clamped = True
        self._is_arm_driven = self._is_touching = self._is_caught = False
        self._checked_pose = np.full(8, np.inf)
        self._encoders, self._arm_temperatures = control.read_encoders(), self._get_arm_temperatures()
        self._encoder_range = (
            self._encoders,
            self._encoders,
        )  # the lowest and highest reading since the last move was sent
        world.hardware.body.stand()  # starts the physics
        world.hardware.arm.set_stiffness(0.0)

    def synchronize(self) -> None:
        self._world.hardware.clock.wait_until(self.clock.now())
        self._encoders = self._control.read_encoders()
        self._encoder_range = (
            np.minimum(self._encoder_range[0], self._encoders),
            np.maximum(self._encoder_range[1], self._encoders),
        )

    def check_violations(self) -> None:
        """Log catches, releases and contacts of the cup, from the simulator's ground truth."""
        self._arm_temperatures = self._get_arm_temperatures()
        if (is_caught := self._world.truth.is_caught()) != self._is_caught:
            self._is_caught = is_caught
            self.event_log.log_event(
                "catch" if is_caught else "release", f"the ball is {'in' if is_caught else 'out of'} the cup"
            )
        pose = np.append(self._encoders, self.legs)
        if np.abs(pose - self._checked_pose).max() > 0.005:
            self._checked_pose, is_touching = pose, self.cup_mounted and self._control.cup_touches_body(self.legs)
            if is_touching and not self._is_touching:
                self.event_log.log_event(
                    "contact", "the cup touches the robot or the floor", pose=pose.round(3).tolist()
                )
            self._is_touching = is_touching

    def get_measured_angle(self, joint: str) -> float:
        return (
            float(self._encoders[ARM_JOINTS.index(joint)]) if joint in ARM_JOINTS else super().get_measured_angle(joint)
        )

    def command_joints(self, paths: Mapping[str, JointPath]) -> None:
        if self.feet_clamped and "LHipYawPitch" in paths and self.is_driven("LHipYawPitch"):
            travel = np.abs(paths["LHipYawPitch"][1] - self.get_measured_angle("LHipYawPitch")).max()
            if travel > _MAX_CLAMPED_HIP_YAW + self.dead_bands["LHipYawPitch"]:
                self.event_log.log_event(
                    "violation", f"LHipYawPitch was turned by {np.degrees(travel):.0f}° on clamped feet"
                )
        super().command_joints(paths)
        path_times = [times for joint, (times, _) in paths.items() if joint in ARM_JOINTS and self.is_driven(joint)]
        if path_times:
            self._drive_arm(np.unique(np.concatenate(path_times)))

    def check_step(self, paths: Mapping[str, JointPath]) -> None:
        """Log a step beyond the game's limits. It may start from any encoder reading since the previous move."""
        scaling, (min_readings, max_readings), self._encoder_range = (
            self._scaling,
            self._encoder_range,
            (self._encoders, self._encoders),
        )
        for index, joint in enumerate(ARM_JOINTS):
            if joint in paths and paths[joint][0][0] < _MAX_STEP_DURATION:
                target, step = paths[joint][1][0], scaling.largest_step[index] + _TOLERANCE
                low, high = (
                    min(scaling.lowest[index], min_readings[index]),
                    max(scaling.highest[index], max_readings[index]),
                )
                if not low - _TOLERANCE <= target <= high + _TOLERANCE:
                    self.event_log.log_event("violation", f"{joint} was sent outside its range of play")
                if not min_readings[index] - step <= target <= max_readings[index] + step:
                    self.event_log.log_event("violation", f"{joint} was sent further than one step")
                later_targets = paths[joint][1][1:]  # of a throw
                if np.any((later_targets < low - _TOLERANCE) | (later_targets > high + _TOLERANCE)):
                    self.event_log.log_event("violation", f"{joint} was thrown outside its range of play")

    def set_stiffness(self, values: Mapping[str, float]) -> None:
        super().set_stiffness(values)
        if (is_arm_driven := any(map(self.is_driven, ARM_JOINTS))) != self._is_arm_driven:
            self._is_arm_driven = is_arm_driven
            self._world.hardware.arm.set_stiffness(float(is_arm_driven))  # gear friction holds the arm at low stiffness
        if is_arm_driven and any(joint in ARM_JOINTS for joint in values):
            remaining_times = np.concatenate([self._paths[joint][0] for joint in ARM_JOINTS]) - self.clock.now()
            self._drive_arm(np.unique(remaining_times.clip(_LOOK_AHEAD)))  # continue any running move

    def _drive_arm(self, times: Floats) -> None:
        clock_times = self.clock.now() + times
        columns = [
            apply_dead_band(angle, interpolate_angles(self._paths[joint], clock_times), self.dead_bands[joint])
            if self.is_driven(joint)
            else np.full(len(clock_times), angle)
            for joint, angle in zip(ARM_JOINTS, self._encoders, strict=True)
        ]
        self._world.hardware.arm.follow(times, np.column_stack(columns))

    def _get_working_temperature(self, joint: str) -> float:
        return self._arm_temperatures.get(joint) or super()._get_working_temperature(joint)

    def _get_arm_temperatures(self) -> Mapping[str, float]:
        return self._world.hardware.body.status().temperatures
