"""Raw episodes and spaces of Gymnasium tasks, in the task's own units."""

from collections.abc import Mapping

import attrs
import numpy as np

from domain.arrays import Floats32
from domain.episode import Episode

NO_VERDICT = "no_verdict"  # key in `notes` if the task reported no success flag
SUCCESS_KEYS = ("is_success", "success")  # keys of a task's `info`, in order of precedence
MAX_OBSERVATION_SIZE = 2_000  # values

# The shape of each leaf of an observation, in flattening order. A leaf is named by its keys and tuple indices,
# joined by "/"; an observation that is one array has the name "".
ObservationFields = Mapping[str, tuple[int, ...]]


@attrs.frozen(eq=False)
class GymTrajectory:
    observations: Floats32  # (T + 1, observations)
    actions: Floats32  # (T, actions) in the task's units
    rewards: Floats32  # (T,)
    terminated: bool  # reached a terminal state
    truncated: bool  # by a time limit; an episode with neither is unfinished
    success: bool = False  # False if the task defines no success
    notes: Mapping[str, float] = attrs.field(factory=dict)
    cut: bool = False  # aborted by a safety rule, so neither a success nor a failure
    task: str = ""  # environment id; empty if unknown


@attrs.frozen(eq=False)
class TaskSpace:
    """A task's observation and action spaces. Learners act in [-1, 1], which maps linearly onto `low` to `high`."""

    observation_size: int
    low: Floats32  # (actions,)
    high: Floats32  # (actions,)
    sparse: bool = False  # rewards before the terminal step are zeroed, also in demonstrations
    time_limit: int = 0  # steps; 0 if the task registers none
    observation_fields: ObservationFields = attrs.field(factory=dict)
    observation_bounds: tuple[Floats32, Floats32] | None = None  # low and high, each (observations,)

    @classmethod
    def create_normalized(cls, observation_size: int, action_size: int) -> TaskSpace:
        """Return a space whose actions are in [-1, 1], as the game's are."""
        high = np.ones(action_size, np.float32)
        return cls(observation_size, -high, high)

    def to_task_units(self, actions: Floats32) -> Floats32:
        unscaled = self.low + (actions + 1) * (self.high - self.low) / 2
        return np.asarray(unscaled.clip(self.low, self.high), np.float32)

    def normalize_actions(self, actions: Floats32) -> Floats32:
        """Map `actions` from the task's units to [-1, 1]. A component with equal bounds maps to 0."""
        is_fixed = self.low == self.high
        scaled = 2 * (actions - self.low) / np.where(is_fixed, 1, self.high - self.low) - 1
        return np.asarray(np.where(is_fixed, 0, scaled).clip(-1, 1), np.float32)

    def derive_episode(self, trajectory: GymTrajectory) -> Episode:
        actions, rewards = self.normalize_actions(trajectory.actions), trajectory.rewards.copy()
        if self.sparse:
            rewards[: len(rewards) - trajectory.terminated] = 0
        return Episode(trajectory.observations, actions, rewards, trajectory.terminated, trajectory.success)


def parse_success(info: Mapping[str, object]) -> bool | None:
    """Return the first value under `SUCCESS_KEYS` that is a single boolean, 0 or 1; None if there is none."""
    for key in SUCCESS_KEYS:
        value = info.get(key)
        if isinstance(value, np.ndarray | np.generic) and value.size == 1:
            value = value.item()
        if isinstance(value, int | float) and value in (0, 1):
            return bool(value)
    return None
