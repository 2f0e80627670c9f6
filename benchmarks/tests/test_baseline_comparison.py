import itertools

import numpy as np
import pytest

from benchmarks.baseline_comparison.evaluator import Outcome, TimedEvaluator, TrialFinishedError
from benchmarks.baseline_comparison.results import Results, Trial
from benchmarks.baseline_comparison.snapshots import PolicySnapshot, Score, SnapshotRecorder, score_snapshots
from benchmarks.baseline_comparison.tasks import BenchmarkTask
from tests.support.gym_tasks import register_counter_task


def get_zero_actions(observations):
    return np.zeros((len(observations), 1), np.float32)


def start_evaluator(monkeypatch, target_score, time_limit):
    """Return a task with a return of 5, and its evaluator, whose clocks advance by 1 s per reading."""
    task, seconds = register_counter_task(monkeypatch), itertools.count()
    benchmark_task = BenchmarkTask("Counter-v0", target_score, min_evaluation_interval=100)
    evaluator = TimedEvaluator(benchmark_task, time_limit, read_clocks=lambda: np.full(2, float(next(seconds))))
    task.seeds.clear()
    evaluator.start_timer()
    return task, evaluator


def test_target_score_requires_all_seeds(monkeypatch):
    task, evaluator = start_evaluator(monkeypatch, target_score=5, time_limit=9)
    with pytest.raises(TrialFinishedError) as error:
        evaluator.evaluate_if_due(40, get_zero_actions)
    assert error.value.args[0] == Outcome(True, 40, 1, 1, 5)
    assert task.seeds == list(range(100))


def test_evaluation_is_untimed_and_the_time_limit_fails_the_trial(monkeypatch):
    task, evaluator = start_evaluator(monkeypatch, target_score=6, time_limit=3)
    evaluator.evaluate_if_due(0, get_zero_actions)
    evaluator.evaluate_if_due(50, get_zero_actions)
    with pytest.raises(TrialFinishedError) as error:
        evaluator.evaluate_if_due(60, get_zero_actions)
    assert error.value.args[0] == Outcome(False, 60, 3, 3, 5)
    assert task.seeds == [0, 1, 2, 3, 4] * 2


def test_results_reload_and_mark_timed_out_trials(tmp_path):
    for seed, reached in enumerate((True, False)):
        outcome = {"reached": reached, "steps": 1200, "cpu_seconds": 2, "wall_seconds": 3}
        Results(tmp_path / "results.jsonl").add_outcome(Trial("lander", False, "sbx-sac", seed), outcome)
    table = list(Results(tmp_path / "results.jsonl").format_table())
    assert "| lander | no | sbx-sac | 1,200 / > 1,200 | 2.0 / > 2.0 | 3.0 / > 3.0 |" in table


def test_snapshots_are_recorded_at_intervals_and_at_the_time_limit():
    wall_times = iter([100, 100.25, 100.5, 101, 101.25])
    recorder = SnapshotRecorder(1.25, read_clocks=lambda: next(wall_times) * np.array([2, 1]))
    recorder.start_timer()
    for step_count in range(3):
        recorder.record_if_due(step_count, lambda: get_zero_actions)
    with pytest.raises(TrialFinishedError):
        recorder.record_if_due(3, lambda: get_zero_actions)
    totals = [(snapshot.step_count, snapshot.cpu_seconds, snapshot.wall_seconds) for snapshot in recorder.snapshots]
    assert totals == [(0, 0.5, 0.25), (2, 2, 1), (3, 2.5, 1.25)]


@pytest.mark.parametrize(
    ("rates", "expected_index", "expected_rate"),
    [
        ([(0.1, 0.1), (1.0, 0.94), (0.9, 0.95), (1.0, 0.99), (0.5, 0.5)], 2, 0.99),
        ([(0.1, 0.1), (0.2, 0.2), (0.6, 0.5), (0.3, 0.3), (0.2, 0.2)], None, 0.5),
    ],
)
def test_only_the_full_episode_count_decides_the_target_and_the_best_rate(rates, expected_index, expected_rate):
    """`rates` holds each snapshot's screening rate and full rate, and stands in for its policy."""
    snapshots = [PolicySnapshot(index, 0, 0, pair) for index, pair in enumerate(rates)]
    first_success, best = score_snapshots(snapshots, lambda pair, episode_count: Score(pair[episode_count == 500], 0))
    assert (first_success and first_success.step_count, best.catch_rate) == (expected_index, expected_rate)
