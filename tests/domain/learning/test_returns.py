import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from domain.episode import EpisodeBatch
from domain.learning.returns import compute_n_step_returns

reward_lists = st.lists(st.floats(-100, 100, width=32), min_size=1, max_size=30).map(lambda r: np.array(r, np.float32))


def create_batch(rewards, terminated, lengths=None):
    return EpisodeBatch(None, None, rewards, np.array(lengths or [len(rewards)]), np.atleast_1d(terminated), None)


def test_windows_end_with_their_own_episode():
    episodes = create_batch(np.array([1, 2, 4, 8, 16], np.float32), [True, False], lengths=[2, 3])
    returns = compute_n_step_returns(episodes, discount=0.5, n=2)
    assert returns.reward_sums.tolist() == [2, 2, 8, 16, 16]
    assert returns.discounts.tolist() == [0, 0, 0.25, 0.25, 0.5]
    assert (returns.start_indices.tolist(), returns.end_indices.tolist()) == ([0, 1, 3, 4, 5], [2, 2, 5, 6, 6])


@pytest.mark.parametrize(("terminated", "factors"), [(False, [0.125, 0.25, 0.5]), (True, [0, 0, 0])])
def test_discount_exponent_equals_step_count(terminated, factors):
    returns = compute_n_step_returns(create_batch(np.array([1, 2, 3], np.float32), terminated), discount=0.5, n=3)
    assert returns.reward_sums.tolist() == [2.75, 3.5, 3]
    assert returns.discounts.tolist() == factors
    assert returns.end_indices.tolist() == [3, 3, 3]


@given(reward_lists, st.booleans(), st.floats(0, 1))
def test_one_step_is_plain_td(rewards, terminated, discount):
    returns = compute_n_step_returns(create_batch(rewards, terminated), discount, n=1)
    assert returns.reward_sums.tolist() == rewards.tolist()
    assert returns.discounts.tolist() == [discount] * (len(rewards) - 1) + [0 if terminated else discount]


@given(reward_lists, st.booleans(), st.floats(0, 1), st.integers(1, 40))
def test_true_values_satisfy_every_n_step_target(rewards, terminated, discount, n):
    values = [7.0 * (not terminated)]
    for reward in reversed(rewards.tolist()):
        values.insert(0, reward + discount * values[0])
    bootstraps = np.array([*values[:-1], 7.0])  # the terminal state's value must be ignored
    returns = compute_n_step_returns(create_batch(rewards, terminated), discount, n)
    assert returns.reward_sums + returns.discounts * bootstraps[returns.end_indices] == pytest.approx(
        values[:-1], abs=1e-9
    )
