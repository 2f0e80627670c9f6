import attrs
import numpy as np
import pytest

from domain.cross_entropy import CrossEntropySearch

SEARCH = CrossEntropySearch(iteration_count=20, candidate_count=60, elite_count=8, initial_std=1.0)


def test_search_finds_minimum_within_bounds(rng):
    result = SEARCH.minimize_cost(lambda points: np.abs(points - (0.3, -2)).sum(axis=1), np.zeros(2), rng)
    assert result.mean == pytest.approx([0.3, -1], abs=0.01)
    assert result.best_cost == np.abs(result.best - (0.3, -2)).sum()


def test_elitism_retains_optimal_initial_mean(rng):
    search = attrs.evolve(SEARCH, elitism=True)
    assert search.minimize_cost(lambda points: np.abs(points).sum(axis=1), np.zeros(5), rng).best_cost == 0
