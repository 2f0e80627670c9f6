"""Learning curves with their 95 % intervals."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import attrs
import numpy as np

from application.reporting.history import RunHistory
from application.settings.layers import find_differences
from application.settings.training import TrainingSettings
from application.training.scoring import TestScore
from domain.arrays import Floats
from domain.explanation.intervals import Estimate, estimate_mean, estimate_mean_rate, estimate_rate
from domain.reports import EpisodeRow

_MAX_POINTS, _MIN_POINTS = 40, 4  # per curve
_MIN_EPISODES = 10  # per point, unless that leaves fewer than `_MIN_POINTS`


@attrs.frozen(eq=False)
class Curve:
    steps: Floats  # (P,) cumulative training steps
    estimates: Floats  # (P, 3): mean, low, high
    episode_counts: Floats  # (P,)


def compute_training_curve(rows: Sequence[EpisodeRow], measure: str) -> Curve:
    """Estimate the `EpisodeRow` field `measure` over consecutive bins of the training episodes in `rows`."""
    training_rows = [row for row in rows if row.kind == "train"]
    point_count = min(max(len(training_rows) // _MIN_EPISODES, _MIN_POINTS), _MAX_POINTS)
    edges = np.linspace(0, len(training_rows), point_count + 1).round().astype(int)
    return _build_curve(
        [training_rows[start:stop] for start, stop in itertools.pairwise(edges) if stop > start], measure
    )


def compute_test_curve(run: RunHistory, measure: str) -> Curve:
    return _build_curve(list_tests(run), measure)


def list_tests(run: RunHistory) -> list[list[EpisodeRow]]:
    """Return the rows of each test, in chronological order."""
    # Each training stage of a rehearsal starts with a test, at the same step count as the previous stage's last test.
    stage_boundaries = {row.total_steps for row in run.episodes} if run.settings.rehearsal.enabled else set()
    test_rows = (row for row in run.learning if row.kind == "test")
    tests: list[list[EpisodeRow]] = []
    for step_count, group in itertools.groupby(test_rows, lambda row: row.total_steps):
        rows = list(group)
        tests += _split_tests(rows, run.settings.training) if step_count in stage_boundaries else [rows]
    return tests


def _split_tests(rows: Iterable[EpisodeRow], settings: TrainingSettings) -> Iterator[list[EpisodeRow]]:
    """Separate consecutive tests by applying the trainer's termination rule to their rows."""
    score, test_rows = TestScore(), []
    for row in rows:
        score.add_episode(row)
        test_rows.append(row)
        if score.is_over(settings):
            yield test_rows
            score, test_rows = TestScore(), []
    if test_rows:
        yield test_rows


def compute_curve_over_seeds(runs: Sequence[RunHistory], measure: str) -> Curve:
    """Return the mean training curve of `runs` with its interval, or their mean test curve if they store only tests.

    A shorter run is extended with its last value.
    """
    if has_training_episodes(runs):
        curves = [compute_training_curve(run.learning, measure) for run in runs]
    else:
        curves = [compute_test_curve(run, measure) for run in runs]
    curves = [curve for curve in curves if len(curve.steps)]
    if len(curves) < 2:
        return curves[0] if curves else _build_curve([], measure)
    steps = np.linspace(max(curve.steps[0] for curve in curves), max(curve.steps[-1] for curve in curves), _MAX_POINTS)
    means = np.array([np.interp(steps, curve.steps, curve.estimates[:, 0]) for curve in curves])
    episode_counts = np.sum([np.interp(steps, curve.steps, curve.episode_counts) for curve in curves], axis=0)
    estimates = [
        estimate_mean_rate(column, round(count)) if measure == "success" else estimate_mean(column)
        for column, count in zip(means.T, episode_counts, strict=True)
    ]
    return Curve(steps, np.array(estimates), episode_counts)


def has_training_episodes(runs: Sequence[RunHistory]) -> bool:
    return any(row.kind == "train" for run in runs for row in run.learning)


def format_group_name(runs: Sequence[RunHistory]) -> str:
    return f"{runs[0].name} and {len(runs) - 1} more" if runs[1:] else runs[0].name


def group_by_settings(runs: Sequence[RunHistory]) -> list[list[RunHistory]]:
    """Group the runs of one origin whose settings differ only in `seed` and, for rehearsals, the fitted model."""
    groups: list[list[RunHistory]] = []
    for run in runs:
        group = next((group for group in groups if all(_differs_only_in_seed(run, other) for other in group)), None)
        if group:
            group.append(run)
        else:
            groups.append([run])
    return groups


def find_rig_differences(runs: Sequence[RunHistory]) -> list[str]:
    """Return the keys of `[rig]` and `[sim]` that are not equal in all `runs`, without their section."""
    keys = (key.partition(".") for run in runs[1:] for key in find_differences(runs[0].settings, run.settings))
    return sorted({name for section, _, name in keys if section in ("rig", "sim")})


def _differs_only_in_seed(run: RunHistory, other: RunHistory) -> bool:
    fitted_prefix = "model." if run.settings.rehearsal.enabled else ()
    differing_keys = {
        key for key in find_differences(run.settings, other.settings) if not key.startswith(fitted_prefix)
    }
    return differing_keys == {"seed"} and run.origin == other.origin


def _build_curve(groups: Sequence[Sequence[EpisodeRow]], measure: str) -> Curve:
    estimates = [_estimate_measure(group, measure) for group in groups]
    steps = np.array([group[-1].total_steps for group in groups], float)
    return Curve(steps, np.reshape(estimates, (-1, 3)), np.array([len(group) for group in groups], float))


def _estimate_measure(rows: Sequence[EpisodeRow], measure: str) -> Estimate:
    values = [getattr(row, measure) for row in rows]
    return estimate_rate(values) if measure == "success" else estimate_mean(values)
