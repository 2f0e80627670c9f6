import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from domain.learning.sum_tree import SumTree

weight_lists = st.lists(st.just(0.0) | st.floats(1e-8, 1e8), min_size=1, max_size=40).filter(any)


def build_tree(weights):
    tree = SumTree(len(weights))
    tree.set_weights(np.arange(len(weights)), np.array(weights, float))
    return tree


@given(weight_lists)
def test_the_total_is_the_sum(weights):
    assert build_tree(weights).total == pytest.approx(sum(weights), rel=1e-12)


@given(weight_lists, st.floats(0, 1))
def test_no_position_finds_an_empty_slot(weights, share):
    tree = build_tree(weights)
    assert all(weights[index] > 0 for index in tree.find_indices(np.array([0, share * tree.total, tree.total])))


@given(st.lists(st.integers(0, 9), min_size=1, max_size=40).filter(any))
def test_interval_length_equals_weight(weights):
    found = build_tree(weights).find_indices(np.arange(sum(weights)) + 0.5)
    assert np.bincount(found, minlength=len(weights)).tolist() == weights


@pytest.mark.parametrize("capacity", [1025, 8193, 500_000])
def test_deep_tree_matches_cumulative_sum(rng, capacity):
    weights = 10 ** rng.uniform(-8, 8, capacity) * (rng.random(capacity) < 0.05)
    tree, filled = build_tree(weights), np.flatnonzero(weights)
    positions = rng.uniform(0, tree.total, 1000)
    assert tree.find_indices(positions).tolist() == weights.cumsum().searchsorted(positions).tolist()
    assert np.isin(tree.find_indices(np.append(weights.cumsum()[filled], [0, tree.total])), filled).all()


@pytest.mark.parametrize("capacity", [1000, 100_000])
def test_total_does_not_drift_after_extreme_updates(rng, capacity):
    tree = SumTree(capacity)
    tree.set_weights(rng.integers(5, size=100_000), 10 ** rng.uniform(-8, 8, 100_000))
    assert tree.total == pytest.approx(tree.get_weights(np.arange(5)).sum(), rel=1e-9)
    assert tree.find_indices(np.array([0.0, tree.total])).max() < 5
