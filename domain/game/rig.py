"""Settings that describe a rig: its measured geometry (`Rig`), and its fitted geometry and dynamics (`Model`)."""

import math
from typing import Any

import attrs

from domain.setting import Range, SettingError, Vector, require_ascending, require_setting, reuse_setting, setting

JointValues = tuple[float, float, float, float, float]  # in the order of `JOINT_NAMES`

# The `Rig` keys that correspond to the components of each `Model` vector.
OBSERVER_KEYS = {
    "observer_position": ("observer_distance", "observer_offset", "observer_height"),
    "observer_turn_deg": ("observer_yaw_deg", "observer_pitch_deg", "observer_roll_deg"),
}
CAMERA_POSITION = (0.06, 0.0, 0.414)  # m in the observer's frame: the top camera of a crouched NAO
_GEOMETRY_SIZES = {"cup_base": 3, "cup_axis": 3, "knot_angle_deg": 1, "observer_position": 3, "observer_turn_deg": 3}


@attrs.frozen
class Rig:
    """The rig's geometry and masses, as measured by the operator. Lengths are in m."""

    cup_base: Vector = setting(
        (0.070, -0.010, 0.012), "Centre of the cup's base, in the effector's frame.", within=(-0.2, 0.2)
    )
    cup_axis: Vector = setting(
        (0.0, 1.0, 0.0), "Direction from the cup's base to its opening, in the effector's frame.", within=(-1, 1)
    )
    cup_height: float = setting(0.11, "Distance from the cup's base to its rim.", within=(0.04, 0.3))
    cup_base_radius: float = setting(0.04, "Inner radius at the base.", within=(0.01, 0.15))
    cup_rim_radius: float = setting(0.05, "Inner radius at the rim.", within=(0.015, 0.15))
    cup_mass: float = setting(0.05, "Mass of the cup, kg.", within=(0.001, 0.2))
    velcro: bool = setting(True, "Whether velcro holds a caught ball.")
    knot_angle_deg: float = setting(
        0.0, "Angle of the knot on the rim about `cup_axis`; 0 is the underside.", within=(-180, 180)
    )
    string_length: float = setting(0.16, "Distance from the knot to the ball's surface.", within=(0.05, 0.5))
    ball_radius: float = setting(0.03, "Radius of the ball.", within=(0.01, 0.08))
    ball_mass: float = setting(0.01, "Mass of the ball, kg.", within=(0.001, 0.1))
    torso_height: float = setting(0.331, "Height of the learner's torso origin above its soles.", within=(0.2, 0.4))
    observer_distance: float = setting(1.0, "Observer position along the learner's x axis (forward).", within=(0.4, 3))
    observer_offset: float = setting(0.0, "Observer position along the learner's y axis (left).", within=(-2, 2))
    observer_height: float = setting(0.0, "Height of the observer's soles above the learner's.", within=(-1, 1))
    observer_yaw_deg: float = setting(
        0.0, "Observer yaw, positive to its left; at 0 it faces opposite to the learner.", within=(-90, 90)
    )
    observer_pitch_deg: float = setting(0.0, "Observer pitch, positive forward.", within=(-45, 45))
    observer_roll_deg: float = setting(0.0, "Observer roll, positive to its right.", within=(-45, 45))

    def __attrs_post_init__(self) -> None:
        require_setting(math.hypot(*self.cup_axis) > 0.1, "cup_axis", "must be a direction, such as [0, 1, 0]")
        require_setting(
            self.ball_radius < self.cup_rim_radius,
            "ball_radius",
            f"must be less than cup_rim_radius ({self.cup_rim_radius}), or the ball cannot enter the cup",
        )

    @property
    def tether_length(self) -> float:
        """Distance from the knot to the ball's centre, in m."""
        return self.string_length + self.ball_radius


@attrs.frozen
class Uncertainty:
    """Standard deviation of each fitted value, in that value's unit. 0 if the value was not fitted."""

    string_length: float = setting(0.0, "String length, m.", within=(0, 1))
    knot: Vector = setting((0.0, 0.0, 0.0), "Knot position in the effector frame, m.", within=(0, 1))
    cup_base: Vector = setting((0.0, 0.0, 0.0), "Cup base position in the effector frame, m.", within=(0, 1))
    cup_turn_deg: Vector = setting((0.0, 0.0, 0.0), "Cup rotation about the effector's axes, degrees.", within=(0, 90))
    observer_position: Vector = setting((0.0, 0.0, 0.0), "Observer position, m.", within=(0, 1))
    observer_turn_deg: Vector = setting((0.0, 0.0, 0.0), "Observer yaw, pitch and roll, degrees.", within=(0, 90))
    sighting_offset: Vector = setting(
        (0.0, 0.0, 0.0),
        "Measured rest position of the ball, in which observer position and rotation errors cancel, m.",
        within=(0, 1),
    )
    drag: float = setting(0.0, "Drag coefficient.", within=(0, 2))
    servo_lag: float = setting(0.0, "Servo time constant, s.", within=(0, 1))
    command_delay: float = setting(0.0, "Mean command delay, s.", within=(0, 1))
    command_jitter: float = setting(0.0, "Command jitter, s.", within=(0, 1))
    tracker_latency: float = setting(0.0, "Mean tracker latency, s.", within=(0, 1))
    tracker_jitter: float = setting(0.0, "Tracker jitter, s.", within=(0, 1))
    tracker_noise: Vector = setting((0.0, 0.0, 0.0), "Tracker noise, m.", within=(0, 1))
    joint_play_deg: JointValues = setting((0.0, 0.0, 0.0, 0.0, 0.0), "Joint play, degrees.", within=(0, 5))
    motor_torque: float = setting(0.0, "Stall torque factor.", within=(0, 1))
    motor_speed: float = setting(0.0, "No-load speed factor.", within=(0, 1))
    sway_frequency: float = setting(0.0, "Sway frequency, Hz.", within=(0, 10))
    range_bias: float = setting(0.0, "Relative range error.", within=(0, 1))
    rocking: float = setting(0.0, "String attachment, ball radii.", within=(0, 1))
    play_friction: float = setting(0.0, "Friction torque within the joint play, N m.", within=(0, 1))
    joint_offset_deg: JointValues = setting(
        (0.0, 0.0, 0.0, 0.0, 0.0),
        "Joint offset, degrees. For the shoulder pitch, which rests at one end of its play, of offset plus play.",
        within=(0, 10),
    )
    sway_damping: float = setting(0.0, "Sway damping ratio.", within=(0, 1))
    sway_inertia: float = setting(0.0, "Sway inertia, kg m².", within=(0, 10))
    camera_rate: float = setting(0.0, "Frame rate, Hz.", within=(0, 100))
    blur_loss: float = setting(0.0, "Fraction of frames lost to blur.", within=(0, 1))
    tracker_dropout: float = setting(0.0, "Fraction of stale or lost measurements.", within=(0, 1))


@attrs.frozen
class Model:
    """The parameters that `calibrate` fits. Geometry that is not 0 or empty overrides that of `[rig]`."""

    string_length: float = setting(0.0, "Distance from the knot to the ball's surface, m.", within=(0, 0.5))
    cup_base: tuple[float, ...] = reuse_setting(Rig, "cup_base", default=())
    cup_axis: tuple[float, ...] = reuse_setting(Rig, "cup_axis", default=())
    knot_angle_deg: tuple[float, ...] = reuse_setting(
        Rig, "knot_angle_deg", default=(), doc="`rig.knot_angle_deg`, as a list of one value."
    )
    observer_position: tuple[float, ...] = setting((), "The observer's distance, offset and height, m.")
    observer_turn_deg: tuple[float, ...] = setting((), "The observer's yaw, pitch and roll, degrees.")
    drag: float = setting(0.05, "Drag coefficient: deceleration = drag × (1 + speed) × velocity.", within=(0, 2))
    rocking_chance: float = setting(1.0, "Probability that the ball rocks on its string.", within=(0, 1))
    servo_lag: float = setting(0.0, "Time constant of the servos' first-order lag, s.", within=(0, 0.2))
    command_delay: float = setting(0.02, "Mean delay from sending a command to its start, s.", within=(0, 0.5))
    command_jitter: float = setting(0.008, "Standard deviation of the command delay, s.", within=(0, 0.2))
    read_time: Range = setting((0.03, 0.08), "Minimum and maximum duration of a sensor read, s.", within=(0.005, 1))
    sensor_rate: float = setting(30.0, "Sensor sample rate, including stale and lost samples, Hz.", within=(10, 100))
    tracker_dropout: float = setting(0.05, "Fraction of ball measurements that are stale or lost.", within=(0, 1))
    tracker_latency: float = setting(0.05, "Mean latency of a ball measurement, s.", within=(0, 0.5))
    tracker_jitter: float = setting(0.012, "Standard deviation of the tracker latency, s.", within=(0, 0.2))
    tracker_noise: Vector = setting(
        (0.02, 0.004, 0.004),
        "Standard deviation of a ball measurement along the observer's x, y, z, m.",
        within=(1e-4, 0.2),
    )
    joint_play_deg: JointValues = setting(
        (1.0, 1.0, 1.0, 1.0, 1.0),
        "Free travel to each side between motor and link, from shoulder pitch to wrist, degrees.",
        within=(0, 5),
    )
    motor_torque: float = setting(
        1.0, "Stall torque over the datasheet's. With 0, torque does not fall with speed.", within=(0, 2)
    )
    motor_speed: float = setting(1.0, "No-load speed over the datasheet's.", within=(0.3, 2))
    sway_frequency: float = setting(3.0, "Natural frequency of the torso on the legs, Hz. 0 is rigid.", within=(0, 12))
    camera_rate: float = setting(15.0, "Frame rate of the tracker, Hz. 0 uses `sensor_rate`.", within=(0, 100))
    range_bias: float = setting(0.0, "Relative error of the range from the camera to the ball.", within=(-0.2, 0.2))
    blur_loss: float = setting(0.3, "Fraction of frames that lose a ball at 2.5 m/s.", within=(0, 1))
    rocking: float = setting(1.0, "String attachment of a rocking ball, in ball radii from the centre.", within=(0, 1))
    play_friction: float = setting(0.01, "Friction torque within the joint play, N m.", within=(0, 0.2))
    joint_offset_deg: JointValues = setting(
        (0.0, 0.0, 0.0, 0.0, 0.0),
        "Steady-state error of each servo, such as sag, in addition to the play, degrees.",
        within=(-10, 10),
    )
    sway_damping: float = setting(0.05, "Damping ratio of the torso's sway.", within=(0.01, 1))
    sway_inertia: float = setting(0.55, "Moment of inertia of the robot about its ankles, kg m².", within=(0.1, 10))
    uncertainty: Uncertainty = Uncertainty()

    def __attrs_post_init__(self) -> None:
        require_ascending(self, "read_time")
        for key, count in _GEOMETRY_SIZES.items():
            require_setting(len(getattr(self, key)) in (0, count), key, f"must be empty or a list of {count}")
        try:
            self.apply_to_rig(Rig())
        except SettingError as error:
            key = next((key for key, names in OBSERVER_KEYS.items() if error.key in names), error.key)
            raise SettingError(key, error.problem) from error

    @property
    def effective_rocking(self) -> float:
        """`rocking`, or 0 if the ball more probably does not rock."""
        return self.rocking if self.rocking_chance >= 1 - self.rocking_chance else 0.0

    def apply_to_rig(self, rig: Rig) -> Rig:
        """Return `rig` with its measured values replaced by the fitted ones, where present."""
        changes: dict[str, Any] = {
            key: value for key in ("string_length", "cup_base", "cup_axis") if (value := getattr(self, key))
        }
        for key, names in {**OBSERVER_KEYS, "knot_angle_deg": ("knot_angle_deg",)}.items():
            changes.update(zip(names, getattr(self, key), strict=False))
        return attrs.evolve(rig, **changes)
