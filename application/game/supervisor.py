"""Prepares the robot for an episode, and enforces the safety rules while it moves."""

from collections.abc import Iterator

import numpy as np
import structlog

from application.stop import Stop
from domain.arrays import Floats
from domain.errors import EpisodeCutError
from domain.game.ball_detection import compute_rest_positions, does_ball_follow_arm, drop_stale_samples
from domain.game.derivation import LEAD_IN
from domain.game.geometry import create_geometry
from domain.game.joints import ROLL
from domain.game.kinematics import from_local
from domain.game.recording import Samples
from domain.game.rules import Rules
from domain.game.safety import check_may_move, check_undisturbed, is_cool_enough
from domain.game.scaling import ActionScaling
from domain.ports import Hardware

_log = structlog.get_logger()

SWING_PERIOD = 0.9  # s, approximately; a mean over this duration cancels the swing
# Crouching and standing up heat the shoulder nearly as much as a quick catch, so one rest serves several episodes.
COOLING_MARGIN = 8.0  # °C below `safety.start_temperature`
CATCH_WINDOW = 0.5  # s before `prepare_episode`, whose unread measurements show a caught ball
_EXTRA_COOLING_TIMEOUT = 300.0  # s for `COOLING_MARGIN`, which a warm room may make unreachable
_COOLING_POLL_INTERVAL = 2.0  # s
_SAMPLE_POLL_INTERVAL = 0.15  # s
_SAFETY_CHECK_INTERVAL = 0.5  # s
_SLOW_SPEEDS = np.radians([25.0, 25.0, 25.0, 25.0, 60.0])  # rad/s; the wrist's lever is a third of the shoulder's
_SIDE_OFFSET = np.radians(20.0)  # of shoulder roll, which moves the knot by about 10 cm
_ENCODER_TOLERANCE = np.radians(1.0)  # within which a joint counts as being at its command
_BALL_CHECK_ATTEMPTS = 3
_MIN_MEASUREMENT_COUNT = 2
_MAX_CUP_DISTANCE = 0.11  # m from the cup's centre to a caught ball's measurement, with an uncalibrated range
_DROP_TOLERANCE = 0.4  # fraction of the distance from the cup to the ball's rest position


class RobotSupervisor:
    def __init__(self, hardware: Hardware, rules: Rules, stop: Stop) -> None:
        self._hardware, self._rules, self._stop = hardware, rules, stop
        self.geometry, self.scaling = create_geometry(rules), ActionScaling(rules.game)

    def prepare_episode(self) -> tuple[Samples, Samples]:
        """Cool the arm, enter the start pose and free the ball. Return the latest joint and ball measurements."""
        self._start_time = self._hardware.clock.now()
        self.wait_until_cool()
        self._hardware.body.stand()
        if not self._rules.observed:
            self.move_to(self.scaling.start_pose)
            return self._free_ball()
        if caught_samples := self._read_caught_ball():  # its drop from the cup identifies the ball without a side move
            self.move_to(self.scaling.start_pose)
            if self._has_ball_dropped(caught_samples, hanging_samples := self._free_ball()):
                return hanging_samples
        self._find_ball()
        return self._free_ball()

    def check_safety(self) -> None:
        """Halt the arm and raise if a stop is requested or a safety rule is violated."""
        try:
            self._stop.check()
            self._status = self._hardware.body.status()
            check_may_move(self._status, self._rules.safety)
        except BaseException:
            self._hardware.arm.halt()
            raise

    def create_wear_note(self) -> dict[str, float]:
        """Return the time since `prepare_episode` and the highest temperature. A simulator records its own instead."""
        if self._hardware.origin == "simulated":
            return {}
        return {
            "taken_s": round(self._hardware.clock.now() - self._start_time, 1),
            "hottest_celsius": self._status.hottest[1],
        }

    def wait_until_cool(self) -> None:
        """If a joint is too hot for an episode, rest until it is `COOLING_MARGIN` below that limit."""
        body, clock, safety = self._hardware.body, self._hardware.clock, self._rules.safety
        status = body.status()
        check_undisturbed(status)
        if is_cool_enough(status, safety):
            return
        body.rest()
        joint, temperature = status.hottest
        self._hardware.operator.tell(f"{joint} is at {temperature:.0f} °C. Resting until it has cooled.")
        start_time = last_hot_time = clock.now()
        while True:
            if not is_cool_enough(status := body.status(), safety):
                last_hot_time = clock.now()
            elif (
                status.temperatures[joint] <= safety.start_temperature - COOLING_MARGIN
                or clock.now() - last_hot_time > _EXTRA_COOLING_TIMEOUT + _COOLING_POLL_INTERVAL / 2
            ):
                break
            self._stop.check()
            check_undisturbed(status)
            clock.wait_until(clock.now() + _COOLING_POLL_INTERVAL)
        _log.debug("cooled", joint=joint, from_celsius=round(temperature, 1), seconds=round(clock.now() - start_time))

    def compute_side_pose(self, pose: Floats) -> Floats:
        """Return `pose` (5,) with the shoulder rolled towards the side that has more range."""
        scaling, side_pose = self.scaling, pose.copy()
        roll_angles = np.clip(
            pose[ROLL] + np.array([-_SIDE_OFFSET, _SIDE_OFFSET]), scaling.lowest[ROLL], scaling.highest[ROLL]
        )
        side_pose[ROLL] = roll_angles[np.abs(roll_angles - pose[ROLL]).argmax()]
        return side_pose

    def is_near_cup(self, joints: Samples, ball_measurements: Samples) -> bool:
        """Return whether the mean of `ball_measurements` is close to the cup at the last pose of `joints`."""
        offset = self._compute_mean_position(ball_measurements) - self._compute_cup_centre(joints)
        return bool(np.linalg.norm(offset) < _MAX_CUP_DISTANCE)

    def _free_ball(self) -> tuple[Samples, Samples]:
        self._hardware.operator.free_ball()
        return self.collect_samples(LEAD_IN)

    def _read_caught_ball(self) -> tuple[Samples, Samples] | None:
        """Return the joint and ball measurements of the last `CATCH_WINDOW` if they show an object at the cup."""
        since = self._hardware.clock.now() - CATCH_WINDOW
        ball_measurements = drop_stale_samples(self._hardware.tracker.read()).select_interval(since, np.inf)
        if len(ball_measurements) < _MIN_MEASUREMENT_COUNT:
            return None
        joints = self._hardware.arm.read()
        return (joints, ball_measurements) if self.is_near_cup(joints, ball_measurements) else None

    def _has_ball_dropped(self, caught: tuple[Samples, Samples], hanging: tuple[Samples, Samples]) -> bool:
        """Return whether the tracked object moved from the cup to the rest position. Each pair is joints and ball."""
        if len(hanging[1]) < _MIN_MEASUREMENT_COUNT:
            return False
        rest_position = compute_rest_positions(self.geometry, hanging[0].values[-1:])[0]
        expected = rest_position - self._compute_cup_centre(caught[0])
        measured = self._compute_mean_position(hanging[1]) - self._compute_mean_position(caught[1])
        return bool(np.linalg.norm(measured - expected) < _DROP_TOLERANCE * np.linalg.norm(expected))

    def _compute_mean_position(self, ball_measurements: Samples) -> Floats:
        return self.geometry.from_observer(ball_measurements.values.mean(axis=0))

    def _compute_cup_centre(self, joints: Samples) -> Floats:
        cup_pose = self.geometry.compute_cup_poses(joints.values[-1:])[0]
        return from_local(cup_pose, np.array([0.0, 0.0, self._rules.rig.cup_height / 2]))

    def _find_ball(self) -> None:
        """Enter the start pose from the side, and verify that the tracked ball follows the arm."""
        start = self.scaling.start_pose
        side_pose = self.compute_side_pose(start)
        while True:
            for _ in range(_BALL_CHECK_ATTEMPTS):
                first_pose, before = self._observe_from_pose(side_pose)
                second_pose, after = self._observe_from_pose(start)
                if does_ball_follow_arm(self.geometry, np.array([first_pose, second_pose]), before, after):
                    return
            message = "The observer sees no ball that follows the arm. Calm the ball, and check the aim and the light."
            if not self._hardware.operator.ask(f"{message} Try again?"):
                raise EpisodeCutError(message)

    def _observe_from_pose(self, pose: Floats) -> tuple[Floats, Samples]:
        """Return the angles (5,) reached, which joint play keeps short of `pose`, and the ball measurements there."""
        self.move_to(pose)
        joints, ball_measurements = self.collect_samples(SWING_PERIOD)
        angles = joints.values[-1]
        return np.where(np.abs(angles - pose) > _ENCODER_TOLERANCE, angles, pose), ball_measurements

    def move_to(self, pose: Floats, speed: float | Floats = _SLOW_SPEEDS) -> None:
        """Move to `pose` (5,), in rad and within the joint range, at a mean `speed` in rad/s, or one per joint."""
        arm = self._hardware.arm
        self.check_safety()
        duration = max(float((np.abs(pose - arm.read().values[-1]) / speed).max()), _SAFETY_CHECK_INTERVAL)
        arm.follow(np.array([duration]), pose[None])
        self.wait_supervised(duration)

    def collect_samples(self, duration: float) -> tuple[Samples, Samples]:
        """Return the joint and ball measurements of the next `duration` seconds."""
        start = self._hardware.clock.now()
        self.wait_supervised(duration)
        joints, ball_measurements = self._hardware.arm.read(), self._hardware.tracker.read()
        since = start + 1e-4  # excludes the sample at `start` regardless of rounding
        ball_since = since + self._rules.model.tracker_latency
        return joints.select_interval(since, np.inf), ball_measurements.select_interval(ball_since, np.inf)

    def stream_samples(self, first_duration: float) -> Iterator[tuple[Samples, Samples]]:
        """Yield all joint and fresh ball measurements so far, after `first_duration` s and then without end."""
        joints, ball_measurements = self.collect_samples(first_duration)
        while True:
            yield joints, drop_stale_samples(ball_measurements)
            self.wait_supervised(_SAMPLE_POLL_INTERVAL)
            joints = Samples.concatenate([joints, self._hardware.arm.read()])
            ball_measurements = Samples.concatenate([ball_measurements, self._hardware.tracker.read()])

    def wait_supervised(self, duration: float) -> None:
        clock = self._hardware.clock
        start = clock.now()
        for offset in [*np.arange(_SAFETY_CHECK_INTERVAL, duration, _SAFETY_CHECK_INTERVAL), duration]:
            clock.wait_until(start + offset)
            self.check_safety()
