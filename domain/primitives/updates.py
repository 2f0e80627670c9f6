"""The update rules of episodic policy search, for N rollouts of T steps and P parameters.

`scores` (N, T, P) are the gradients of each step's log-policy, and `rewards` are (N, T).
"""

import numpy as np

from domain.arrays import Floats

_RIDGE = 1e-3  # relative to the mean eigenvalue; regularizes regressions with fewer rollouts than parameters


def compute_reinforce_gradient(scores: Floats, rewards: Floats) -> Floats:
    """Return the gradient (P,): the mean of (return - baseline) × summed score (Williams, 1992)."""
    return _average_with_baseline(scores.sum(axis=1), rewards.sum(axis=1)[:, None])


def compute_gpomdp_gradient(scores: Floats, rewards: Floats) -> Floats:
    """Return the gradient (P,), crediting each reward only to preceding actions (Baxter and Bartlett, 2001)."""
    gradient: Floats = _average_with_baseline(scores.cumsum(axis=1), rewards[..., None]).sum(axis=0)
    return gradient


def compute_natural_gradient(scores: Floats, rewards: Floats) -> Floats:
    """Return the inverse Fisher matrix times the gradient (P,): episodic natural actor-critic (Peters et al., 2005)."""
    return _fit_ridge_coefficients(scores.sum(axis=1), rewards.sum(axis=1))


def compute_finite_difference_gradient(perturbations: Floats, returns: Floats) -> Floats:
    """Return the gradient (P,) by regressing `returns` (N,) on the parameter `perturbations` (N, P)."""
    return _fit_ridge_coefficients(perturbations, returns)


def compute_importance_weights(returns: Floats, best: int) -> Floats:
    """Return weights (N,) proportional to the excess of the `best` highest `returns` over the next highest.

    The weights sum to 1 or are all 0.
    """
    baseline = np.sort(returns)[::-1][min(best, len(returns) - 1)]
    excess = (returns - baseline).clip(0)
    weights: Floats = excess / (excess.sum() or 1.0)
    return weights


def compute_power_update(parameters: Floats, sampled_parameters: Floats, weights: Floats) -> Floats:
    """Return `parameters` plus the weighted mean of their offsets to `sampled_parameters` (Kober and Peters, 2008)."""
    updated: Floats = parameters + np.tensordot(weights, sampled_parameters - parameters, axes=1)
    return updated


def solve_reward_weighted_regression(
    prior: Floats, features: Floats, actions: Floats, weights: Floats, prior_precision: Floats | float = 0.0
) -> Floats:
    """Return the linear map (F, D) from `features` (S, F) to `actions` (S, D), by least squares with `weights` (S,).

    Directions that the samples do not constrain keep the value in `prior`, whose precision is `prior_precision` (F, F)
    (Peters and Schaal, 2007).
    """
    weighted = features.T * weights
    change = np.linalg.lstsq(weighted @ features + prior_precision, weighted @ (actions - features @ prior))[0]
    return np.asarray(prior + change, np.float64)


def _average_with_baseline(eligibilities: Floats, returns: Floats) -> Floats:
    """Return the mean over rollouts of eligibility × (return - baseline), with the minimum-variance baseline."""
    returns = returns - returns[0]  # so that equal returns give exactly 0
    squares = np.square(eligibilities)
    baseline = (squares * returns).sum(axis=0) / np.maximum(squares.sum(axis=0), np.finfo(float).tiny)
    mean: Floats = (eligibilities * (returns - baseline)).mean(axis=0)
    return mean


def _fit_ridge_coefficients(inputs: Floats, returns: Floats) -> Floats:
    """Return the ridge regression coefficients of `returns` on `inputs`. The unpenalized intercept is the baseline."""
    centred = inputs - inputs.mean(axis=0)
    normal = centred.T @ centred
    ridge = _RIDGE * normal.trace() / len(normal) + np.finfo(float).tiny
    return np.linalg.solve(normal + ridge * np.eye(len(normal)), centred.T @ (returns - returns[0]))
