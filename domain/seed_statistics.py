"""Statistics over training seeds, as defined by Agarwal et al. 2021 (rliable), extended to right-censored scores.

A stratum holds the scores of one task. `scipy.stats` is slow to import, so each function imports it on demand.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from domain.arrays import Floats
from domain.explanation.intervals import Estimate

# A percentile interval lies within the range of the scores, which covers the median with probability 1 - 2^(1 - n).
MIN_SEED_COUNT = 5

_IQM_RESAMPLES, _IMPROVEMENT_RESAMPLES = 10_000, 2000
_UNBOUNDED = 1e200  # represents infinity, which would make the interpolation of percentiles return NaN
_OVERFLOW = 1e100  # a statistic above this value includes `_UNBOUNDED`


class SeedScore(NamedTuple):
    value: float
    is_censored: bool = False  # the true score is unknown, and greater than `value`


type Stratum = Sequence[SeedScore]


def estimate_iqm(strata: Sequence[Stratum]) -> tuple[Estimate, bool]:
    """Return the interquartile mean of the pooled `strata`, and whether censoring makes it only a lower bound.

    The interquartile mean is monotonic in each score. So the interval takes its lower end from the censoring values,
    and its upper end, which may be infinite, from unbounded ones.
    """
    from scipy.stats import trim_mean

    def estimate_bound(bound_index: int) -> Estimate:
        def compute_iqm(*resamples: Floats) -> Floats:
            return np.asarray(trim_mean(np.concatenate([bounds[bound_index] for bounds in resamples], -1), 0.25, -1))

        return _bootstrap_statistic(strata, compute_iqm, _IQM_RESAMPLES)

    lower = estimate_bound(0)
    upper = estimate_bound(1) if any(score.is_censored for stratum in strata for score in stratum) else lower
    return Estimate(lower.mean, lower.low, math.inf if upper.high > _OVERFLOW else upper.high), upper.mean > lower.mean


def estimate_improvement(pairs: Sequence[tuple[Stratum, Stratum]]) -> Estimate:
    """Return P(X > Y) + P(X = Y) / 2, averaged over the tasks. `pairs` holds the scores of X and of Y on each task.

    Two scores whose order censoring leaves unknown count as a tie, as in Gehan's test.
    """
    from scipy.stats import mannwhitneyu

    def compute_win_rate(x: Floats, y: Floats) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):  # the unused p-value is undefined if all scores are equal
            return np.asarray(mannwhitneyu(x, y, axis=-1, method="asymptotic").statistic / (x.shape[-1] * y.shape[-1]))

    def compute_probability(*resamples: Floats) -> Floats:
        # A pair of unknown order is a loss in the worst case and a win in the best case, so it averages to a tie.
        win_rates = [
            compute_win_rate(x, y[::-1]).mean(axis=0) for x, y in zip(resamples[::2], resamples[1::2], strict=True)
        ]
        return np.asarray(np.mean(win_rates, axis=0))

    strata = [stratum for pair in pairs for stratum in pair]
    return _bootstrap_statistic(strata, compute_probability, _IMPROVEMENT_RESAMPLES)


def _bootstrap_statistic(strata: Sequence[Stratum], statistic: Callable[..., Floats], resample_count: int) -> Estimate:
    """Return `statistic` with its 95 % stratified percentile interval, which is NaN below `MIN_SEED_COUNT`.

    `statistic` receives the lower and upper bounds (2, ..., seeds) of each stratum, and reduces the outer two axes.
    """
    from scipy.stats import bootstrap

    all_bounds = [_build_bounds(stratum) for stratum in strata]
    value = float(statistic(*all_bounds))
    if min(map(len, strata)) < MIN_SEED_COUNT:
        return Estimate(value, math.nan, math.nan)

    def apply_to_indices(*all_indices: Floats, axis: int) -> Floats:
        return statistic(
            *(bounds[:, indices.astype(int)] for bounds, indices in zip(all_bounds, all_indices, strict=True))
        )

    with np.errstate(over="ignore"):  # the unused standard error squares `_UNBOUNDED`
        low, high = bootstrap(
            [np.arange(len(stratum)) for stratum in strata],
            apply_to_indices,
            n_resamples=resample_count,
            vectorized=True,
            method="percentile",
            rng=np.random.default_rng(0),
        ).confidence_interval
    return Estimate(value, float(low), float(high))


def _build_bounds(stratum: Stratum) -> Floats:
    """Return the bounds (2, seeds) of the true scores, sorted so that resamples are independent of the input order."""
    return np.transpose(
        [
            (math.nextafter(value, math.inf), _UNBOUNDED) if is_censored else (float(value), float(value))
            for value, is_censored in sorted(stratum)
        ]
    )
