"""The Gauss-Newton step that the fits share. They eliminate nuisance states, which SciPy's `least_squares` cannot."""

import numpy as np
from scipy.optimize import lsq_linear

from domain.arrays import Floats


def solve_bounded_step(information: Floats, gradient: Floats, low: Floats, high: Floats) -> Floats:
    """Return the step (P,) between `low` and `high` that minimizes ½ stepᵀ `information` step - `gradient`ᵀ step."""
    scale = 1 / np.sqrt(information.diagonal())
    factor = np.linalg.cholesky(information * np.outer(scale, scale))
    target = np.linalg.solve(factor, scale * gradient)
    return np.asarray(scale * lsq_linear(factor.T, target, (low / scale, high / scale), method="bvls").x)
