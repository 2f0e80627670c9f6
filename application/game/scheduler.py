"""Schedules the commands and sensor reads of the control loop."""

import attrs
import numpy as np

from application.game.supervisor import RobotSupervisor
from domain.arrays import Floats
from domain.game.recording import Command, StepRecord
from domain.game.rules import Rules
from domain.game.safety import check_not_stalled
from domain.game.timing import POLICY_TIME, compute_read_time
from domain.ports import Hardware, MoveReceipt, was_move_sent

_MAX_COMMAND_DELAY = 0.1  # s after its scheduled time, beyond which a command is dropped


class ControlLoopScheduler:
    """Times are in s from the episode's first joint reading."""

    def __init__(self, hardware: Hardware, rules: Rules, supervisor: RobotSupervisor) -> None:
        self._hardware, self._rules, self._supervisor = hardware, rules, supervisor

    def begin_episode(self) -> StepRecord:
        """Prepare the robot, and return the episode's first step record."""
        joints, ball_measurements = self._supervisor.prepare_episode()
        self._start_time = float(joints.times[0])
        due_time = self._get_episode_time() + (POLICY_TIME if self._rules.game.steady_clock else 0.0)
        return StepRecord(
            round(due_time, 5),
            joints.to_episode_time(self._start_time),
            ball_measurements.to_episode_time(self._start_time),
        )

    def execute_step(self, previous: StepRecord, target: Floats) -> StepRecord:
        """Move towards `target` (5,), in rad, which must be within the per-step limit, and read the sensors."""
        command, receipt = self._send_command(previous, target)
        step_record = self._read_sensors(command, previous.time)
        if was_move_sent(receipt):
            return step_record
        return attrs.evolve(step_record, command=self._create_unsent_command(previous, command.time))

    def create_period_note(self) -> dict[str, float]:
        game = self._rules.game
        return {"period_s": game.period} if game.steady_clock else {}

    def _send_command(self, previous: StepRecord, target: Floats) -> tuple[Command, MoveReceipt | None]:
        self._wait_until(previous.time)
        self._supervisor.check_safety()
        now, game = self._get_episode_time(), self._rules.game
        if previous.verdict is None:
            check_not_stalled(now - (previous.command.time + game.step_time if previous.command else previous.time))
        if now - previous.time > _MAX_COMMAND_DELAY:  # the action is based on a stale observation
            return self._create_unsent_command(previous, now), None
        return Command(now, target), self._hardware.arm.follow(np.array([game.move_time]), target[None])

    def _create_unsent_command(self, previous: StepRecord, time: float) -> Command:
        """Return a command to the last measured pose, so that the derived action is the executed one: no motion."""
        angles = previous.joints.values[-1]
        return Command(time, angles.clip(*self._supervisor.scaling.compute_target_bounds(angles)), sent=False)

    def _read_sensors(self, command: Command, due_time: float) -> StepRecord:
        game, read_time = self._rules.game, compute_read_time(command.time, self._rules)
        if game.steady_clock:  # small delays do not accumulate, and a long delay restarts the schedule
            due_time = (due_time if command.time < due_time + POLICY_TIME else command.time) + game.period
            read_time = max(read_time, due_time - (self._hardware.sensing_time or game.period))
        self._wait_until(read_time)
        joints, ball_measurements = self._hardware.arm.read(), self._hardware.tracker.read()
        due_time = round(max(due_time, self._get_episode_time()), 5)
        return StepRecord(
            due_time,
            joints.to_episode_time(self._start_time),
            ball_measurements.to_episode_time(self._start_time),
            command,
        )

    def _get_episode_time(self) -> float:
        return round(self._hardware.clock.now() - self._start_time, 5)

    def _wait_until(self, time: float) -> None:
        self._hardware.clock.wait_until(self._start_time + time)
