"""Damps the ball's swing with the arm, and verifies that the ball hangs freely."""

import numpy as np
import structlog

from application.game.supervisor import SWING_PERIOD, RobotSupervisor
from domain.arrays import Floats
from domain.game.ball_detection import compute_rest_positions
from domain.game.geometry import Geometry
from domain.game.recording import Samples
from domain.game.rig import CAMERA_POSITION
from domain.game.rules import Rules
from domain.ports import Hardware, was_move_sent
from domain.primitives.supervisor import is_stuck
from domain.primitives.swing_damping import Swing, SwingDamper
from domain.primitives.trajectory import limit_trajectory

_log = structlog.get_logger()

MAX_AMPLITUDE = 0.03  # m on each horizontal axis: the initial swing that policies are trained for
_DAMPING_AMPLITUDE, _MAX_OBSERVED_TIME = 0.02, 3.0  # m, s: a smaller swing is first measured for longer
_CONFIDENCE_FACTOR = 2.5  # standard errors added to a measured amplitude
_MIN_OBSERVED_TIME = 1.5  # s of free swing
_FIRST_WINDOW = 0.6  # s
_TIMEOUT = 18.0  # s; then play starts with a swinging ball, since holding the arm out heats it
_PLANNING_TIME = 0.04  # s reserved for fitting the swing and planning a move
_MIN_MEASUREMENT_COUNT = 2  # per `SWING_PERIOD`, below which the ball is lost
_MAX_REST_OFFSET = 0.06  # m
_MIN_STATIONARY_COUNT, _MAX_STATIONARY_SPREAD = 7, 0.035  # measurements, m root-mean-square


class BallSettler:
    """`geometry` has the range bias that was measured on the last hanging ball."""

    def __init__(self, hardware: Hardware, supervisor: RobotSupervisor, rules: Rules) -> None:
        self._hardware, self._supervisor, self._rules = hardware, supervisor, rules
        self._damper, self.geometry = SwingDamper(rules), supervisor.geometry
        # (2,) m along the learner's x and y axes
        self._noise = np.linalg.norm(self.geometry.observer_axes.T * rules.model.tracker_noise, axis=1)[:2]

    def settle_ball(self) -> bool:
        """Damp the swing, starting and ending in the start pose. Return False if the ball does not hang freely."""
        supervisor, clock = self._supervisor, self._hardware.clock
        deadline = clock.now() + _TIMEOUT
        stream = supervisor.stream_samples(_FIRST_WINDOW)
        while True:
            (joints, ball_measurements), now = next(stream), clock.now()
            recent = ball_measurements.select_interval(now - SWING_PERIOD, np.inf)
            is_lost = len(recent) < _MIN_MEASUREMENT_COUNT and now - joints.times[0] > SWING_PERIOD
            if is_lost or is_stuck(supervisor.geometry, joints, recent):
                return False
            if now > deadline:
                _log.warning(f"The ball's swing was not below {100 * MAX_AMPLITUDE:g} cm after {_TIMEOUT:g} s.")
                return self._verify_rest_position(joints, ball_measurements)
            send_time = now + _PLANNING_TIME
            swing = self._damper.measure_swing(joints, ball_measurements, send_time + self._rules.model.command_delay)
            if swing is None:
                if _is_stationary(recent) and not self._verify_rest_position(joints, recent):  # such as another object
                    return False
                continue
            amplitudes = np.hypot(swing.offsets[:2], swing.offsets[2:])
            measurement_count = len(ball_measurements.select_interval(send_time - swing.observed_time, np.inf))
            upper_bounds = amplitudes + _CONFIDENCE_FACTOR * self._noise * np.sqrt(2 / measurement_count)
            if swing.observed_time >= _MIN_OBSERVED_TIME and upper_bounds.max() <= MAX_AMPLITUDE:
                return self._verify_rest_position(joints, ball_measurements)
            if amplitudes.max() > _DAMPING_AMPLITUDE or swing.observed_time > _MAX_OBSERVED_TIME:
                self._damp_swing(swing, send_time)

    def _damp_swing(self, swing: Swing, send_time: float) -> None:
        supervisor, start_pose = self._supervisor, self._supervisor.scaling.start_pose
        times, angles = limit_trajectory(
            self._damper.plan_damping(swing, start_pose), start_pose, supervisor.scaling, self._rules.game.move_time
        )
        self._hardware.clock.wait_until(send_time)
        supervisor.check_safety()
        receipt = self._hardware.arm.follow(times[:-1], angles[:-1])  # braking would overshoot
        supervisor.wait_supervised(float(times[-2]))
        if not (was_move_sent(receipt) and np.allclose(angles[-2], start_pose)):
            supervisor.move_to(start_pose)

    def _verify_rest_position(self, joints: Samples, ball_measurements: Samples) -> bool:
        """Return whether the ball's mean position is below the knot. If so, update `geometry`."""
        rig, since = self._rules.rig, self._hardware.clock.now() - 2 * SWING_PERIOD
        geometry = self._supervisor.geometry
        rest_position = compute_rest_positions(geometry, joints.select_interval(since, np.inf).values).mean(axis=0)
        measured: Floats = ball_measurements.select_interval(since, np.inf).values.mean(axis=0)
        if np.linalg.norm(geometry.from_observer(measured) - rest_position) > _MAX_REST_OFFSET:
            return False
        ranges = np.linalg.norm(
            [measured - CAMERA_POSITION, Geometry(rig).to_observer(rest_position) - CAMERA_POSITION], axis=1
        )
        self.geometry = Geometry(rig, float(ranges[0] / ranges[1] - 1))
        return True


def _is_stationary(ball_measurements: Samples) -> bool:
    if len(ball_measurements) < _MIN_STATIONARY_COUNT:
        return False
    return bool(ball_measurements.values.var(axis=0).sum() < _MAX_STATIONARY_SPREAD**2)
