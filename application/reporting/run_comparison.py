"""Selects the scores by which a report compares its runs."""

from collections.abc import Sequence

from application.reporting.comparison import Comparison, SeedGroup, collect_scores, compare_groups
from application.reporting.curves import format_group_name, group_by_settings
from application.reporting.history import RunHistory
from application.reporting.scores import Score, list_evaluation_scores
from application.reporting.thresholds import ThresholdOptions, list_finished_tests
from domain.game.recording import ORIGINS


def compare_runs(runs: Sequence[RunHistory], options: ThresholdOptions) -> list[Comparison]:
    """Return a comparison for each origin that has scores. Runs that differ only in their seed form one variant."""
    # Decided per task, since a run that never succeeds cannot show that its task defines success.
    tasks_with_success = {
        run.task
        for run in runs
        if run.knows_success or any(evaluation.success_rate is not None for evaluation in run.simulated_evaluations)
    }
    variants, comparisons = group_by_settings(runs), []
    for origin in ORIGINS:
        groups = [_build_group(variant, origin, options, variant[0].task in tasks_with_success) for variant in variants]
        if groups := [group for group in groups if group.scores]:
            comparisons.append(compare_groups(origin, groups))
    return comparisons


def _build_group(
    runs: Sequence[RunHistory], origin: str, options: ThresholdOptions, defines_success: bool
) -> SeedGroup:
    """Score `runs` by an evaluation that all of them have. Otherwise use their last tests, if those are of `origin`."""
    has_trained_here = runs[0].learning_origin == origin
    evaluations = {run: _index_evaluations(run, origin) for run in runs}
    scored_runs = [run for run in runs if has_trained_here or evaluations[run]]
    labels = (label for run in scored_runs for label in evaluations[run])
    shared_label = next((label for label in labels if all(label in evaluations[run] for run in scored_runs)), None)
    threshold, scores = options.select_threshold(defines_success) if has_trained_here else None, {}
    for run in scored_runs:
        tests = list_finished_tests(run) if has_trained_here else []
        success_rate = first_attempt_rate = mean_return = None
        if shared_label:
            score = evaluations[run][shared_label]
            success_rate, mean_return = score.success_rate.mean, score.mean_return.mean
            first_attempt_rate = score.first_attempt_rate
        elif tests:
            success_rate, mean_return = tests[-1].success, tests[-1].total_reward
            first_attempt_rate = tests[-1].first_attempt_rate
        if run_scores := collect_scores(
            success_rate if defines_success else None, first_attempt_rate, mean_return, threshold, tests
        ):
            scores[run.settings.seed] = run_scores
    return SeedGroup(runs[0].task_label, format_group_name(runs), shared_label or "Last test", threshold, scores)


def _index_evaluations(run: RunHistory, origin: str) -> dict[str, Score]:
    """Return the most relevant evaluation of `origin` for each label."""
    scores: dict[str, Score] = {}
    for score in list_evaluation_scores(run):
        if score.origin == origin:
            scores.setdefault(score.label, score)
    return scores
