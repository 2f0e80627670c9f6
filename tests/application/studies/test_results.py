from pathlib import Path

import numpy as np
import pytest

from application.evaluation import Evaluation
from application.studies.results import RunOutcome, VariantResults, compute_moving_mean, summarize_variant
from application.studies.settings import StudySettings


def test_zero_success_interval_depends_on_episode_count():
    evaluation = Evaluation(2, 0.0, 0.0, None, 1, 0)
    outcomes = [RunOutcome(seed, Path(), np.zeros(10), np.zeros(10), None, evaluation) for seed in (1, 2)]
    summary = summarize_variant(VariantResults("", "", outcomes), StudySettings(measure="success", window=5))
    # Wilson's intervals for 0 of 4, of 10 and of 20
    assert summary.evaluated_success == pytest.approx((0, 0, 0.4899), abs=1e-4)
    assert summary.end_of_training == pytest.approx((0, 0, 0.2775), abs=1e-4)
    assert summary.whole_training == pytest.approx((0, 0, 0.1611), abs=1e-4)


def test_moving_mean_uses_trailing_window():
    assert compute_moving_mean(np.array([2.0, 4, 9, 1]), 2).tolist() == [2, 3, 6.5, 5]


def test_intervals_use_student_t_over_seeds():
    outcomes = [
        RunOutcome(seed, Path(), np.array([0.0, seed]), np.zeros(2), None, Evaluation(10, seed, seed / 3, None, 1, 0))
        for seed in (1, 2, 3)
    ]
    summary = summarize_variant(VariantResults("", "", outcomes), StudySettings(window=1))
    assert summary.whole_training.mean == 1
    assert summary.end_of_training == pytest.approx((2, 2 - 4.3027 / 3**0.5, 2 + 4.3027 / 3**0.5), abs=1e-4)
    assert summary.evaluated_success == pytest.approx((2 / 3, 0, 1))
