"""n-step returns that never cross the end of an episode."""

import attrs
import numpy as np

from domain.arrays import Floats, Indices
from domain.episode import EpisodeBatch


@attrs.frozen(eq=False)
class Returns:
    """For each step t, the target is `reward_sums[t] + discounts[t] × value(observations[end_indices[t]])`."""

    reward_sums: Floats  # (S,)
    discounts: Floats  # (S,) γ^k for the k steps taken, or 0 at a terminal state
    start_indices: Indices  # (S,) of each step's own observation
    end_indices: Indices  # (S,)


def compute_n_step_returns(episodes: EpisodeBatch, discount: float, n: int) -> Returns:
    """Return the `n`-step returns. Windows shrink at the end of an episode, so that no final step is dropped."""
    remaining, rewards = episodes.count_remaining_steps(), episodes.rewards.astype(np.float64)
    window_lengths, sums = np.minimum(remaining, n), rewards.copy()
    for offset in range(1, window_lengths.max(initial=0)):
        sums[:-offset] += discount**offset * rewards[offset:] * (window_lengths[:-offset] > offset)
    is_terminal = episodes.terminated.repeat(episodes.lengths) & (remaining <= n)
    starts = np.arange(len(rewards)) + np.arange(len(episodes.lengths)).repeat(episodes.lengths)
    return Returns(sums, np.where(is_terminal, 0.0, discount**window_lengths), starts, starts + window_lengths)
