import functools
import itertools
import signal

import attrs
import pytest

from application.tuning.trial import PRUNED
from entrypoints.wiring.tuning import open_tuning_study
from tests.support.experiments import NOISE_KEY, NOISE_SPACE, create_plan, run_search
from tests.support.tuning_processes import run_journaled_search, run_search_until_write, start_process


@pytest.fixture
def open_study(tmp_path):
    return functools.partial(open_tuning_study, tmp_path / "other.toml", None)


def test_search_prunes_finds_optimum_and_ranks_importance(open_study):
    plan = create_plan(space={"learner.dropout": {"low": 0.0, "high": 0.5}, **NOISE_SPACE})
    summary = run_search(open_study, 12, plan=plan)
    assert summary.counts.total() == 12
    assert summary.start.score == pytest.approx(0.5)
    assert summary.best.point[NOISE_KEY] == pytest.approx(0.7, abs=0.1)
    assert {len(trial.scores) for trial in summary.trials if trial.state == PRUNED} == {2}
    assert next(iter(summary.importance)) == NOISE_KEY


def test_conflicting_values_fail_their_trial_and_finite_space_is_not_repeated(open_study):
    space = {"game.period": {"choices": [0.16, 0.25]}, "game.move_time": {"choices": [0.15, 0.2]}}
    trials = [trial for trial in run_search(open_study, 50, plan=create_plan(space=space)).trials if not trial.final_of]
    points = [tuple(trial.point.values()) for trial in trials]
    assert sorted(points) == [(0.16, 0.15), (0.16, 0.2), (0.25, 0.15), (0.25, 0.2)]
    assert [point for point, trial in zip(points, trials, strict=True) if "move_time" in trial.reason] == [(0.16, 0.2)]


def test_kill_after_any_write_loses_and_duplicates_no_trial(open_study, tmp_path):
    # Each process survives one more write than the previous one, starting with table creation.
    for kill_count in itertools.count():
        with start_process(run_search_until_write, tmp_path, kill_count + 1) as process:
            process.join()
        if process.exitcode != -signal.SIGKILL:
            break
    assert process.exitcode == 0
    assert kill_count > 10
    stages = (tmp_path / "journal").read_text().splitlines()
    trials = run_journaled_search(tmp_path).trials
    assert (tmp_path / "journal").read_text().splitlines() == stages
    assert len(stages) - len(set(stages)) <= kill_count  # a kill repeats at most the stage in progress
    assert [attrs.evolve(trial, attempts=1) for trial in trials] == run_search(open_study, 3).trials
