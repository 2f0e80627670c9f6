"""A prioritized replay that never overwrites its demonstrations."""

import bisect
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from domain.arrays import Floats, Floats32, Indices
from domain.episode import Episode, EpisodeBatch
from domain.errors import DivergedError, InputError
from domain.learning.returns import compute_n_step_returns
from domain.learning.settings import ReplaySettings
from domain.learning.sum_tree import SumTree

_MAX_BYTES = 16e9


@attrs.frozen(eq=False)
class ReplaySample:
    """K batches of B transitions. Each has H returns that start at the same state and action: 1-step, then n-step."""

    slots: Indices  # (K, B)
    observations: Floats32  # (1 + H, K, B, observations): the start, then the bootstrap observation of each return
    actions: Floats32  # (K, B, actions)
    reward_sums: Floats32  # (H, K, B) discounted
    discounts: Floats32  # (H, K, B) of the bootstrap value
    weights: Floats32  # (K, B) importance weights
    examples: Floats32  # (K, B) 1 for a step to imitate, or 0
    demonstrated: Floats32  # (K, B) 1 or 0


class ReplayBuffer:
    """Demonstrations occupy the first slots, and the rest is a ring buffer. Each slot stores its own n-step return."""

    def __init__(
        self,
        settings: ReplaySettings,
        observation_size: int,
        action_size: int,
        discount: float,
        horizons: Sequence[int],
    ) -> None:
        self._settings, self._discount, self._horizons = settings, discount, horizons
        capacity = settings.capacity
        if capacity > (max_capacity := int(_MAX_BYTES / (4 * (1 + len(horizons)) * observation_size))):
            raise InputError(
                f"replay.capacity = {capacity} needs over {_MAX_BYTES / 1e9:g} GB. The limit is {max_capacity}."
            )
        self._columns = {
            "observations": np.zeros((capacity, 1 + len(horizons), observation_size), np.float32),
            "actions": np.zeros((capacity, action_size), np.float32),
            "returns": np.zeros((capacity, 2, len(horizons)), np.float32),  # reward_sums, discounts
        }
        self._tree = SumTree(capacity)
        self._examples = SumTree(capacity)  # 1 for a step to imitate
        self._highest_weight = 1.0
        self._demonstration_steps = self._agent_steps = 0
        self._batch_steps = 0  # the newest agent steps, which came from `add_batch`
        self._ranked: list[list[Any]] = []  # the demonstrations, worst first: success, return, first and end slot
        self._replaced_count = 0  # leading entries of `_ranked`

    def __len__(self) -> int:
        return min(self._demonstration_steps + self._agent_steps, self._settings.capacity)

    @property
    def has_demonstrations(self) -> bool:
        return self._demonstration_steps > 0

    def add_demonstration(self, episode: Episode) -> None:
        assert self._agent_steps == 0, "demonstrations come first"
        start, end = self._demonstration_steps, self._demonstration_steps + len(episode)
        if end >= self._settings.capacity:
            raise InputError(f"The demonstrations have at least {end} steps. Raise replay.capacity above that.")
        self._insert_episodes(np.arange(start, end), EpisodeBatch.from_episode(episode), len(episode))
        self._demonstration_steps = end
        bisect.insort(self._ranked, [episode.success, episode.total_reward, start, end])

    def add_episode(self, episode: Episode) -> None:
        is_example = self._replace_worst_demonstration(episode)
        self._append_episodes(EpisodeBatch.from_episode(episode), len(episode) if is_example else None)
        self._batch_steps = 0

    def add_batch(self, episodes: EpisodeBatch) -> None:
        """Add `episodes`, whose transitions `get_state` omits. After `load_state`, call `restore_batches`."""
        self._append_episodes(episodes, None)
        self._batch_steps += len(episodes.rewards)

    def count_batch_steps(self) -> int:
        """Return the number of stored transitions that came from `add_batch`."""
        return min(self._batch_steps, self._ring_size)

    def restore_batches(self, batches: Sequence[EpisodeBatch]) -> None:
        """Write the transitions of the newest `batches` again, oldest first. The priorities are unchanged."""
        first_step = self._agent_steps - sum(len(episodes.rewards) for episodes in batches)
        for episodes in batches:
            self._write_transitions(self._get_ring_slots(first_step, len(episodes.rewards)), episodes)
            first_step += len(episodes.rewards)

    @property
    def _ring_size(self) -> int:
        return self._settings.capacity - self._demonstration_steps

    def _get_ring_slots(self, first_step: int, count: int) -> Indices:
        return self._demonstration_steps + (first_step + np.arange(count)) % self._ring_size

    def _append_episodes(self, episodes: EpisodeBatch, example_steps: int | None) -> None:
        """The last `example_steps` steps of each episode are examples; by default, `catch_steps` of a catch."""
        catch_steps = self._settings.catch_steps * (episodes.success & episodes.terminated).repeat(episodes.lengths)
        slots = self._get_ring_slots(self._agent_steps, len(episodes.rewards))
        self._insert_episodes(slots, episodes, example_steps or catch_steps)
        self._agent_steps += len(slots)

    def _replace_worst_demonstration(self, episode: Episode) -> bool:
        """Stop imitating the worst demonstration if `episode` outscores it. Its transitions still train the critics."""
        remaining = self._ranked[self._replaced_count :] if self._settings.replace_demonstrations else []
        if not remaining or [episode.success, episode.total_reward] <= remaining[0][:2]:
            return False
        slots, self._replaced_count = np.arange(*remaining[0][2:]), self._replaced_count + 1
        self._examples.set_weights(slots, np.zeros(len(slots)))
        return True

    def delete_agent_transitions(self) -> None:
        """Empty the ring buffer, and imitate replaced demonstrations again."""
        slots = np.arange(self._demonstration_steps, len(self))
        for tree in (self._tree, self._examples):
            tree.set_weights(slots, np.zeros(len(slots)))
        self._examples.set_weights(np.arange(self._demonstration_steps), np.ones(self._demonstration_steps))
        self._agent_steps, self._batch_steps, self._highest_weight, self._replaced_count = 0, 0, 1.0, 0

    def sample_batches(self, batch_count: int, batch_size: int, rng: np.random.Generator) -> ReplaySample:
        examples = round(self._settings.example_share * batch_size) if self._examples.total else 0
        parts = ((self._tree, batch_size - examples), (self._examples, examples))
        slots = np.hstack([_sample_stratified(tree, batch_count, count, rng) for tree, count in parts if count])
        priorities = self._tree.get_weights(slots)
        observations, actions, returns = (column.take(slots, axis=0) for column in self._columns.values())
        reward_sums, discounts = returns.transpose(2, 3, 0, 1)
        weights = (priorities.min(axis=1, keepdims=True) / priorities) ** self._settings.importance_exponent
        return ReplaySample(
            slots=slots,
            observations=np.ascontiguousarray(observations.transpose(2, 0, 1, 3)),
            actions=actions,
            reward_sums=reward_sums,
            discounts=discounts,
            weights=weights.astype(np.float32),
            examples=self._examples.get_weights(slots).astype(np.float32),
            demonstrated=(slots < self._demonstration_steps).astype(np.float32),
        )

    def update_priorities(self, slots: Indices, losses: Floats) -> None:
        """Set the priority of each of `slots` to |loss| + ε, plus εd for a demonstration."""
        settings = self._settings
        bonus = settings.base_priority + settings.demonstration_priority * (slots < self._demonstration_steps)
        priorities = np.abs(losses) + bonus
        if not np.isfinite(priorities.sum()):
            raise DivergedError(
                "The learner diverged: a loss is not finite. Lower the learning rates and start a new run."
            )
        weights = priorities**settings.priority_exponent
        self._tree.set_weights(slots, weights)
        self._highest_weight = max(self._highest_weight, float(weights.max()))

    def get_state(self) -> dict[str, Any]:
        slots = self._list_saved_slots()
        return {
            **{name: column[slots] for name, column in self._columns.items()},
            "batch_steps": self._batch_steps,
            "priorities": self._tree.get_weights(np.arange(len(self))),
            "examples": self._examples.get_weights(np.arange(len(self))).astype(np.uint8),
            "ranked": self._ranked,
            "counters": [self._demonstration_steps, self._agent_steps, self._highest_weight, self._replaced_count],
        }

    def load_state(self, state: dict[str, Any]) -> None:
        self._demonstration_steps, self._agent_steps, self._highest_weight, self._replaced_count = state["counters"]
        self._ranked = [list(entry) for entry in state["ranked"]]
        self._batch_steps = state.get("batch_steps", 0)
        for name, column in self._columns.items():
            column[self._list_saved_slots()] = state[name]
        self._tree.set_weights(np.arange(len(self)), state["priorities"])
        self._examples.set_weights(np.arange(len(self)), state["examples"])

    def _list_saved_slots(self) -> Indices:
        omitted_count = self.count_batch_steps()
        return np.delete(np.arange(len(self)), self._get_ring_slots(self._agent_steps - omitted_count, omitted_count))

    def _insert_episodes(self, slots: Indices, episodes: EpisodeBatch, example_steps: Indices | int) -> None:
        self._write_transitions(slots, episodes)
        self._examples.set_weights(slots, (episodes.count_remaining_steps() <= example_steps).astype(np.float64))
        self._tree.set_weights(slots, np.full(len(slots), self._highest_weight))

    def _write_transitions(self, slots: Indices, episodes: EpisodeBatch) -> None:
        observations, returns = self._columns["observations"], self._columns["returns"]
        self._columns["actions"][slots] = episodes.actions
        for index, n in enumerate(self._horizons):
            window = compute_n_step_returns(episodes, self._discount, n)
            observations[slots, 1 + index] = episodes.observations[window.end_indices]
            returns[slots, 0, index], returns[slots, 1, index] = window.reward_sums, window.discounts
        observations[slots, 0] = episodes.observations[window.start_indices]


def _sample_stratified(tree: SumTree, batch_count: int, batch_size: int, rng: np.random.Generator) -> Indices:
    """Return slots (`batch_count`, `batch_size`): one from each of `batch_size` equal segments of the total weight."""
    positions = (np.arange(batch_size) + rng.random((batch_count, batch_size))) * (tree.total / batch_size)
    return tree.find_indices(positions.ravel()).reshape(batch_count, batch_size)
