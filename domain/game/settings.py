"""Settings of the game's rules."""

import math

import attrs

from domain.game.joints import ARM, JOINT_NAMES, PEAK_TO_MEAN_SPEED
from domain.setting import Range, Vector, require_ascending, require_setting, setting

# An attempt is a swing, and then the time to calm the ball after a miss. `swing_step` encodes the swing's steps.
SWING_STEPS, ATTEMPT_STEPS = 10, 20

# The size of each observation part. None means one value per joint in `game.joints`.
OBSERVATION_PARTS = {
    "joint_angles": None,
    "joint_change": None,
    "effector_position": 3,
    "cup_pose": 6,
    "ball_position": 3,
    "ball_velocity": 3,
    "ball_in_cup_frame": 3,
    "sightings": 9,
    "sighting_changes": 9,
    "step_delay": 1,
    "swing_step": SWING_STEPS,
}


@attrs.frozen
class JointRule:
    range_deg: Range = setting((0.0, 0.0), "Minimum and maximum angle during an episode, degrees.")
    step_deg: float = setting(20.0, "Maximum change per step, degrees.", within=(0.1, 45))
    start_deg: float = setting(0.0, "Initial angle, degrees. A joint not in `joints` holds it.")

    def __attrs_post_init__(self) -> None:
        require_ascending(self, "range_deg")
        low, high = self.range_deg
        require_setting(low <= self.start_deg <= high, "start_deg", f"must lie in range_deg, {low:g} to {high:g}")


@attrs.frozen
class ArmRules:
    """Limits and start angle of each joint of the right arm."""

    RShoulderPitch: JointRule = JointRule((-1.0, 22.0), 20.0, 10.0)
    RShoulderRoll: JointRule = JointRule((-31.0, 18.0), 20.0, 0.0)
    RElbowYaw: JointRule = JointRule((-30.0, 30.0), 20.0, 0.0)
    RElbowRoll: JointRule = JointRule((2.0, 40.0), 20.0, 10.0)
    RWristYaw: JointRule = JointRule((-36.0, 95.0), 30.0, 0.0)

    def __attrs_post_init__(self) -> None:
        for joint, rule in zip(ARM, self.list_rules(), strict=True):
            low, high = joint.range_deg
            inside = low <= rule.range_deg[0] and rule.range_deg[1] <= high
            require_setting(inside, f"{joint.name}.range_deg", f"must be within the joint limits, {low:g} to {high:g}")

    def list_rules(self) -> list[JointRule]:
        return [getattr(self, name) for name in JOINT_NAMES]


@attrs.frozen
class RewardSettings:
    """The win condition and the step rewards."""

    target: str = setting("cup", "Target region for the ball: the cup's interior, or a box.", choices=("cup", "box"))
    box_low: Vector = setting((0.04, 0.01, 0.0), "Lower corner of the box, relative to the effector, m.")
    box_high: Vector = setting((0.10, 0.09, 0.10), "Upper corner of the box, relative to the effector, m.")
    box_floor_wrist_down: float = setting(-0.03, "Lower z bound of the box while RWristYaw is at or below 0, m.")
    steps_to_win: int = setting(1, "Consecutive on-target steps required to claim a win.", within=(1, 100))
    win: float = setting(1.0, "Reward for a confirmed win, which terminates the episode.")
    on_target: float = setting(0.0, "Reward for any other on-target step. A positive value can be exploited.")
    miss_cost: float = setting(
        0.02,
        "Maximum penalty for a step without a win. It decreases with the miss distance.",
        within=(0, 1e3),
    )
    miss_scale: float = setting(0.1, "Miss distance at which the penalty is 63 % of `miss_cost`, m.", within=(0.001, 1))
    calming_cost: float = setting(
        0.3,
        "Penalty for a swinging ball in steps 11 to 20 of every 20, which teaches the policy to calm it after a miss.",
        within=(0, 1e3),
    )
    last_step_terminal: bool = setting(False, "Whether the last step terminates the episode instead of truncating it.")
    last_step_on_target: float = setting(50.0, "Reward for a terminal last step on target.")
    last_step_off_target: float = setting(-50.0, "Reward for a terminal last step off target.")


@attrs.frozen
class SafetySettings:
    """Joint temperature limits. Their bounds exclude unsafe values."""

    start_temperature: float = setting(
        66.0, "Maximum joint temperature at the start of an episode, °C.", within=(45, 70)
    )
    stop_temperature: float = setting(75.0, "Joint temperature at which an episode is aborted, °C.", within=(50, 75))

    def __attrs_post_init__(self) -> None:
        require_setting(
            self.start_temperature < self.stop_temperature, "start_temperature", "must be below stop_temperature"
        )


@attrs.frozen
class GameSettings:
    """Actions, observations and step timing."""

    joints: tuple[str, ...] = setting(
        ("RShoulderRoll", "RShoulderPitch", "RWristYaw"), "The controlled joints, in action order.", choices=JOINT_NAMES
    )
    observation: tuple[str, ...] = setting(
        ("joint_angles", "cup_pose", "ball_position", "ball_velocity", "ball_in_cup_frame", "swing_step"),
        "The parts of an observation, in order.",
        choices=OBSERVATION_PARTS,
    )
    move_time: float = setting(0.15, "Duration of a step's move, s.", within=(0.1, 2))
    steady_clock: bool = setting(True, "Start a step every `period` instead of directly after the sensor read.")
    period: float = setting(0.25, "Time between steps if `steady_clock` is true, s.", within=(0.1, 3))
    filter_tick: float = setting(0.0125, "Maximum integration step of the ball filter, s.", within=(0.002, 0.02))
    max_steps: int = setting(100, "Maximum episode length, in steps.", within=(1, 10_000))
    arm: ArmRules = ArmRules()

    def __attrs_post_init__(self) -> None:
        for key in ("joints", "observation"):
            names = getattr(self, key)
            require_setting(0 < len(names) == len(set(names)), key, "must be a non-empty list without duplicates")
        require_setting(self.period >= self.move_time, "period", f"must be at least move_time ({self.move_time})")
        for joint, rule in zip(ARM, self.arm.list_rules(), strict=True):
            max_step_deg = math.degrees(joint.max_speed) * self.move_time / PEAK_TO_MEAN_SPEED
            problem = f"must be at most {max_step_deg:.1f}, the motor's maximum travel in move_time"
            require_setting(rule.step_deg <= max_step_deg, f"arm.{joint.name}.step_deg", problem)

    @property
    def step_time(self) -> float:
        """The nominal step duration in s, to which demonstrations are resampled."""
        return self.period if self.steady_clock else self.move_time

    @property
    def observation_size(self) -> int:
        return sum(OBSERVATION_PARTS[part] or len(self.joints) for part in self.observation)
