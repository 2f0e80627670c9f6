import attrs
import pytest

from application.rehearsal.verdict import Evidence, build_verdict, count_swings
from domain.game.recording import Recording


def create_trial(step_count, success=True):
    return Recording((None,) * (step_count + 1), success, "virtual")


PROVEN = Evidence([create_trial(7)] * 8, 10, 8, 8, (0.99, 0.95), True, (), "")


@pytest.mark.parametrize(
    ("step_count", "success", "expected"),
    [(7, True, 1), (10, True, 1), (11, True, 2), (27, True, 2), (49, True, 3), (100, False, 5), (15, False, 1)],
)
def test_late_catch_counts_the_failed_swings(step_count, success, expected):
    assert count_swings(create_trial(step_count, success)) == expected


def test_robot_count_comes_first_and_practice_is_labelled_simulated():
    verdict = build_verdict(PROVEN)
    robot_line, simulated_line, conclusion = verdict.text.splitlines()
    assert "8 of 8 swings (95 % interval 68% to 100%)" in robot_line
    assert simulated_line == "Simulated: 99.0% catches, 95.0% at the first attempt."
    assert conclusion.startswith("Proven")
    assert (verdict.is_proven, verdict.predicted_rate) == (True, 0.99)


def test_eight_catches_with_three_late_ones_are_not_a_proof():
    trials = [create_trial(49)] * 3 + [create_trial(7)] * 5
    verdict = build_verdict(attrs.evolve(PROVEN, trials=trials, streak=5, diagnosis="6 of 6 failed swings: too low."))
    assert (verdict.is_proven, verdict.predicted_rate) == (False, None)
    for expected in ("8 of 14 swings", "only 5 of 8 at the first attempt", "too low", "--episodes 13"):
        assert expected in verdict.text


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"is_calibrated": False}, "not fitted"),
        ({"trials": [], "streak": 0}, "has not confirmed"),
        ({"unexplained": ["The servos deviate."]}, "The servos deviate."),
    ],
)
def test_prediction_is_withheld_with_its_reason(changes, reason):
    verdict = build_verdict(attrs.evolve(PROVEN, **changes))
    assert verdict.predicted_rate is None
    assert reason in verdict.text
