"""Estimates the tracker's position noise and latency jitter."""

import attrs
import numpy as np

from domain.arrays import Floats

_ITERATION_COUNT = 8
_MIN_STD = np.array([5e-4, 5e-4, 5e-4, 1e-3])  # floor from encoder quantization and time discretization
_MAX_STD = 0.2
_PRIOR_WEIGHT = 10  # weight of the prior estimate, in measurements
_OUTLIER_THRESHOLD = 25.0  # squared normalized error above which a measurement is a false detection


@attrs.frozen(eq=False)
class Noise:
    """Standard deviations (4,) and their standard errors: the observer's x, y and z in m, then the latency in s."""

    deviations: Floats
    uncertainty: Floats


def fit_noise(errors: Floats, velocities: Floats, covariances: Floats | float, prior_std: Floats) -> Noise:
    """Return the maximum-likelihood noise, by Fisher scoring.

    `errors` and ball `velocities` are (M, 3) in the observer's frame. `covariances` (M, 3, 3) are those of the
    predictions from which `errors` are measured.
    """
    directions = np.concatenate([np.broadcast_to(np.eye(3), (len(errors), 3, 3)), velocities[:, None]], axis=1)
    variances = np.maximum(prior_std, _MIN_STD) ** 2
    for _ in range(_ITERATION_COUNT):
        precisions = np.linalg.inv((directions.swapaxes(1, 2) * variances) @ directions + covariances)
        weighted_errors = (precisions @ errors[..., None])[..., 0]
        inliers = (weighted_errors * errors).sum(axis=1) < _OUTLIER_THRESHOLD
        projections = (directions @ weighted_errors[..., None])[inliers, :, 0]
        overlaps = (directions @ precisions @ directions.swapaxes(1, 2))[inliers]
        prior = _PRIOR_WEIGHT / variances**2
        information = np.square(overlaps).sum(axis=0) + np.diag(prior)
        score = np.square(projections).sum(axis=0) - np.einsum("mii->i", overlaps) + prior * (prior_std**2 - variances)
        variances = (
            (variances + np.linalg.solve(information, score)).clip(variances / 10).clip(_MIN_STD**2, _MAX_STD**2)
        )
    deviations = np.sqrt(variances)
    return Noise(deviations, np.sqrt(2 * np.linalg.inv(information).diagonal()) / (2 * deviations))
