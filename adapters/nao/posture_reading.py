"""Reads a robot's posture without commanding it."""

from contextlib import closing

from adapters.nao import naoqi
from adapters.nao.address import Address
from adapters.nao.health_monitor import FALLEN_TILT
from adapters.nao.link import Link
from application.robot_operation.posture import RobotPosture
from domain.errors import NaocupError
from domain.game.blocking import LEG_GAP_LIMIT
from domain.game.legs import CROUCHED

_CALL_TIMEOUT = 2.0  # s


def read_posture(link: Link) -> RobotPosture:
    knee_angles = link.call("ALMotion", "getAngles", ["LKneePitch", "RKneePitch"], True)
    return RobotPosture(
        link.address.role,
        are_motors_on=any(link.call("ALMotion", "getStiffnesses", naoqi.JOINTS)),
        is_crouched=bool(min(knee_angles) > CROUCHED[1] - LEG_GAP_LIMIT),
        has_fallen=any(abs(link.call("ALMemory", "getData", key)) > FALLEN_TILT for key in naoqi.TILT_KEYS),
    )


def connect_and_read_posture(role: str, address: str) -> RobotPosture:
    """Report any failure as an unreachable robot."""
    try:
        with closing(Link(Address.parse(role, address), _CALL_TIMEOUT)) as link:
            return read_posture(link)
    except NaocupError:
        return RobotPosture(role, is_reachable=False)
