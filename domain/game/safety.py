"""Safety conditions for moving the robot."""

import math
from collections.abc import Mapping

import attrs

from domain.errors import BlockedError, EpisodeCutError, InputError, OverheatedError, StoppedError
from domain.game.blocking import ARM_PLAY
from domain.game.joints import ARM, PEAK_TO_MEAN_SPEED
from domain.game.settings import GameSettings, SafetySettings

TOUCHED = "Stopped by a touch of the robot's head."
_MAX_STALL_TIME = 5.0  # s; after a longer pause, a person may be touching the apparently idle robot


@attrs.frozen
class BodyStatus:
    temperatures: Mapping[str, float]  # °C by joint name
    battery: float = 1.0  # state of charge, 0 to 1
    fallen: bool = False
    touched: bool = False  # whether the head was touched since the last status
    weakened: tuple[str, ...] = ()  # joints whose stiffness NAOqi has reduced for thermal protection
    blocked: str | None = None  # a joint that was blocked since the last status
    observer_battery: float = 1.0
    limp: str | None = None  # a joint whose stiffness fell below its setpoint, since the last status

    @property
    def hottest(self) -> tuple[str, float]:
        return max(self.temperatures.items(), key=lambda item: item[1])


def is_cool_enough(status: BodyStatus, safety: SafetySettings) -> bool:
    return status.hottest[1] <= safety.start_temperature and not status.weakened


def check_may_move(status: BodyStatus, safety: SafetySettings) -> None:
    check_undisturbed(status)
    joint, temperature = status.hottest
    if temperature >= safety.stop_temperature:
        raise OverheatedError(f"{joint} reached {temperature:.0f} °C.")
    if status.weakened:
        raise OverheatedError(f"The robot has weakened {status.weakened[0]} to protect it from heat.")
    if status.limp:
        raise EpisodeCutError(f"{status.limp} lost its stiffness. Check the robot's diagnosis on its web page.")
    if status.blocked:
        raise BlockedError(f"{status.blocked} is blocked, so the move was stopped. Check that nothing is in its way.")


def check_undisturbed(status: BodyStatus) -> None:
    if status.touched:
        raise StoppedError(TOUCHED)
    if status.fallen:
        raise EpisodeCutError("A robot has fallen. Set it on its feet, crouched, and check the cup before you go on.")


def check_step_speeds(game: GameSettings) -> None:
    """Refuse steps that a robot's motors cannot complete in `game.move_time`. Throws share the steps' speed limit."""
    for joint, rule in zip(ARM, game.arm.list_rules(), strict=True):
        max_step_deg = math.degrees(joint.no_load_speed / PEAK_TO_MEAN_SPEED * game.move_time - ARM_PLAY)
        if joint.name in game.joints and rule.step_deg > max_step_deg:
            raise InputError(
                f"game.arm.{joint.name}.step_deg = {rule.step_deg:g} needs more than {joint.no_load_speed:g} rad/s. "
                f"On a robot with game.move_time = {game.move_time:g}, it must be at most {math.floor(max_step_deg)}."
            )


def check_not_stalled(stall_time: float) -> None:
    if stall_time > _MAX_STALL_TIME:
        raise EpisodeCutError(f"The computer or the link stalled for {stall_time:.0f} s.")


def check_charge(status: BodyStatus, floor_percent: float) -> None:
    for robot, charge in (("learner", status.battery), ("observer", status.observer_battery)):
        if round(100 * charge) < floor_percent:
            raise EpisodeCutError(f"The {robot}'s battery is at {charge:.0%}, below {floor_percent:g}%. Charge it.")
