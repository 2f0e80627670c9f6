"""Dynamic movement primitives: a critically damped spring towards a goal, plus a learned forcing term.

    y'' = α (β (goal − (goal − start) x + f − y) − y'),    x = 0.01 ** s,    f = features(s) @ weights

Time s runs from 0 to 1, so a primitive can be executed at any speed. As in Hoffmann et al. (2009), f is not scaled by
the distance to the goal, so the goal may equal the start. f has the unit of y and shifts the spring's equilibrium.
"""

import functools

import attrs
import numpy as np
from scipy.linalg import toeplitz

from domain.arrays import Floats

_FREQUENCY = 12.5  # natural frequency in rad per unit of s: α = 25 and β = α / 4
_FINAL_PHASE = 0.01
_WIDTH = 0.6  # of a basis function, in spacings of their centres
_RIDGE = 1e-8


@attrs.frozen(eq=False)
class Primitive:
    start: Floats  # (D,)
    goal: Floats  # (D,)
    weights: Floats  # (bases, D)

    @classmethod
    def fit_to_path(cls, path: Floats, basis_count: int) -> Primitive:
        """Fit the uniformly sampled positions `path` (T + 1, D) directly; their second differences are too noisy."""
        step_count, unforced = len(path) - 1, cls(path[0], path[-1], np.zeros((basis_count, path.shape[1])))
        design_matrix = _compute_spring_response(step_count) @ compute_features(step_count, basis_count)
        normal = design_matrix.T @ design_matrix + _RIDGE * step_count * np.eye(basis_count)
        weights = np.linalg.solve(normal, design_matrix.T @ (path[1:] - unforced.compute_path(step_count)))
        return attrs.evolve(unforced, weights=np.asarray(weights, np.float64))

    def compute_path(self, step_count: int, noise: Floats | float = 0.0) -> Floats:
        """Return the positions (step_count, D) after each uniform step, with `noise` added to the forcing term."""
        equilibrium = np.outer(1 - _FINAL_PHASE ** _compute_midpoints(step_count), self.goal - self.start)
        return self.start + _compute_spring_response(step_count) @ (
            equilibrium + compute_features(step_count, len(self.weights)) @ self.weights + noise
        )


@functools.lru_cache(maxsize=64)
def compute_features(step_count: int, basis_count: int) -> Floats:
    """Return (step_count, basis_count): normalized Gaussians times the phase relative to each centre."""
    centre_offsets = _compute_midpoints(step_count)[:, None] - np.linspace(0, 1, basis_count)
    gaussians = np.exp(-0.5 * np.square(centre_offsets * (basis_count - 1) / _WIDTH))
    scaled: Floats = gaussians / gaussians.sum(axis=1, keepdims=True) * _FINAL_PHASE**centre_offsets
    return scaled


@functools.lru_cache(maxsize=64)
def _compute_spring_response(step_count: int) -> Floats:
    """Return the spring's exact response (step_count, step_count) to one-step unit shifts of its equilibrium."""
    scaled_time = _FREQUENCY * np.linspace(0, 1, step_count + 1)
    response: Floats = toeplitz(np.diff(1 - (1 + scaled_time) * np.exp(-scaled_time)), np.zeros(step_count))
    return response


def _compute_midpoints(step_count: int) -> Floats:
    return (np.arange(step_count) + 0.5) / step_count
