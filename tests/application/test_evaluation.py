import pytest

from application.evaluation import EpisodeScore, get_first_attempt_steps, summarize_scores
from application.settings.layers import resolve


@pytest.mark.parametrize(
    ("table", "expected_rate"), [({}, 2 / 5), ({"preset": "power"}, 1 / 5), ({"env": "Pendulum-v1"}, None)]
)
def test_first_attempt_rate_counts_catches_within_the_step_limit(table, expected_rate):
    outcomes = [(1, True), (10, True), (11, True), (1, False), (100, False)]
    scores = [EpisodeScore(0.0, step_count, success) for step_count, success in outcomes]
    evaluation = summarize_scores(scores, 3, get_first_attempt_steps(resolve(table)))
    assert (evaluation.success_rate, evaluation.first_attempt_rate) == (3 / 5, expected_rate)
