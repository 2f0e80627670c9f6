"""Confidence interval of a success rate."""

import math
from statistics import NormalDist

_Z95 = NormalDist().inv_cdf(0.975)


def compute_wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """Return the 95 % Wilson score interval. The closed form avoids the slow import of `scipy.stats`."""
    centre = successes + _Z95**2 / 2
    half_width = _Z95 * math.sqrt(successes * (trials - successes) / trials + _Z95**2 / 4)
    total = trials + _Z95**2
    return max(0.0, (centre - half_width) / total), min(1.0, (centre + half_width) / total)
