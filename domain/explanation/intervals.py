"""Means with their 95 % intervals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from domain.statistics import compute_wilson_interval


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float


def estimate_rate(successes: Sequence[bool]) -> Estimate:
    return Estimate(sum(successes) / len(successes), *compute_wilson_interval(sum(successes), len(successes)))


def estimate_mean_rate(rates: Sequence[float], episode_count: int) -> Estimate:
    """Estimate the mean of several seeds' success `rates`, measured on `episode_count` episodes in total.

    The interval covers Student's over the seeds and Wilson's over the episodes: the first has zero width when the
    seeds happen to agree, and the second ignores the variance between seeds.
    """
    mean, student_low, student_high = estimate_mean(rates)
    wilson_low, wilson_high = compute_wilson_interval(round(mean * episode_count), episode_count)
    return Estimate(mean, max(min(student_low, wilson_low), 0.0), min(max(student_high, wilson_high), 1.0))


def estimate_mean(values: Sequence[float]) -> Estimate:
    """Return the mean of `values` with Student's t interval, which has zero width for a single value."""
    count, mean = len(values), float(np.mean(values))
    half_width = float(stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(count)) if count > 1 else 0.0
    return Estimate(mean, mean - half_width, mean + half_width)
