"""Generates demonstrations from a teacher or from a trained policy."""

from collections.abc import Iterator

import numpy as np
import structlog

from application.game.supervisor import RobotSupervisor
from application.rollout import play_episode
from application.stop import Stop
from application.training.seeds import draw_episode_seed
from domain.errors import OverheatedError, RunError
from domain.game.derivation import LEAD_IN
from domain.game.recording import UNOBSERVED, Recording, Samples, StepRecord
from domain.game.rules import Rules
from domain.ports import Environment, Hardware, Policy, Progress, RawEpisode, Teacher

_log = structlog.get_logger()

_MAX_CONSECUTIVE_MISSES = 30


def record_demonstrations(
    hardware: Hardware, teacher: Teacher, rules: Rules, count: int, progress: Progress, stop: Stop
) -> Iterator[Recording]:
    """Yield `count` catches as they are recorded. Discard misses, and catches that `teacher` rejects."""
    supervisor, attempt_count = RobotSupervisor(hardware, rules, stop), 0
    for recorded_count in range(count):
        for _ in range(_MAX_CONSECUTIVE_MISSES):
            progress.show("Recording", recorded_count, count, f"{attempt_count} tries")
            attempt_count += 1
            try:
                recording = record_attempt(hardware, teacher, supervisor)
            except OverheatedError as error:
                hardware.operator.tell(f"{error} This try is dropped.")
                continue
            try:
                is_accepted = recording.success and teacher.should_keep(recording)
            except RunError:  # a fault must not lose a confirmed catch, whereas a stop request discards it
                yield recording
                raise
            if is_accepted:
                yield recording
                break
            teacher.pause_if_requested()
        else:
            raise RunError(
                f"The teacher missed {_MAX_CONSECUTIVE_MISSES} times in a row. Check that this rig is playable."
            )
    progress.show("Recording", count, count, f"{attempt_count} tries")
    _log.debug("recorded", demonstrations=count, tries=attempt_count)


def record_policy_episodes(
    environment: Environment, policy: Policy, count: int, rng: np.random.Generator, progress: Progress
) -> Iterator[RawEpisode]:
    """Yield `count` successful episodes of `policy`. If the task does not report success, every episode counts."""
    for recorded_count in range(count):
        progress.show("Recording", recorded_count, count)
        for _ in range(_MAX_CONSECUTIVE_MISSES):
            rollout = play_episode(environment, policy, draw_episode_seed(rng))
            if not rollout.cut_by and (rollout.episode.success or not rollout.judged):
                yield rollout.recording
                break
        else:
            raise RunError(f"The policy of --from failed {_MAX_CONSECUTIVE_MISSES} times in a row. Train it further.")
    progress.show("Recording", count, count)


def record_attempt(hardware: Hardware, teacher: Teacher, supervisor: RobotSupervisor) -> Recording:
    """Record one attempt at the sensors' full rate."""
    arm, tracker = hardware.arm, hardware.tracker
    readings = [supervisor.prepare_episode()]
    teacher.begin_demonstration()
    if teacher.is_human:  # `begin_demonstration` waited for the person, so the lead-in samples are outdated
        since = hardware.clock.now() - LEAD_IN
        readings = [(arm.read().select_interval(since, np.inf), tracker.read().select_interval(since, np.inf))]
    is_running = True
    while is_running:
        supervisor.check_safety()
        is_running = teacher.advance_demonstration()
        readings.append((arm.read(), tracker.read()))
        teacher.observe_samples(*readings[-1])
    start_time = float(readings[0][0].times[0])
    joints, ball_measurements = (
        _drop_repeated_times(Samples.concatenate(parts).to_episode_time(start_time))
        for parts in zip(*readings, strict=True)
    )
    is_caught = hardware.operator.confirm_win()
    step_record = StepRecord(float(joints.times[-1]), joints, ball_measurements, verdict=is_caught)
    return Recording((step_record,), is_caught, hardware.origin, {} if len(ball_measurements) else {UNOBSERVED: 1.0})


def _drop_repeated_times(samples: Samples) -> Samples:
    """Keep the last sample of each time. Two threads can read a sensor within the resolution of the stored times."""
    return samples.select(np.diff(samples.times, append=np.inf) != 0)
