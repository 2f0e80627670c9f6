"""Settings of the simulated world."""

import attrs

from domain.game.rig import JointValues, Model, Rig
from domain.setting import Range, Vector, require_ascending, reuse_setting, setting


@attrs.frozen
class SimSettings(Rig):
    """Ground-truth parameters of the simulated world. Only the simulator reads them.

    The section also accepts every key of `[rig]`, which defaults to its value in `[rig]`.
    """

    drag: float = reuse_setting(Model, "drag")
    rocking: float = setting(
        1.0, "String attachment, in ball radii from the centre. Above 0, the ball rocks.", within=(0, 1)
    )
    restitution: float = setting(0.3, "Coefficient of restitution of the ball.", within=(0, 0.95))
    friction: float = setting(0.5, "Coefficient of friction between the ball and the cup or hand.", within=(0, 2))
    start_swing: float = setting(0.03, "Maximum initial swing amplitude on each horizontal axis, m.", within=(0, 0.05))
    servo_lag: float = reuse_setting(Model, "servo_lag")
    joint_play_deg: JointValues = reuse_setting(Model, "joint_play_deg")
    play_friction: float = reuse_setting(Model, "play_friction")
    joint_offset_deg: JointValues = reuse_setting(Model, "joint_offset_deg")
    motor_torque: float = reuse_setting(Model, "motor_torque")
    motor_speed: float = reuse_setting(Model, "motor_speed")
    sway_frequency: float = reuse_setting(Model, "sway_frequency")
    sway_damping: float = reuse_setting(Model, "sway_damping")
    sway_inertia: float = reuse_setting(Model, "sway_inertia")
    encoder_step_deg: float = setting(0.088, "Encoder resolution, degrees.", within=(1e-3, 2))
    command_delay: Range = setting((0.0, 0.02), "Range of the uniformly distributed command delay, s.", within=(0, 0.5))
    command_cycle: float = setting(
        0.02, "Period of the motion cycle on which a delayed command starts, s. 0 starts it at once.", within=(0, 0.1)
    )
    read_time: Range = reuse_setting(Model, "read_time")
    sensor_rate: float = reuse_setting(Model, "sensor_rate")
    tracker_latency: Range = setting(
        (0.03, 0.07), "Range of the uniformly distributed tracker latency, s.", within=(0, 0.5)
    )
    tracker_noise: Vector = reuse_setting(Model, "tracker_noise", within=(0, 0.2))  # may be 0, unlike the filter's
    tracker_dropout: float = reuse_setting(Model, "tracker_dropout")
    camera_rate: float = reuse_setting(Model, "camera_rate")
    camera_width: int = setting(
        320,
        "Image width, pixels. Range follows from the ball's size in whole pixels. 0 disables that.",
        within=(0, 4096),
    )
    range_bias: float = reuse_setting(Model, "range_bias", default=0.03)
    blur_loss: float = reuse_setting(Model, "blur_loss")
    room_temperature: float = setting(25.0, "Ambient and initial joint temperature, °C.", within=(0, 40))

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        require_ascending(self, "command_delay", "read_time", "tracker_latency")
