"""Stands, crouches and parks the learner along slow paths that keep the cup clear.

`wakeUp`, `rest` and `goToPosture` are never used: they let the arm hang, which swings the cup into the thigh.
"""

from collections.abc import Callable

import numpy as np

from adapters.nao import naoqi
from adapters.nao.arm import NaoArm
from adapters.nao.chain import JointChain, find_limp_joint
from adapters.nao.clock import WallClock
from adapters.nao.link import Link
from domain.arrays import Floats
from domain.errors import BlockedError, RunError
from domain.game.blocking import LEG_GAP_LIMIT
from domain.game.legs import CROUCHED, STANDING, expand_squat
from domain.game.parking import ParkingPlanner

AbortCheck = Callable[[], None]  # raises to abort a move

_ARM_SPEEDS = np.radians([25.0, 25.0, 45.0, 30.0, 60.0])  # rad/s
_LEG_SPEED = np.radians(35.0)  # rad/s
_MIN_MOVE_DURATION = 0.4  # s
_MIN_ARM_TRAVEL = np.radians(1.0)
_ARM_TOLERANCE = np.radians(8.0)
_SQUAT_TOLERANCE = np.radians(25.0)  # maximum deviation from a squat; NAOqi's Stand and Crouch are within it
_PARKED_TOLERANCE = np.radians(20.0)
_MIN_DRIVE_STIFFNESS = 0.1  # below which a joint does not follow its command


class Posture:
    def __init__(self, link: Link, clock: WallClock, arm: NaoArm, parking: ParkingPlanner) -> None:
        self._link, self._arm, self._parking = link, arm, parking
        self._legs = JointChain(link, clock, naoqi.LEG_JOINTS, LEG_GAP_LIMIT)

    def are_motors_on(self) -> bool:
        return any(self._link.call("ALMotion", "getStiffnesses", naoqi.JOINTS))

    def are_legs_stiff(self) -> bool:
        return bool(self._legs.read_stiffnesses().min() > 0.9)

    def find_limp_joint(self) -> str | None:
        return find_limp_joint(self._link, [self._arm.chain, self._legs])

    def is_upright(self) -> bool:
        """Return whether the robot stands or crouches. A squat from sitting or lying would topple it."""
        angles = self._legs.read_angles()
        left, right, sideways = angles[:3], angles[3:6], angles[6:]
        return bool(np.abs([left.sum(), right.sum(), *(left - right), *sideways]).max() < _SQUAT_TOLERANCE)

    def is_ready(self) -> bool:
        return (
            self._arm.stiffness == 1
            and self.are_legs_stiff()
            and self._are_legs_near(STANDING)
            and self._is_in_play_range()
        )

    def is_crouched(self) -> bool:
        return self._are_legs_near(CROUCHED)

    def has_bent_knees(self) -> bool:
        """Return whether both knees are at their stops, so that the robot cannot collapse with its motors off."""
        return bool(self._legs.read_angles()[[1, 4]].min() > CROUCHED[1] - LEG_GAP_LIMIT)

    def has_parallel_feet(self) -> bool:
        """Return False for turned-out feet, as in NAOqi's postures Crouch and Stand."""
        return bool(np.abs(self._legs.read_angles()[6:]).max() <= LEG_GAP_LIMIT)

    def is_parked(self) -> bool:
        return bool(np.abs(self._arm.get_angles() - self._parking.parked).max() < _PARKED_TOLERANCE)

    def stiffen_joints(self) -> None:
        """Stiffen the arm, then the legs: collision protection would move stiff legs away from a limp arm."""
        self._arm.set_stiffness(1.0)
        if self.are_legs_stiff():
            self._legs.stiffness_setpoints = np.ones(len(naoqi.LEG_JOINTS))
        else:
            self._legs.ramp_stiffness(1.0)

    def disable_reflexes(self) -> None:
        """Disable the limp left arm's collision protection, which distorts the squat, and smart stiffness."""
        self._link.call_if_supported("ALMotion", "setCollisionProtectionEnabled", "LArm", False)
        # Smart stiffness would let the outstretched arm sag.
        self._link.call_if_supported("ALMotion", "setSmartStiffnessEnabled", False)

    def stand(self, check_abort: AbortCheck) -> None:
        self._move_arm(self._parking.start_pose, check_abort)
        self._bend_legs(STANDING, check_abort)

    def crouch(self, check_abort: AbortCheck) -> None:
        if not self._parking.can_squat(self._arm.get_angles()):
            self._move_arm(self._parking.start_pose, check_abort)
        self._bend_legs(CROUCHED, check_abort)

    def park_arm(self, check_abort: AbortCheck) -> None:
        self._move_arm(self._parking.parked, check_abort)

    def switch_off(self) -> None:
        self._legs.ramp_stiffness(0.0)
        self._arm.set_stiffness(0.0)
        self._link.call("ALMotion", "setStiffnesses", "Body", 0.0)
        if self.are_motors_on():
            raise RunError("The learner's motors are still on after their stiffness was set to 0.")

    def restore_reflexes(self) -> None:
        self._link.call_if_supported("ALMotion", "setSmartStiffnessEnabled", True)
        for chain in ("LArm", "RArm"):
            self._link.call_if_supported("ALMotion", "setCollisionProtectionEnabled", chain, True)

    def halt(self) -> None:
        self._arm.halt()
        self._legs.halt()

    def _move_arm(self, target_angles: Floats, check_abort: AbortCheck) -> None:
        angles = self._arm.get_angles()
        if np.abs(target_angles - angles).max() < _MIN_ARM_TRAVEL:
            return
        _check_driven(self._arm.chain)
        route = self._parking.plan_route(angles, target_angles, self._read_squat_angles())
        if route is None:
            raise BlockedError("The arm has no path that keeps the cup clear of the body. Move it forward by hand.")
        for pose in route:
            self._arm.move_blocking(
                pose, max(float((np.abs(pose - angles) / _ARM_SPEEDS).max()), _MIN_MOVE_DURATION), check_abort
            )
            angles = pose
        if (gaps := np.abs(self._arm.get_angles() - target_angles)).max() > _ARM_TOLERANCE:
            joint, gap_deg = naoqi.ARM_JOINTS[gaps.argmax()], np.degrees(gaps.max())
            raise BlockedError(f"{joint} stopped {gap_deg:.0f}° from its target. It is blocked or hot.")

    def _bend_legs(self, squat_angles: Floats, check_abort: AbortCheck) -> None:
        def check_legs() -> None:
            check_abort()
            if self._legs.is_moving and (joint := self._legs.find_blocked_joint(self._legs.read_angles())):
                raise BlockedError(f"{joint} is blocked, so the move was stopped. Check that nothing is in its way.")

        target_angles = expand_squat(squat_angles)
        travel = float(np.abs(target_angles - self._legs.read_angles()).max())
        if travel > LEG_GAP_LIMIT:
            _check_driven(self._legs)
            self._legs.move_blocking(target_angles, max(travel / _LEG_SPEED, _MIN_MOVE_DURATION), check_legs)
            if (gaps := np.abs(target_angles - self._legs.read_angles())).max() > LEG_GAP_LIMIT:
                joint, gap_deg = naoqi.LEG_JOINTS[gaps.argmax()], np.degrees(gaps.max())
                raise BlockedError(f"{joint} stopped {gap_deg:.0f}° from its target. It is blocked or hot.")

    def _read_squat_angles(self) -> Floats:
        """Return hip, knee and ankle pitch (3,) in rad, averaged over both legs.

        HipYawPitch, whose axis is inclined by 45°, adds to the hip pitch.
        """
        angles = self._legs.read_angles()
        squat: Floats = angles[:6].reshape(2, 3).mean(axis=0) + (angles[6] / np.sqrt(2), 0.0, 0.0)
        return squat

    def _are_legs_near(self, squat_angles: Floats) -> bool:
        return bool(np.abs(self._legs.read_angles() - expand_squat(squat_angles)).max() <= LEG_GAP_LIMIT)

    def _is_in_play_range(self) -> bool:
        return self._parking.is_in_play_range(self._arm.get_angles(), _ARM_TOLERANCE)


def _check_driven(chain: JointChain) -> None:
    """Raise BlockedError if a joint is limp: the others would move along an unchecked path."""
    if (stiffnesses := chain.read_stiffnesses()).min() < _MIN_DRIVE_STIFFNESS:
        raise BlockedError(f"{chain.names[stiffnesses.argmin()]} has no stiffness, so it cannot be moved.")
