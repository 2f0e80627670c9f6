"""Ball-in-a-Cup as an `Environment` whose steps are whole throws, on any hardware."""

from collections.abc import Mapping
from typing import cast

import attrs
import numpy as np
import structlog

from application.game.ball_ejection import eject_ball
from application.game.game import BALL_LOST_MESSAGE, MAX_FINAL_OCCLUSION
from application.game.supervisor import RobotSupervisor
from application.stop import Stop
from domain.arrays import Floats, Floats32
from domain.episode import Episode, Step
from domain.errors import EpisodeCutError
from domain.game.ball_detection import drop_stale_samples, is_resting_in_cup
from domain.game.inspection import compute_longest_occlusion
from domain.game.recording import UNOBSERVED, Recording, Samples, StepRecord
from domain.game.rules import Rules
from domain.game.safety import check_not_stalled
from domain.ports import Hardware, Rater, was_move_sent
from domain.primitives.scoring import BEST_RATING, EMPTY_OBSERVATION, Throw, derive_throws, score_throw
from domain.primitives.spaces import create_space
from domain.primitives.supervisor import Situation, Skill, choose_skill, is_stuck
from domain.primitives.swing_damping import Swing, SwingDamper
from domain.primitives.trajectory import SPACING, estimate_lag, limit_trajectory

_log = structlog.get_logger()

_PLANNING_TIME = 0.04  # s reserved for estimating the swing and planning a damping move
_SETTLING_TIME = 0.35  # s after a throw, whose measurements show whether the ball stayed in the cup
_DELAY_JITTER = 0.025  # s; a smaller change of the command delay is treated as noise
_READ_INTERVAL = 2.0  # s between sensor reads during a trajectory
_RECENT_WINDOW = 0.4  # s
_MIN_RECENT_COUNT = 5  # measurements that `is_resting_in_cup` and `is_stuck` require
_MAX_UNSENT_MOVES = 3  # per step


class ThrowEnvironment:
    """A step is one throw and the moves that prepare it. The action is the whole path (K, D).

    An episode lasts at most as long as `game.max_steps` steps. Its recording has the layout of a demonstration.
    """

    def __init__(self, hardware: Hardware, rules: Rules, stop: Stop) -> None:
        assert rules.throw is not None
        self._hardware, self._rules, self._settings = hardware, rules, rules.throw
        self._supervisor = RobotSupervisor(hardware, rules, stop)
        self._space, self._damper = create_space(rules, rules.throw.space), SwingDamper(rules)
        self.observation_size, self.action_size = rules.game.observation_size, len(rules.game.joints)

    def reset(self, seed: int) -> Floats32:
        joints, ball_measurements = self._supervisor.prepare_episode()
        if self._rules.observed and not len(ball_measurements):
            raise EpisodeCutError(BALL_LOST_MESSAGE)
        self._start_time = float(joints.times[0])
        self._joints = joints.to_episode_time(self._start_time)
        self._ball_measurements = ball_measurements.to_episode_time(self._start_time)
        self._idle_since = self._get_episode_time()
        self._deadline = self._idle_since + self._rules.game.max_steps * self._rules.game.step_time
        self._throws: list[Throw] = []
        self._verdict: bool | None = None
        self._is_at_start, self._command_delay = True, self._rules.model.command_delay
        return EMPTY_OBSERVATION

    def step(self, action: Floats32) -> Step:
        angles = self._space.to_angles(action.astype(np.float64))
        self._unsent_move_count = 0
        throw: Throw | None = None
        while throw is None:
            is_ready = not self._rules.observed or self._prepare_throw(angles)
            now = self._get_episode_time()
            throw = self._execute_throw(angles) if is_ready else Throw(now, now)
        self._throws.append(throw)
        step = score_throw(throw, self._create_step_record(), bool(self._verdict), self._rules)
        next_throw_time = self._get_episode_time() + self._damper.duration + _PLANNING_TIME
        has_time = next_throw_time < self._compute_latest_start(angles)
        can_retry = self._rules.observed and has_time and len(self._throws) < self._settings.tries
        return attrs.evolve(step, truncated=not (step.terminated or can_retry))

    def finish_episode(self) -> Recording:
        notes = self._supervisor.create_wear_note() | ({} if self._rules.observed else {UNOBSERVED: 1.0})
        for number, throw in enumerate(self._throws, 1):
            notes |= throw.to_notes(number)
        return Recording((self._create_step_record(),), bool(self._verdict), self._hardware.origin, notes)

    def derive_episode(self, recording: Recording) -> Episode:
        return derive_throws(recording, self._rules)

    def restore_conditions(self, notes: Mapping[str, float]) -> None:
        """Do nothing: the conditions of physical hardware cannot be set."""

    def _compute_latest_start(self, angles: Floats) -> float:
        """Return the latest episode time, in s, at which a throw through `angles` (K, 5) meets the deadline."""
        return self._deadline - len(angles) * SPACING - _SETTLING_TIME

    def _prepare_throw(self, angles: Floats) -> bool:
        """Return False if the ball is caught during preparation, or if no time remains for a throw."""
        damping_count = 0
        while not self._verdict:
            now, latest_start = self._get_episode_time(), self._compute_latest_start(angles)
            if now > latest_start and (self._throws or damping_count):  # the first move always runs
                break
            send_time = now + _PLANNING_TIME
            situation = self._assess_situation(send_time, damping_count, latest_start)
            skill = choose_skill(situation, self._settings)
            if skill is Skill.THROW:
                return True
            if skill is Skill.EJECT_BALL:
                eject_ball(self._hardware, self._supervisor, self._rules)
                self._supervisor.wait_supervised(_RECENT_WINDOW)
                self._reset_idle_time()
            else:
                self._damp_swing(situation.swing if skill is Skill.DAMP_SWING else None, send_time)
            self._is_at_start, damping_count = True, damping_count + 1
        return False

    def _assess_situation(self, send_time: float, damping_count: int, latest_start: float) -> Situation:
        joints, geometry, move_time = self._joints, self._supervisor.geometry, send_time + self._command_delay
        return Situation(
            swing=self._damper.measure_swing(joints, self._ball_measurements, move_time)
            if self._settings.calm
            else None,
            residual_swing=self._damper.residual_swing,
            stuck=damping_count > 0 and is_stuck(geometry, joints, self._get_recent_measurements()),
            at_start=self._is_at_start,
            damping_count=damping_count,
            remaining_damping_count=(latest_start - send_time) / (self._damper.duration + self._rules.game.step_time),
        )

    def _damp_swing(self, swing: Swing | None, send_time: float) -> None:
        """Execute a damping move, and update the command delay from the encoders: a late move excites the swing."""
        start_angles = self._joints.values[-1]
        times, angles = self._limit_trajectory(self._damper.plan_damping(swing, start_angles))
        self._hardware.clock.wait_until(self._start_time + send_time)
        if self._execute_trajectory(times, angles, self._command_delay - self._rules.model.command_delay):
            joints = self._joints.select_interval(send_time, np.inf).to_episode_time(send_time)
            lag = estimate_lag(start_angles, times, angles, joints)
            if lag is not None and abs(lag - self._command_delay) > _DELAY_JITTER:
                self._command_delay = lag
        self._detect_win()

    def _limit_trajectory(self, angles: Floats) -> tuple[Floats, Floats]:
        return limit_trajectory(angles, self._joints.values[-1], self._supervisor.scaling, self._rules.game.move_time)

    def _execute_throw(self, angles: Floats) -> Throw | None:
        """Return None if the throw was not sent, because scoring it would attribute a miss to its parameters."""
        interval = self._execute_trajectory(*self._limit_trajectory(angles), _SETTLING_TIME)
        self._is_at_start = interval is None
        if self._rules.observed:
            self._detect_win()
            return Throw(*interval) if interval else None
        operator = self._hardware.operator
        if not interval:
            operator.free_ball()
            self._reset_idle_time()
            return None
        self._verdict = operator.confirm_win()
        return Throw(*interval, BEST_RATING if self._verdict else cast(Rater, operator).rate_miss())

    def _execute_trajectory(self, times: Floats, angles: Floats, hold_time: float) -> tuple[float, float] | None:
        """Send a trajectory and wait `hold_time` s beyond its end, with a safety check in every step period.

        Return its start and end time. If it was overdue and not sent, move to the start pose and return None.
        """
        self._supervisor.check_safety()
        start = read_time = self._move_start_time = self._get_episode_time()
        check_not_stalled(start - self._idle_since)
        receipt = self._hardware.arm.follow(times, angles)
        end = round(start + float(times[-1]), 5)
        while (remaining_time := end + hold_time - self._get_episode_time()) > SPACING / 2:
            self._supervisor.wait_supervised(min(remaining_time, self._rules.game.step_time))
            if self._get_episode_time() - read_time > _READ_INTERVAL:
                self._read_sensors()
                read_time = self._get_episode_time()
        self._read_sensors()
        if not was_move_sent(receipt):
            self._recover_from_unsent_move()
            return None
        self._idle_since = end + hold_time
        return start, end

    def _recover_from_unsent_move(self) -> None:
        """Return to the start pose, as a cancelled move can have run in part, and exempt the lost time."""
        self._unsent_move_count += 1
        if self._unsent_move_count >= _MAX_UNSENT_MOVES:
            raise EpisodeCutError(
                f"{_MAX_UNSENT_MOVES} trajectories were overdue, so the robot did not execute them. Check the network."
            )
        _log.warning("A trajectory was overdue and was not executed. Retrying.")
        self._supervisor.move_to(self._supervisor.scaling.start_pose)
        self._reset_idle_time()
        self._deadline += self._idle_since - self._move_start_time + _PLANNING_TIME

    def _detect_win(self) -> None:
        """Ask for a verdict if the last move may have caught the ball. An occluded move without a win is cut."""
        joints = self._joints.select_interval(self._move_start_time, np.inf)
        ball_measurements = self._ball_measurements.select_interval(self._move_start_time, np.inf)
        move = Recording((StepRecord(0.0, joints, ball_measurements),), False, "")
        is_ball_lost = compute_longest_occlusion(move, self._rules) > MAX_FINAL_OCCLUSION
        recent, latency = self._get_recent_measurements(), self._rules.model.tracker_latency
        is_occluded = is_ball_lost or not len(recent)  # the cup can occlude a caught ball
        if is_occluded or is_resting_in_cup(self._supervisor.geometry, self._joints, recent, latency):
            self._verdict = self._hardware.operator.confirm_win()
            self._reset_idle_time()
        if is_ball_lost and not self._verdict:
            raise EpisodeCutError(BALL_LOST_MESSAGE)

    def _get_recent_measurements(self) -> Samples:
        """Return those of `_RECENT_WINDOW`. If a slow camera leaves some but too few, add earlier ones."""
        now = self._get_episode_time()
        recent, extended = (
            drop_stale_samples(self._ball_measurements.select_interval(now - window, np.inf))
            for window in (_RECENT_WINDOW, 2 * _RECENT_WINDOW)
        )
        return extended.select(slice(-_MIN_RECENT_COUNT, None)) if 0 < len(recent) < _MIN_RECENT_COUNT else recent

    def _reset_idle_time(self) -> None:
        """Read the sensors after an intentional pause, which must not count as a stall."""
        self._read_sensors()
        self._idle_since = self._get_episode_time()

    def _read_sensors(self) -> None:
        joints = self._hardware.arm.read().to_episode_time(self._start_time)
        ball_measurements = self._hardware.tracker.read().to_episode_time(self._start_time)
        self._joints = Samples.concatenate([self._joints, joints])
        self._ball_measurements = Samples.concatenate([self._ball_measurements, ball_measurements])

    def _create_step_record(self) -> StepRecord:
        return StepRecord(float(self._joints.times[-1]), self._joints, self._ball_measurements, verdict=self._verdict)

    def _get_episode_time(self) -> float:
        return round(self._hardware.clock.now() - self._start_time, 5)
