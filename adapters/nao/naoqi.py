"""NAOqi's identifiers and constants, shared by the adapter and the virtual NAO."""

from domain.game.joints import JOINT_NAMES
from domain.game.legs import PITCH_JOINTS, SIDEWAYS_JOINTS

PORT = 9559
FRAME_ROBOT = 2
VIRTUAL_SERVICE = "VirtualNao"  # absent on a real robot

ARM_JOINTS = list(JOINT_NAMES)  # excludes RHand, which is taped shut
HEAD_JOINTS = ["HeadYaw", "HeadPitch"]
LEG_JOINTS = [*PITCH_JOINTS, *SIDEWAYS_JOINTS]
LEFT_ARM_JOINTS = [f"L{name[1:]}" for name in JOINT_NAMES]
JOINTS = [*HEAD_JOINTS, *LEFT_ARM_JOINTS, *LEG_JOINTS, *ARM_JOINTS]

HALF_VIEW_DEG = (56.3 / 2, 43.7 / 2)  # horizontal and vertical, of the V6's top camera; the V5's is wider
CAMERA_TILT_DEG = 1.2

_DEVICE = "Device/SubDeviceList/"
PAD_KEYS = {pad: f"{_DEVICE}Head/Touch/{pad.title()}/Sensor/Value" for pad in ("front", "middle", "rear")}
TILT_KEYS = [f"{_DEVICE}InertialSensor/Angle{axis}/Sensor/Value" for axis in "XY"]
FALL_EVENTS = ("robotIsFalling", "robotHasFallen")


def get_temperature_key(joint: str) -> str:
    return f"{_DEVICE}{joint}/Temperature/Sensor/Value"


def get_heat_status_key(joint: str) -> str:
    return f"{_DEVICE}{joint}/Temperature/Sensor/Status"
