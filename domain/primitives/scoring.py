"""Rewards of throws from sensor data and operator ratings, for both live episodes and stored recordings."""

import itertools
import math
from collections.abc import Iterator, Mapping

import attrs
import numpy as np

from domain.episode import Episode, Step
from domain.game.derivation import LEAD_IN, resample_recording
from domain.game.interpreter import Interpreter
from domain.game.recording import Recording, StepRecord
from domain.game.rules import Rules

RATING_STEP, BEST_RATING = 0.04, 5  # the rating decreases by 1 per `RATING_STEP` m of miss distance
EMPTY_OBSERVATION = np.zeros(0, np.float32)  # a throw is open-loop

_ESTIMATION_PERIOD = 0.2  # s


@attrs.frozen
class Throw:
    """One throw. Times are in s, in its recording's time."""

    start_s: float
    end_s: float
    rating: float = 0  # the operator's rating from 1, or 0 if the observer scores the throw

    def to_notes(self, number: int) -> dict[str, float]:
        return {f"throw_{number}_{name}": value for name, value in attrs.asdict(self).items()}


def parse_throws(notes: Mapping[str, float]) -> Iterator[Throw]:
    for number in itertools.takewhile(lambda number: f"throw_{number}_start_s" in notes, itertools.count(1)):
        yield Throw(*(notes.get(key, 0.0) for key in Throw(0, 0).to_notes(number)))


def derive_throws(recording: Recording, rules: Rules) -> Episode:
    """Return an episode with one step per throw in `recording`."""
    (step_record,), throws = recording.step_records, list(parse_throws(recording.notes))
    steps = [
        score_throw(throw, step_record, bool(step_record.verdict) and throw is throws[-1], rules) for throw in throws
    ]
    return Episode.from_steps(EMPTY_OBSERVATION, steps, recording.success)


def score_throw(throw: Throw, step_record: StepRecord, won: bool, rules: Rules) -> Step:
    """Return a step with a reward in [0, 1]. Every catch outranks every miss; the miss distance orders each group."""
    assert rules.throw is not None
    miss = (
        RATING_STEP * (BEST_RATING + 0.5 - throw.rating)
        if throw.rating
        else _estimate_miss_distance(throw, step_record, rules)
    )
    return Step(
        EMPTY_OBSERVATION, EMPTY_OBSERVATION, (compute_closeness(miss, rules.throw.miss_scale) + won) / 2, won, False
    )


def compute_closeness(miss: float, scale: float) -> float:
    """Return exp(-miss / scale), which is 1 for a trajectory through the centre of the opening."""
    return math.exp(-miss / scale)


def compute_rating(miss: float) -> int:
    return max(BEST_RATING - int(miss / RATING_STEP), 1)


def _estimate_miss_distance(throw: Throw, step_record: StepRecord, rules: Rules) -> float:
    """Return the miss distance of `throw`, in m, from the ball filter's estimates."""
    joints, ball_measurements = (
        part.select_interval(throw.start_s - LEAD_IN, throw.end_s)
        for part in (step_record.joints, step_record.ball_measurements)
    )
    if throw.end_s <= throw.start_s or not (len(joints) and len(ball_measurements)):
        return math.inf
    first_record, *step_records = resample_recording(
        Recording((StepRecord(throw.end_s, joints, ball_measurements),), False, ""), _ESTIMATION_PERIOD
    )
    interpreter = Interpreter(rules, first_record)
    return min(float(interpreter.interpret_step(record).scene.miss[0]) for record in step_records)
