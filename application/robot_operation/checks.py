"""The checks of `doctor` that do not move the learner."""

import math
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from application.robot_operation.posture import RobotPosture
from application.settings.nao import NaoSettings
from domain.arrays import Floats
from domain.game.ball_detection import drop_stale_samples
from domain.game.geometry import Geometry, create_geometry
from domain.game.rig import Rig
from domain.game.rules import Rules
from domain.game.safety import BodyStatus, is_cool_enough
from domain.game.scaling import ActionScaling
from domain.game.settings import GameSettings, SafetySettings
from domain.ports import Hardware

KNOWN_VERSIONS = ("2.1", "2.8")
_MAX_ROUND_TRIP = 0.1  # s for a round trip
_MOTION_CYCLE_TIME, _COMPUTE_TIME = 0.02, 0.025  # s
_MIN_MEASUREMENT_RATE = 8.0  # Hz: the two measurements per step that catch detection requires
_SAMPLING_TIME = 2.0  # s
_POSITION_MARGIN = 0.2  # m beyond the string, which covers a crouch and a roughly placed observer
_AIM_TOLERANCE_DEG = 8.0  # degrees


@attrs.frozen
class Check:
    name: str
    ok: bool
    detail: str


@attrs.frozen
class RobotFacts:
    role: str
    version: str | None  # of NAOqi; None without ALSystem
    missing_services: tuple[str, ...]
    is_life_enabled: bool
    round_trips: tuple[float, ...]  # s
    posture: RobotPosture | None = None  # None if a service is missing


def check_robot(facts: RobotFacts) -> Iterator[Check]:
    role, version = facts.role, facts.version
    is_supported = version is None or ".".join(version.split(".")[:2]) in KNOWN_VERSIONS
    advice = "" if is_supported else f", but naocup is made for {' and '.join(KNOWN_VERSIONS)}"
    yield Check(f"{role} version", is_supported, f"NAOqi {version or 'of an unknown version'}{advice}.")
    missing = ", ".join(facts.missing_services)
    yield Check(f"{role} services", not missing, f"It lacks {missing}. Restart it." if missing else "All are there.")
    if facts.round_trips:
        median, p99 = np.percentile(facts.round_trips, (50, 99))
        spread = np.std(facts.round_trips)
        delay = f"median {1e3 * median:.1f} ms, spread {1e3 * spread:.1f} ms, 99 % within {1e3 * p99:.1f} ms"
        advice = "" if p99 < _MAX_ROUND_TRIP else " Use a cable."
        yield Check(f"{role} link", not advice, f"Round trips: {delay}.{advice}")
    if role == "learner":
        advice = "It is on. Take the cup off, and run `naocup rest`."
        yield Check(
            "learner Autonomous Life", not facts.is_life_enabled, advice if facts.is_life_enabled else "It is off."
        )


def check_at_rest(posture: RobotPosture) -> Check:
    advice = "" if posture.is_at_rest else " Go to it, and run `naocup rest`."
    return Check(f"{posture.role} at rest", posture.is_at_rest, posture.format_state() + advice)


def recommend_period(facts: Sequence[RobotFacts], game: GameSettings) -> tuple[float, Check]:
    """Return the recommended `game.period` in s. It covers the transit, the move, one reading and the policy."""
    p99 = max(float(np.percentile(robot.round_trips, 99)) for robot in facts)
    min_period = math.ceil(100 * (game.move_time + _MOTION_CYCLE_TIME + _COMPUTE_TIME + 1.5 * p99)) / 100
    is_feasible = min_period <= game.period
    advice = (
        f"Keep game.period={game.period:g}" if is_feasible else f"Train and play with --set game.period={min_period:g}"
    )
    return max(min_period, game.period), Check(
        "period", is_feasible, f"This link allows steps of {min_period:g} s. {advice}."
    )


def check_condition(
    status: BodyStatus, safety: SafetySettings, battery_floor_percent: float, *, has_observer: bool
) -> Iterator[Check]:
    joint, temperature = status.hottest
    is_cool = is_cool_enough(status, safety)
    advice = "" if is_cool else f" Let it cool to {safety.start_temperature:g} °C."
    yield Check("heat", is_cool, f"{joint} is the hottest joint, at {temperature:.0f} °C.{advice}")
    charges = {"learner": status.battery} | ({"observer": status.observer_battery} if has_observer else {})
    for role, charge in charges.items():
        is_charged = round(100 * charge) >= battery_floor_percent
        yield Check(f"{role} battery", is_charged, f"{charge:.0%}." + ("" if is_charged else " Charge it."))
    yield Check("balance", not status.fallen, "A robot has fallen." if status.fallen else "No robot has fallen.")


def check_tracker(hardware: Hardware, rig: Rig) -> Check:
    """Sample the tracker under a stationary arm, and check the rate and the position of its detections."""
    hardware.tracker.read()
    hardware.clock.wait_until(hardware.clock.now() + _SAMPLING_TIME)
    ball_measurements, angles = drop_stale_samples(hardware.tracker.read()), hardware.arm.read().values[-1]
    rate, geometry = len(ball_measurements) / _SAMPLING_TIME, Geometry(rig)
    if not len(ball_measurements):
        return Check("ball", False, "None seen. Put it in plain view, light it evenly, and check the aim.")
    positions = geometry.from_observer(ball_measurements.values)
    knot = geometry.compute_knot_positions(geometry.compute_cup_poses(angles[None]))[0]
    if np.linalg.norm(np.median(positions, axis=0) - knot) > _POSITION_MARGIN + rig.tether_length:
        advice = "Remove other objects of its colour, and check rig.observer_distance and rig.ball_radius."
        return Check("ball", False, f"The object in view is too far from the cup to be the ball. {advice}")
    scatter = ", ".join(f"{1e3 * deviation:.0f}" for deviation in positions.std(axis=0))
    advice = "" if rate >= _MIN_MEASUREMENT_RATE else " That is too few: add light, and check the link."
    return Check("ball", not advice, f"{rate:.0f} sightings a second, scattered by {scatter} mm in x, y, z.{advice}")


def check_aim(camera_pose: Floats, rules: Rules, settings: NaoSettings) -> Check:
    """Check that the camera points at the knot's start position.

    `camera_pose` (6,) is the position in m, then the rotation about x, y and z in rad, in the observer's frame.
    """
    geometry = create_geometry(rules)
    knot = geometry.compute_knot_positions(geometry.compute_cup_poses(ActionScaling(rules.game).start_pose[None]))[0]
    x, y, z = geometry.to_observer(knot) - camera_pose[:3]  # the ball's range is centred on the knot
    yaw_error, pitch_error = np.degrees(
        [np.arctan2(y, x) - camera_pose[5], np.arctan2(-z, np.hypot(x, y)) - camera_pose[4]]
    )
    if max(abs(yaw_error), abs(pitch_error)) <= _AIM_TOLERANCE_DEG:
        return Check("aim", True, "The observer looks at the place of play.")
    yaw, pitch = settings.observer_head_yaw_deg + yaw_error, settings.observer_head_pitch_deg + pitch_error
    sideways, vertically = "left" if yaw_error > 0 else "right", "down" if pitch_error > 0 else "up"
    turn = f"{abs(yaw_error):.0f}° {sideways} and {abs(pitch_error):.0f}° {vertically}"
    keys = f"nao.observer_head_yaw_deg={yaw:.0f} and nao.observer_head_pitch_deg={pitch:.0f}"
    return Check("aim", False, f"The observer should look {turn}. Set {keys}.")
