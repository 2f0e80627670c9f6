"""Permutation importance of a policy's inputs."""

from collections.abc import Callable

import numpy as np

from domain.arrays import Floats, Floats32


def compute_attribution(
    actor: Callable[[Floats32], Floats32], observations: Floats32, rng: np.random.Generator
) -> Floats:
    """Return (inputs, actions): each action's mean absolute change, as a fraction of its range, per permuted input.

    One column of `observations` (N, inputs) is permuted at a time. The result is therefore independent of the inputs'
    units, and 0 for a constant column.
    """

    def compute_actions(batch: Floats32) -> Floats32:
        return np.array([actor(observation) for observation in batch])

    observations = rng.permutation(observations)
    baseline_actions, effects = compute_actions(observations), []
    for index in range(observations.shape[1]):
        shuffled = observations.copy()
        shuffled[:, index] = np.roll(observations[:, index], 1)
        effects.append(np.abs(compute_actions(shuffled) - baseline_actions).mean(axis=0) / 2)
    return np.array(effects, np.float64)
