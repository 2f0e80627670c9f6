"""Derives an episode's observations, actions and rewards from a raw recording and a set of rules."""

import itertools

import attrs
import numpy as np

from domain.episode import Episode, Step
from domain.game.interpreter import Interpreter
from domain.game.paths import interpolate_path
from domain.game.recording import Command, Recording, StepRecord
from domain.game.rules import Rules

LEAD_IN = 0.5  # s of sensor samples before an episode's first command, which initialize the ball filter
_PERIOD_TOLERANCE = 0.1


@attrs.frozen(eq=False)
class DerivedEpisode:
    episode: Episode
    clipped_steps: int  # number of steps whose recorded motion exceeded the step limit


def derive_episode(recording: Recording, rules: Rules) -> DerivedEpisode:
    first_record, *step_records = (
        recording.step_records
        if _has_compatible_timing(recording, rules)
        else resample_recording(recording, rules.game.step_time)
    )
    interpreter = Interpreter(rules, first_record)
    interpretations = [interpreter.interpret_step(step_record) for step_record in step_records]

    # A confirmed win applies only to the final run of on-target steps, not to earlier ones.
    confirmed = step_records[-1].verdict is True
    final_streak_start = max(
        (index + 1 for index, interpretation in enumerate(interpretations) if not interpretation.on_target), default=0
    )
    steps: list[Step] = []
    for index, (step_record, interpretation) in enumerate(zip(step_records, interpretations, strict=True)):
        claimed = (
            interpreter.detect_win(interpretation) and index >= final_streak_start and step_record.verdict is not False
        )
        steps.append(interpreter.score_step(interpretation, confirmed and (claimed or step_record is step_records[-1])))
        if steps[-1].terminated or steps[-1].truncated:
            break
    episode = Episode.from_steps(interpreter.first_observation, steps, recording.success)
    return DerivedEpisode(episode, sum(interpretation.clipped for interpretation in interpretations[: len(steps)]))


def resample_recording(recording: Recording, period: float) -> list[StepRecord]:
    """Split `recording` into steps of `period` s, each commanding the pose that the arm had at the step's end."""
    joints, ball_measurements = recording.joints, recording.ball_measurements
    start, end = joints.times[0] + LEAD_IN, joints.times[-1]
    times = start + period * np.arange(max(np.ceil((end - start) / period), 1) + 1)
    targets = interpolate_path(joints.times, joints.values, times[1:])
    step_records = [
        StepRecord(start, joints.select_interval(-np.inf, start), ball_measurements.select_interval(-np.inf, start))
    ]
    for (step_start, step_end), target in zip(itertools.pairwise(times.tolist()), targets, strict=True):
        step_records.append(
            StepRecord(
                step_end,
                joints.select_interval(step_start, step_end),
                ball_measurements.select_interval(step_start, step_end),
                Command(step_start, target),
            )
        )
    step_records[-1] = attrs.evolve(step_records[-1], verdict=recording.step_records[-1].verdict)
    return step_records


def _has_compatible_timing(recording: Recording, rules: Rules) -> bool:
    """Return whether the step records of `recording` are valid steps under `rules` without resampling."""
    if not recording.played or not rules.game.steady_clock:
        return recording.played
    period = recording.notes.get("period_s", rules.game.period)
    return abs(period / rules.game.period - 1) < _PERIOD_TOLERANCE
