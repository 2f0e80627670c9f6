"""Practice: training episodes in a batch of simulated worlds, played on a second core during the updates."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol, runtime_checkable

import attrs
import numpy as np
from numpy.typing import NDArray

from application.training.progress import TrainingProgress
from application.training.seeds import create_episode_rng
from domain.arrays import Floats32, Indices
from domain.episode import EpisodeBatch
from domain.ports import BatchEnvironment

# Maps the observations (N, size) and indices (N,) of the unfinished episodes, and the step's index, to actions.
BatchPolicy = Callable[[Floats32, Indices, int], Floats32]

_SEED_STREAM, _EXPLORATION_STREAM = 2, 3


@attrs.frozen(eq=False)
class BatchExploration:
    """The behaviour policy of one batch of episodes. Another thread calls it, so it must not share mutable state."""

    select_actions: BatchPolicy
    max_steps: Indices  # (episodes,)


@runtime_checkable
class PracticeAgent(Protocol):
    """An `Agent` that can learn from batches. Its saved state omits their transitions, which practice reproduces."""

    def create_batch_exploration(
        self, rng: np.random.Generator, episode_count: int, progress: TrainingProgress
    ) -> BatchExploration:
        """Return the behaviour policy of the next batch. Updates since `observe_batch` must not affect it."""

    def observe_batch(self, episodes: EpisodeBatch) -> None: ...

    def count_retained_steps(self) -> int:
        """Return how many of the newest steps `restore_batches` needs."""

    def restore_batches(self, batches: Sequence[EpisodeBatch]) -> None:
        """Receive again the newest batches that preceded `load_state`, oldest first."""

    def discard_batches(self) -> None:
        """Forget the transitions of all batches, because the worlds have changed."""


@attrs.frozen(eq=False)
class BatchRecord:
    """All that is needed to play a batch again: a twenty-fifth of the size of its transitions."""

    first_episode: int  # selects the seeds
    lengths: Indices  # (E,)
    actions: Floats32  # (S, actions)


class Practice:
    """A batch depends only on `seed` and its first episode's index, so playing it early changes no result."""

    def __init__(
        self,
        environment: BatchEnvironment,
        seed: int,
        agent: PracticeAgent,
        progress: TrainingProgress,
        records: list[BatchRecord],
    ) -> None:
        """`run_batch` updates `agent`, `progress` and `records`, which are parts of the training state."""
        self._environment, self._seed = environment, seed
        self._agent, self._progress, self._records = agent, progress, records
        self._executor = ThreadPoolExecutor(1, "practice")
        self._next_batch: Future[EpisodeBatch] | None = None

    def restore_batches(self) -> None:
        """Play the recorded batches again, for an agent whose state was loaded."""
        self._agent.restore_batches(list(self._executor.map(self._replay_batch, self._records)))

    def run_batch(self, max_episode_count: int) -> EpisodeBatch:
        """Give the next batch to the agent, start playing the one after it, and return the former."""
        progress, records = self._progress, self._records
        episodes = (self._next_batch or self._start_batch()).result().select_first(max_episode_count)
        records.append(BatchRecord(progress.practice_episode_count, episodes.lengths, episodes.actions))
        progress.practice_episode_count += len(episodes.lengths)
        progress.training_episode_count += len(episodes.lengths)
        progress.step_count += len(episodes.rewards)
        progress.defines_success = True
        self._agent.observe_batch(episodes)
        while sum(len(record.actions) for record in records[1:]) >= self._agent.count_retained_steps():
            del records[0]
        self._next_batch = self._start_batch()
        return episodes

    def discard_batches(self) -> None:
        """Make the agent forget the batches of earlier worlds."""
        self._agent.discard_batches()
        self._records.clear()

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)

    def _start_batch(self) -> Future[EpisodeBatch]:
        agent, progress, first_episode = self._agent, self._progress, self._progress.practice_episode_count
        rng = create_episode_rng(self._seed, first_episode, _EXPLORATION_STREAM)
        exploration = agent.create_batch_exploration(rng, self._environment.game_count, progress)
        return self._executor.submit(
            play_batch,
            self._environment,
            self._draw_seeds(first_episode),
            exploration.select_actions,
            exploration.max_steps,
        )

    def _replay_batch(self, record: BatchRecord) -> EpisodeBatch:
        """Keep the recorded lengths even if the episodes differ, as they may on another machine."""
        first_steps = record.lengths.cumsum() - record.lengths
        return play_batch(
            self._environment,
            self._draw_seeds(record.first_episode)[: len(record.lengths)],
            lambda _observations, indices, step: record.actions[first_steps[indices] + step],
            record.lengths,
            stop_when_done=False,
        )

    def _draw_seeds(self, first_episode: int) -> NDArray[np.uint64]:
        rng = create_episode_rng(self._seed, first_episode, _SEED_STREAM)
        return rng.integers(2**64, size=self._environment.game_count, dtype=np.uint64)


def play_batch(
    environment: BatchEnvironment,
    seeds: NDArray[np.uint64],
    select_actions: BatchPolicy,
    max_steps: Indices,
    *,
    stop_when_done: bool = True,
) -> EpisodeBatch:
    """Play one episode of at most `max_steps` (E,) steps for each of `seeds` (E,)."""
    indices = np.arange(len(seeds))
    observations = environment.reset_games(indices, seeds)
    step_indices, step_observations, step_actions, step_rewards = [indices], [observations], list[Floats32](), []
    terminated, caught = np.zeros((2, len(seeds)), bool)
    while len(indices):
        actions = select_actions(observations, indices, len(step_actions))
        step = environment.step_games(indices, actions)
        terminated[indices], caught[indices] = step.terminated, step.caught
        step_indices.append(indices)
        step_observations.append(step.observations)
        step_actions.append(actions)
        step_rewards.append(step.rewards)
        is_active = (max_steps[indices] > len(step_actions)) & ~((step.terminated | step.truncated) & stop_when_done)
        indices, observations = indices[is_active], step.observations[is_active]
    episode_indices = np.concatenate(step_indices)
    step_order = episode_indices[len(seeds) :].argsort(kind="stable")
    return EpisodeBatch(
        observations=np.concatenate(step_observations)[episode_indices.argsort(kind="stable")],
        actions=np.concatenate(step_actions)[step_order],
        rewards=np.concatenate(step_rewards, dtype=np.float32)[step_order],
        lengths=np.bincount(episode_indices) - 1,
        terminated=terminated,
        success=caught,
    )
