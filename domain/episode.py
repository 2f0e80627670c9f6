"""Task-independent transitions and episodes, as consumed by a learner."""

from typing import NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray

from domain.arrays import Floats, Floats32, Indices


@attrs.frozen(eq=False)
class Step:
    action: Floats32  # (actions,) in [-1, 1], as executed
    observation: Floats32  # (observations,) after the action
    reward: float
    terminated: bool  # a terminal state: its value is 0
    truncated: bool  # a time limit: the value still bootstraps


class BatchStep(NamedTuple):
    """One step of N environments."""

    observations: Floats32  # (N, observations)
    rewards: Floats  # (N,)
    terminated: NDArray[np.bool_]  # (N,), like the next two
    truncated: NDArray[np.bool_]
    caught: NDArray[np.bool_]  # ground truth


@attrs.frozen(eq=False)
class Episode:
    observations: Floats32  # (T + 1, observations)
    actions: Floats32  # (T, actions) in [-1, 1]
    rewards: Floats32  # (T,)
    terminated: bool
    success: bool

    @classmethod
    def from_steps(cls, first_observation: Floats32, steps: list[Step], success: bool) -> Episode:
        return cls(
            observations=np.array([first_observation, *(step.observation for step in steps)], np.float32),
            actions=np.array([step.action for step in steps], np.float32),
            rewards=np.array([step.reward for step in steps], np.float32),
            terminated=steps[-1].terminated,
            success=success,
        )

    def __len__(self) -> int:
        return len(self.rewards)

    @property
    def total_reward(self) -> float:
        return float(self.rewards.sum())


@attrs.frozen(eq=False)
class EpisodeBatch:
    """E episodes with S steps in total, concatenated along the first axis."""

    observations: Floats32  # (S + E, observations): each episode has one more than it has steps
    actions: Floats32  # (S, actions) in [-1, 1]
    rewards: Floats32  # (S,)
    lengths: Indices  # (E,) steps
    terminated: NDArray[np.bool_]  # (E,)
    success: NDArray[np.bool_]  # (E,)

    @classmethod
    def from_episode(cls, episode: Episode) -> EpisodeBatch:
        flags = np.array([episode.terminated], bool), np.array([episode.success], bool)
        return cls(episode.observations, episode.actions, episode.rewards, np.array([len(episode)]), *flags)

    def select_first(self, count: int) -> EpisodeBatch:
        lengths = self.lengths[:count]
        steps = slice(lengths.sum())
        observations, flags = (
            self.observations[: steps.stop + len(lengths)],
            (self.terminated[:count], self.success[:count]),
        )
        return EpisodeBatch(observations, self.actions[steps], self.rewards[steps], lengths, *flags)

    def compute_total_rewards(self) -> Floats32:
        return np.add.reduceat(self.rewards, self.lengths.cumsum() - self.lengths)

    def count_remaining_steps(self) -> Indices:
        """Return the number of steps (S,) from each step to the end of its episode, itself included."""
        return self.lengths.cumsum().repeat(self.lengths) - np.arange(len(self.rewards))
