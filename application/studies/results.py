"""Statistics of a study's runs: per-episode series, means over the seeds, and the comparison of its variants."""

import math
from collections.abc import Sequence
from pathlib import Path

import attrs
import numpy as np

from application.evaluation import Evaluation
from application.reporting.comparison import Comparison, SeedGroup, collect_scores, compare_groups
from application.reporting.history import RunHistory, RunProvenance
from application.reporting.thresholds import FinishedTest, ThresholdOptions, list_finished_tests
from application.studies.settings import StudySettings
from domain.arrays import Floats
from domain.explanation.intervals import Estimate, estimate_mean, estimate_mean_rate
from domain.seed_statistics import SeedScore, estimate_iqm

_CURVE_POINTS = 40


@attrs.frozen(eq=False)
class RunOutcome:
    """The training series and the evaluation of one run, with E training episodes."""

    seed: int
    run: Path
    measured: Floats  # (E,) the study's measure, for each training episode
    demonstrations_per_batch: Floats  # (E,) at the end of each training episode
    first_success: int | None  # 1-based index of the training episode
    evaluation: Evaluation
    tests: Sequence[FinishedTest] = ()
    provenance: Sequence[RunProvenance] = ()


@attrs.frozen(eq=False)
class VariantResults:
    """The finished runs of one variant in one panel."""

    panel: str
    variant: str
    outcomes: Sequence[RunOutcome]
    return_threshold: float | None = None


@attrs.frozen
class Summary:
    """Means over the seeds with 95 % confidence intervals. The field names are the columns of `summary.csv`.

    `whole_training` and `end_of_training` are means of `study.measure`. The bounds of a single run are NaN.
    """

    panel: str
    variant: str
    runs: int
    whole_training: Estimate | None  # None without a training episode
    end_of_training: Estimate | None
    evaluated_return: Estimate | None
    evaluated_success: Estimate | None  # None if the task does not define success
    first_attempt_rate: Estimate | None  # None for a Gymnasium task


def build_outcome(path: Path, run: RunHistory, evaluation: Evaluation, measure: str) -> RunOutcome:
    rows = [row for row in run.learning if row.kind == "train"]
    batches = np.array([(row.updates, row.demonstrations_per_batch) for row in run.updates] or [(0, np.nan)])
    return RunOutcome(
        seed=run.settings.seed,
        run=path,
        measured=np.array([getattr(row, measure) for row in rows], float),
        demonstrations_per_batch=np.interp([row.updates for row in rows], batches[:, 0], batches[:, 1]),
        first_success=next((number for number, row in enumerate(rows, 1) if row.success), None),
        evaluation=evaluation,
        tests=list_finished_tests(run),
        provenance=run.provenance,
    )


def compute_moving_mean(values: Floats, window: int) -> Floats:
    """Return the trailing mean (E,) of `values` (E,). The first `window - 1` means use fewer values."""
    sums, ends = np.cumsum([0, *values]), np.arange(1, len(values) + 1)
    starts = np.maximum(ends - window, 0)
    return np.asarray((sums[ends] - sums[starts]) / (ends - starts))


def stack_series(series: Sequence[Floats]) -> Floats:
    """Stack one series per seed into (seeds, E), truncated to the length E of the shortest."""
    episode_count = min(map(len, series))
    return np.array([values[:episode_count] for values in series])


def extract_test_series(outcome: RunOutcome, measure: str) -> tuple[list[int], Floats]:
    """Return the training steps before each test, and the test's mean of `measure` (tests,)."""
    return [test.total_steps for test in outcome.tests], np.array([getattr(test, measure) for test in outcome.tests])


def compute_iqm_curve(outcomes: Sequence[RunOutcome], measure: str) -> Floats:
    """Return the interquartile mean of the tests over the seeds, as rows (points, 4) of steps, IQM, low and high.

    Each run is interpolated between its tests, and extended with its last one.
    """
    series = [extract_test_series(outcome, measure) for outcome in outcomes if outcome.tests]
    if not series:
        return np.empty((0, 4))
    first_step = max(steps[0] for steps, _ in series)
    grid = np.unique([step for steps, _ in series for step in steps if step >= first_step])
    if len(grid) > _CURVE_POINTS:
        grid = np.linspace(grid[0], grid[-1], _CURVE_POINTS).round()
    values = np.array([np.interp(grid, *run_series) for run_series in series])
    estimates = [estimate_iqm([list(map(SeedScore, column))])[0] for column in values.T]
    return np.column_stack([grid, np.array(estimates)])


def summarize_variant(results: VariantResults, study: StudySettings) -> Summary:
    series = [outcome.measured for outcome in results.outcomes if len(outcome.measured)]
    evaluations = [outcome.evaluation for outcome in results.outcomes]
    return Summary(
        results.panel,
        results.variant,
        len(results.outcomes),
        _estimate_measure(series, study.measure),
        _estimate_measure([values[-study.window :] for values in series], study.measure),
        _estimate_over_seeds([item.mean_return for item in evaluations]),
        _estimate_evaluated_rate([(item.success_rate, item.episodes) for item in evaluations]),
        _estimate_evaluated_rate([(item.first_attempt_rate, item.episodes) for item in evaluations]),
    )


def compare_variants(variants: Sequence[VariantResults], study: StudySettings) -> Comparison:
    """Compare `variants` by the evaluations of their runs, and by their steps to the threshold."""
    outcomes = [(results.panel, outcome) for results in variants for outcome in results.outcomes]
    panels_with_success = {panel for panel, outcome in outcomes if outcome.evaluation.success_rate is not None}
    groups = []
    for results in variants:
        options = ThresholdOptions(study.success_threshold, results.return_threshold)
        threshold, scores = options.select_threshold(results.panel in panels_with_success), {}
        for outcome in results.outcomes:
            evaluation = outcome.evaluation
            scores[outcome.seed] = collect_scores(
                evaluation.success_rate, evaluation.first_attempt_rate, evaluation.mean_return, threshold, outcome.tests
            )
        groups.append(SeedGroup(results.panel, results.variant, "Evaluation", threshold, scores))
    return compare_groups("simulated", groups)


def _estimate_measure(series: Sequence[Floats], measure: str) -> Estimate | None:
    """Return the mean of `measure` over the seeds. `series` has one array (E,) per seed."""
    episode_count = sum(map(len, series)) if measure == "success" else None
    return _estimate_over_seeds([float(values.mean()) for values in series], episode_count)


def _estimate_evaluated_rate(rates: Sequence[tuple[float | None, int]]) -> Estimate | None:
    """`rates` holds each seed's rate, or None if it has none, and its episode count."""
    episode_count = sum(count for rate, count in rates if rate is not None)
    return _estimate_over_seeds([rate for rate, _ in rates if rate is not None], episode_count)


def _estimate_over_seeds(values: Sequence[float], episode_count: int | None = None) -> Estimate | None:
    """Return the mean of `values`. With `episode_count`, they are rates measured on that many episodes in total."""
    if len(values) < 2:
        return Estimate(values[0], math.nan, math.nan) if values else None
    return estimate_mean_rate(values, episode_count) if episode_count else estimate_mean(values)
