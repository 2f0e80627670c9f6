"""NAOqi's red ball detection event, shared by the adapter and the virtual NAO."""

from typing import Any

import attrs

DETECTION_KEY = "redBallDetected"
TOP_CAMERA, BOTTOM_CAMERA = 0, 1


@attrs.frozen
class Detection:
    stamp: float  # s on the robot's clock, at which the image was taken
    camera_id: int


def parse_detection(value: Any) -> Detection | None:
    """Parse the value of `DETECTION_KEY`. It may be empty before the first detection, which gives None."""
    match value:
        case [[int(seconds), int(microseconds)], _ball_info, _torso_pose, _robot_pose, int(camera_id), *_]:
            return Detection(seconds + microseconds / 1e6, camera_id)
    return None
