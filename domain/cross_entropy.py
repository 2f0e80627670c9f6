"""The cross-entropy method (CEM) with a diagonal Gaussian, for arrays bounded to [-1, 1]."""

from collections.abc import Callable

import attrs
import numpy as np

from domain.arrays import Floats


@attrs.frozen(eq=False)
class CrossEntropyResult:
    mean: Floats  # of the last iteration's elite
    best: Floats  # the last iteration's lowest-cost candidate
    best_cost: float


@attrs.frozen(kw_only=True)
class CrossEntropySearch:
    iteration_count: int
    candidate_count: int
    elite_count: int
    initial_std: float
    min_std: float = 0.0
    elitism: bool = False  # whether the previous best candidate and the mean replace two of the samples

    def minimize_cost(
        self, compute_costs: Callable[[Floats], Floats], initial_mean: Floats, rng: np.random.Generator
    ) -> CrossEntropyResult:
        """Minimize `compute_costs`, which maps candidates (N, *initial_mean.shape) to costs (N,)."""
        result, std = (
            CrossEntropyResult(initial_mean, initial_mean, np.inf),
            np.full_like(initial_mean, self.initial_std),
        )
        for _ in range(self.iteration_count):
            candidates = (result.mean + std * rng.standard_normal((self.candidate_count, *std.shape))).clip(-1, 1)
            if self.elitism:
                candidates[0], candidates[1] = result.best, result.mean
            costs = compute_costs(candidates)
            elite = candidates[costs.argsort()[: self.elite_count]]
            result = CrossEntropyResult(elite.mean(axis=0), elite[0], float(costs.min()))
            std = np.maximum((std + elite.std(axis=0)) / 2, self.min_std)  # smoothing delays premature convergence
        return result
