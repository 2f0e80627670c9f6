"""TPE sampling and parameter importance over the trials of a study."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from application.tuning.space import Choices, Interval, Point, Space
from application.tuning.trial import COMPLETE, FAILED, PRUNED, UNFINISHED, Trial

STATES = {
    UNFINISHED: TrialState.RUNNING,
    COMPLETE: TrialState.COMPLETE,
    PRUNED: TrialState.PRUNED,
    FAILED: TrialState.FAIL,
}

_STARTUP_TRIAL_COUNT = 2  # few, because a study may have only a dozen trials and starts from presets
_RANDOM_POINT_COUNT = 200
_SIGNIFICANT_DIGITS = 3  # keeps the written settings readable
_MIN_IMPORTANCE_TRIAL_COUNT = 8
_IMPORTANCE_QUANTILE = 0.25


def create_frozen_trial(point: Point, space: Space, **fields: Any) -> FrozenTrial:
    """Convert `point` to an Optuna trial, clipping numbers to `space` and omitting choices outside it."""
    params = {}
    for key, dimension in space.items():
        if isinstance(dimension, Interval):
            params[key] = min(max(point[key], dimension.low), dimension.high)
        elif point[key] in dimension.choices:
            params[key] = json.dumps(point[key])
    return optuna.create_trial(
        params=params, distributions={key: _create_distribution(space[key]) for key in params}, **fields
    )


def suggest_points(trials: Sequence[Trial], space: Space, seed: int) -> Iterator[Point]:
    """Yield a TPE sample, then random points. Sampling is in memory, so the database never holds a partial trial."""
    seed = int(np.random.default_rng([seed, len(trials)]).integers(2**32))
    study = _build_ranked_study(trials, space)
    study.add_trials(
        create_frozen_trial(trial.point, space, state=TrialState.RUNNING)
        for trial in trials
        if trial.state == UNFINISHED
    )
    study.sampler = optuna.samplers.TPESampler(n_startup_trials=_STARTUP_TRIAL_COUNT, seed=seed)
    yield _sample_point(study, space)
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))
    yield from (_sample_point(study, space) for _ in range(_RANDOM_POINT_COUNT))


def compute_importance(trials: Sequence[Trial], space: Space) -> dict[str, float]:
    study = _build_ranked_study(trials, space)
    if len(study.trials) < _MIN_IMPORTANCE_TRIAL_COUNT or len({trial.score for trial in trials if trial.scores}) < 2:
        return {}
    evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=_IMPORTANCE_QUANTILE)
    return optuna.importance.get_param_importances(study, evaluator=evaluator)


def _build_ranked_study(trials: Sequence[Trial], space: Space) -> optuna.Study:
    """Return a study of the finished trials valued by rank: by stage count, then by score, with failures last."""

    def compute_rank_key(trial: Trial) -> tuple[int, float]:
        return (0, 0.0) if trial.state == FAILED else (len(trial.scores), trial.score)

    finished = [trial for trial in trials if trial.state != UNFINISHED]
    ranks = {value: rank for rank, value in enumerate(sorted(set(map(compute_rank_key, finished))))}
    study = optuna.create_study(direction="maximize")
    study.add_trials(
        create_frozen_trial(trial.point, space, value=ranks[compute_rank_key(trial)]) for trial in finished
    )
    return study


def _sample_point(study: optuna.Study, space: Space) -> Point:
    params = study.ask({key: _create_distribution(dimension) for key, dimension in space.items()}).params
    return {key: _convert_parameter(params[key], dimension) for key, dimension in space.items()}


def _convert_parameter(param: Any, dimension: Interval | Choices) -> Any:
    if isinstance(dimension, Choices):
        return json.loads(param)
    if isinstance(param, int):
        return param
    scale = min(abs(param), dimension.high - dimension.low) or 1.0
    return min(
        max(round(param, _SIGNIFICANT_DIGITS - 1 - int(np.floor(np.log10(scale)))), dimension.low), dimension.high
    )


def _create_distribution(dimension: Interval | Choices) -> BaseDistribution:
    if isinstance(dimension, Choices):
        return CategoricalDistribution([json.dumps(choice) for choice in dimension.choices])
    if isinstance(dimension.low, int):
        return IntDistribution(dimension.low, int(dimension.high), dimension.log)
    return FloatDistribution(dimension.low, dimension.high, dimension.log)
