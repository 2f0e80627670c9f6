import functools

import pytest

from application.tuning.search import StageResult
from application.tuning.summary import TuningSummary
from application.tuning.trial import COMPLETE, FAILED, UNFINISHED, Trial, select_search_trials, should_prune
from domain.errors import DivergedError, InputError, WorkerDiedError
from tests.support.experiments import MemoryStudy, create_plan, run_search, score_by_noise


@pytest.fixture
def run_trials():
    return functools.partial(run_search, MemoryStudy().open_study)


def test_trial_overfitted_to_search_seed_does_not_replace_baseline(run_trials):
    search_seed = create_plan().plan_next_stage(Trial(1, {})).settings.seed
    summary = run_trials(
        3,
        lambda stage: StageResult(0.9 if stage.settings.seed == search_seed else 0.3 if stage.trial_number else 0.4, 1),
    )
    assert [trial.score for trial in summary.trials] == pytest.approx([0.4, 0.9, 0.9, 0.3, 0.3])
    assert summary.best is summary.start
    assert "No finalist clearly beat the start" in summary.format_conclusion()


@pytest.mark.parametrize(("seed_scores", "improved"), [((0.9, 0.3, 0.4), False), ((0.6, 0.55, 0.58), True)])
def test_improvement_must_exceed_standard_error(seed_scores, improved):
    start = Trial(0, {}, state=COMPLETE, scores=[0.5] * 12)
    finalist = Trial(2, {}, 1, COMPLETE, [score for score in seed_scores for _ in range(4)])
    assert finalist.score > start.score
    assert TuningSummary(create_plan(), [start, finalist], {}).improved == improved


def test_pruning_skips_initial_points_and_trials_that_match_best_trial():
    fast_trials = [Trial(number, {}, state=COMPLETE, scores=[0.2] * 4) for number in (0, 1)]
    slow_trial, best_trial = Trial(3, {}, scores=[0.0, 0.0]), Trial(2, {}, state=COMPLETE, scores=[0.0, 0.0, 0.5, 0.9])
    assert should_prune(slow_trial, fast_trials, initial_point_count=1)
    assert not should_prune(slow_trial, fast_trials, initial_point_count=4)
    assert not should_prune(slow_trial, [*fast_trials, best_trial], initial_point_count=1)


def test_score_rewards_early_learning():
    assert Trial(1, {}, scores=[0, 1, 1, 1]).score == pytest.approx(0.9)
    assert Trial(1, {}, scores=[0, 0, 0, 1]).score == pytest.approx(0.4)


def test_failures_are_recorded_and_search_continues(run_trials):
    deaths = iter([WorkerDiedError("died")])

    def run_stage(stage):
        errors = {0: DivergedError("not finite"), 1: WorkerDiedError("died")}
        return errors.get(stage.trial_number) or next(deaths, None) or score_by_noise(stage)

    summary = run_trials(3, run_stage)
    assert [(trial.state, trial.reason, trial.attempts) for trial in select_search_trials(summary.trials)] == [
        (FAILED, "not finite", 1),
        (FAILED, "died", 3),
        (COMPLETE, "", 2),
    ]
    assert (summary.start, summary.best.final_of) == (None, 2)


def test_invalid_starting_settings_raise_without_consuming_trial(run_trials):
    with pytest.raises(InputError, match="no demonstrations"):
        run_trials(2, lambda _: InputError("no demonstrations"))
    assert run_trials(2).counts == {COMPLETE: 2}


def test_deadline_reserves_time_for_final_and_search_resumes(run_trials):
    stages = []

    def run_stage(stage):
        stages.append(stage)
        return StageResult(stage.trial_number / 10, 10.0)

    first = run_trials(9, run_stage, clock=lambda: 10.0 * len(stages), deadline=215.0)
    assert 10.0 * len(stages) == 220
    assert [(trial.state, trial.final_of) for trial in first.trials] == [
        *[(COMPLETE, None)] * 3,
        (UNFINISHED, None),
        (COMPLETE, 2),
        (COMPLETE, 1),
    ]
    second = run_trials(5, run_stage)
    assert second.counts == {COMPLETE: 5}
    assert {trial.final_of for trial in second.final} == {None, 1, 2, 3, 6}
    assert len(stages) == sum(len(trial.scores) for trial in second.trials)
