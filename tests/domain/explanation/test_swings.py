import attrs
import numpy as np
import pytest

from domain.explanation import swings
from domain.primitives.scoring import Throw
from tests.support.reporting import HANGING, IN_CUP, OPENING, RULES, create_recording

APEX = OPENING + np.array([0, 0.1, 0.05])
SWING, PAUSE = [HANGING, APEX, HANGING], [HANGING] * 7  # 1.5 s and 3.5 s: one attempt in total


def measure_swing_durations(recording):
    return [round(np.ptp(swing.joints.times)) for swing in swings.extract_failed_swings(recording, RULES)]


@pytest.mark.parametrize(
    ("waypoints", "success", "expected_durations"),
    [
        ([], True, []),
        ([*SWING, *PAUSE], True, [5]),
        ([*SWING, *PAUSE, *SWING, *PAUSE], True, [5, 5]),
        ([*SWING, *PAUSE, *SWING], False, [5, 5]),
        ([HANGING] * 10, True, [5]),
        ([HANGING] * 26, False, [5, 5, 5]),
        ([], False, [2]),
    ],
)
def test_every_failed_swing_is_found(waypoints, success, expected_durations):
    recording = create_recording(*waypoints, HANGING, APEX, end=IN_CUP) if success else create_recording(*waypoints)
    assert measure_swing_durations(attrs.evolve(recording, success=success)) == pytest.approx(expected_durations, abs=1)


def test_cut_episode_counts_only_if_the_ball_was_lost():
    recording = attrs.evolve(create_recording(), cut=True)
    assert measure_swing_durations(recording) == []
    (record,) = recording.step_records
    record = attrs.evolve(record, ball_measurements=record.ball_measurements.select_interval(0, 0.5))
    assert measure_swing_durations(attrs.evolve(recording, step_records=(record,))) == [2]


@pytest.mark.parametrize(("success", "expected_count"), [(False, 2), (True, 1)])
def test_throws_of_a_primitive_are_its_swings(success, expected_count):
    notes = Throw(0.5, 2.0).to_notes(1) | Throw(3.0, 4.5).to_notes(2)
    recording = attrs.evolve(create_recording(*PAUSE), notes=notes, success=success)
    assert measure_swing_durations(recording) == [2] * expected_count
    assert swings.extract_last_throw(recording).joints.times[0] == pytest.approx(2.5, abs=0.05)
