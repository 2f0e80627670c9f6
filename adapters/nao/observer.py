"""The observer: the robot that tracks the ball, crouched, with a fixed head."""

import numpy as np

from adapters.nao import autonomy, naoqi
from adapters.nao.chain import JointChain
from adapters.nao.clock import WallClock
from adapters.nao.link import Link
from application.settings.nao import NaoSettings
from domain.arrays import Floats
from domain.errors import RunError

_REST_DURATION = 15.0  # s
_AIM_DURATION = 1.0  # s
_HEAD_STIFFNESS = 0.6
_AIM_TOLERANCE = np.radians(1.5)


def rest_observer(link: Link) -> None:
    """Rest the observer with ALMotion.rest, which is safe without a cup."""
    if autonomy.is_life_enabled(link):
        autonomy.disable_life(link)
    autonomy.disable_idle_motion(link)
    link.call_if_supported("ALTracker", "stopTracker")
    link.call_if_supported("ALTracker", "unregisterAllTargets")
    link.call("ALMotion", "setStiffnesses", naoqi.HEAD_JOINTS, 0.0)
    if any(link.call("ALMotion", "getStiffnesses", naoqi.JOINTS)):
        link.wait_for_result(link.send_call("ALMotion", "rest"), _REST_DURATION)
        if any(link.call("ALMotion", "getStiffnesses", naoqi.JOINTS)):
            raise RunError(f"The {link.address} still has stiff joints after ALMotion.rest.")


def aim_head(link: Link, clock: WallClock, settings: NaoSettings) -> None:
    """Turn the head to the configured angles, and leave it limp: ALTracker would turn a stiff head."""
    head = JointChain(link, clock, naoqi.HEAD_JOINTS)
    target_angles = np.radians([settings.observer_head_yaw_deg, settings.observer_head_pitch_deg])
    if np.abs(head.read_angles() - target_angles).max() > _AIM_TOLERANCE:
        head.ramp_stiffness(_HEAD_STIFFNESS)
        head.move_blocking(target_angles, _AIM_DURATION, link.check_connection)
        link.call("ALMotion", "setStiffnesses", naoqi.HEAD_JOINTS, 0.0)


class LeaderArm:
    """Implements `Steering` with the joint angles of the observer's limp right arm."""

    def __init__(self, link: Link, clock: WallClock) -> None:
        self._arm = JointChain(link, clock, naoqi.ARM_JOINTS)
        self.reset_center()

    def read_offsets(self) -> Floats:
        return self._arm.read_angles() - self._center_angles

    def reset_center(self) -> None:
        self._center_angles = self._arm.read_angles()
