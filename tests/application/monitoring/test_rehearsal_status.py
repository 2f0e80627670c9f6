import attrs
import pytest

from application.monitoring.rehearsal_status import build_rehearsal_status, format_verdict
from application.settings.layers import resolve
from domain.explanation.misses import CAUSES, classify_miss
from domain.reports import EpisodeRow
from tests.support.reporting import InMemoryArchive, create_history, create_recording

TABLE = {"preset": "rehearse", "training": {"episodes": 10}, "rehearsal": {"probes": 2, "catches_in_a_row": 3}}
ROWS = [
    EpisodeRow(number, kind, 5, 0.0, success, step_count, 0, seconds)
    for number, (kind, success, step_count, seconds) in enumerate(
        [("probe", False, 0, 40), ("probe", False, 0, 60), ("test", False, 900, 500), ("test", True, 900, 520)], 1
    )
]


def build_status(rows, result=None):
    run = create_history(TABLE, rows, origin="real")
    return build_rehearsal_status(run, InMemoryArchive(run, create_recording()), result, None)


def test_status_has_the_episodes_and_time_left_and_each_miss_with_its_replay():
    status = build_status(ROWS)
    assert (status.remaining_count, status.robot_seconds_left, status.catch_count, status.verdict) == (6, 120, 1, "")
    (miss,) = status.misses
    assert (miss.label, miss.explanation) == ("test episode 3", CAUSES[classify_miss(miss.recording, status.rules)])
    frames = status.build_replay(miss).frames
    assert frames[25].time - frames[0].time == pytest.approx(1)


@pytest.mark.parametrize(
    ("rows", "task", "is_connected", "expected_stage"),
    [
        ([], "", False, "Probe"),
        ([ROWS[0], attrs.evolve(ROWS[1], kind="cut")], "Robot episodes", True, "Probe"),
        (ROWS[:2], "Calibrating", False, "Fit"),
        (ROWS[:2], "Training", False, "Practice"),
        (ROWS[:2], "", True, "Trial"),
    ],
)
def test_stage_follows_from_the_rows_and_the_job(rows, task, is_connected, expected_stage):
    assert build_status(rows).infer_stage(task, is_connected=is_connected) == expected_stage


@pytest.mark.parametrize(
    ("result", "expected_start", "is_proven"),
    [
        ({"catches_in_a_row": 3}, "Proven", True),
        ({"catches_in_a_row": 2}, "Not proven", False),
        ({"catches_in_a_row": 3, "verdict": "Its own.", "proven": False}, "Its own.", False),
    ],
)
def test_verdict_is_the_results_own_or_follows_from_its_catches(result, expected_start, is_proven):
    verdict = format_verdict(result, resolve(TABLE))
    assert (verdict[0][: len(expected_start)], verdict[1]) == (expected_start, is_proven)
