"""The `doctor` use case: check whether the robots, or a simulated rig, are ready for play."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

import attrs

from application.camera.inspection import check_camera
from application.camera.ports import CameraFeed
from application.robot_operation.checks import (
    Check,
    RobotFacts,
    check_aim,
    check_at_rest,
    check_condition,
    check_robot,
    check_tracker,
    recommend_period,
)
from application.robot_operation.motion_checks import run_motion_checks
from application.settings.nao import NaoSettings
from application.stop import Stop
from domain.arrays import Floats
from domain.calibration.playability import adapt_game_to_rig
from domain.errors import InputError
from domain.game.rig import Rig
from domain.game.rules import Rules
from domain.game.safety import BodyStatus
from domain.game.settings import GameSettings
from domain.ports import Hardware


class DiagnosticSensors(Protocol):
    def get_cached_status(self) -> BodyStatus:
        """Return the latest status. Unlike `Body.status`, do not raise for a low battery."""

    def read_camera_pose(self) -> Floats:
        """Return the observer's camera pose (6,): position in m, then rotation about x, y and z in rad."""


@attrs.frozen
class Diagnosis:
    ok: bool
    checks: list[Check]
    period: float | None  # s, the recommended game.period
    image: bytes | None = None  # annotated PNG, if a camera tracks the ball


def diagnose_robots(
    facts: Sequence[RobotFacts],
    connect_robots: Callable[[], AbstractContextManager[tuple[Hardware, DiagnosticSensors]]],
    rules: Rules,
    settings: NaoSettings,
    stop: Stop,
    *,
    move: bool,
) -> Diagnosis:
    """Run all checks. The learner moves only if `move` is set and the heat, battery and balance checks pass."""
    checks = [check for robot in facts for check in check_robot(robot)]
    if any(robot.missing_services for robot in facts):
        return _create_diagnosis(checks)
    if not move:  # otherwise this command rests the learner
        checks += [check_at_rest(robot.posture) for robot in facts if robot.role == "learner" and robot.posture]
    period, period_check = recommend_period(facts, rules.game)
    checks.append(period_check)
    has_observer = any(robot.role == "observer" for robot in facts)
    with connect_robots() as (hardware, sensors):
        camera = hardware.tracker if isinstance(hardware.tracker, CameraFeed) else None
        has_tracker = has_observer or camera is not None
        status, battery_floor = sensors.get_cached_status(), settings.battery_floor_percent
        condition_checks = list(check_condition(status, rules.safety, battery_floor, has_observer=has_observer))
        checks += condition_checks
        if has_observer:
            checks.append(check_aim(sensors.read_camera_pose(), rules, settings))
        if move and all(check.ok for check in condition_checks):
            checks += run_motion_checks(
                hardware, rules, stop, attended=not settings.unattended, has_tracker=has_tracker
            )
        if has_tracker:
            checks.append(check_tracker(hardware, rules.rig))
        if camera:
            checks += check_camera(camera, settings.camera, rules)
        return _create_diagnosis(checks, period, camera.draw_view() if camera else None)


def diagnose_simulator(rig: Rig, game: GameSettings, check_catchable: Callable[[], None]) -> Diagnosis:
    """Check a simulated `rig`. `check_catchable` raises InputError if the simulated teacher makes no catch."""
    return _create_diagnosis(
        [
            _run_check("rig", lambda: adapt_game_to_rig(rig, game), "The ball fits, and the arm can carry the cup."),
            _run_check("catch", check_catchable, "The simulated teacher makes one."),
        ]
    )


def _run_check(name: str, validate: Callable[[], object], success_detail: str) -> Check:
    try:
        validate()
    except InputError as error:
        return Check(name, False, str(error))
    return Check(name, True, success_detail)


def _create_diagnosis(checks: list[Check], period: float | None = None, image: bytes | None = None) -> Diagnosis:
    return Diagnosis(all(check.ok for check in checks), checks, period, image)
