"""Settings of the robots."""

import attrs

from application.settings.camera import CameraSettings
from domain.setting import setting


@attrs.frozen
class NaoSettings:
    """The robots and the webcam. Addresses have no default and are not discovered. Valid ranges are safety limits."""

    learner: str = setting("", "HOST[:PORT] of the robot that holds the cup (`--learner`).")
    observer: str = setting("", "HOST[:PORT] of the robot that watches the ball (`--observer`).")
    unattended: bool = setting(False, "Automatic checks in place of the operator's confirmations (`--unattended`).")
    deadline: float = setting(2.0, "Timeout of a call to a robot, s.", within=(0.5, 10))
    battery_floor_percent: float = setting(20.0, "Play stops when either battery is below this.", within=(10, 100))
    countdown: int = setting(3, "Seconds between hands being clear and the first move.", within=(2, 30))
    patience: float = setting(
        120.0, "Timeout of an operator prompt while motors are on, s. The robots then rest.", within=(5, 300)
    )
    observer_head_yaw_deg: float = setting(0.0, "Yaw of the observer's head, positive to its left.", within=(-60, 60))
    observer_head_pitch_deg: float = setting(5.0, "Pitch of the observer's head, positive downwards.", within=(-25, 20))
    gamepad: str = setting("/dev/input/js0", "The Linux joystick device for `record --teacher gamepad`.")
    demonstration_time: float = setting(20.0, "Maximum duration of a demonstration, s.", within=(2, 120))
    camera: CameraSettings = CameraSettings()
