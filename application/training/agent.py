"""The port between the training loop and a learning algorithm."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Protocol

import attrs
import numpy as np

from application.settings.schema import Settings
from application.stop import Stop
from application.training.progress import TrainingProgress
from domain.arrays import Floats32
from domain.episode import Episode
from domain.gym_trajectory import TaskSpace
from domain.policies import AnyPolicy
from domain.ports import Policy, RawEpisode
from domain.reports import UpdateReport

State = dict[str, Any]  # nested dicts and lists of numpy arrays, strings and Python scalars


@attrs.frozen
class Exploration:
    """The behaviour policy of one training episode."""

    policy: Policy
    max_steps: int | None = None  # truncates the episode before the environment's own time limit


class Agent(Protocol):
    """A learning algorithm. Subclass it to inherit the optional methods."""

    has_inherited_policy: bool = False  # if True, the initial policy is tested first, and only a better one replaces it
    test_seed_stream: ClassVar[int] = 1  # separates the seeds of `training.same_test_starts` from training seeds

    @abstractmethod
    def create_exploration(self, rng: np.random.Generator, progress: TrainingProgress) -> Exploration:
        """Return the behaviour policy of the next training episode, drawing all randomness from `rng`.

        A call precedes every `observe_episode`, also when a resumed run reads the episode from storage.
        """

    @abstractmethod
    def observe_episode(self, episode: Episode, progress: TrainingProgress) -> None:
        """Learn from, or store, the episode of the latest `create_exploration`. `progress` already counts it."""

    @abstractmethod
    def get_policy_state(self) -> State:
        """Return the parameters of the current policy, without exploration noise."""

    @abstractmethod
    def load_policy(self, policy_state: State) -> Policy:
        """Return the policy for a result of `get_policy_state`, leaving the agent unchanged."""

    @abstractmethod
    def get_state(self) -> State:
        """Return everything that `load_state` needs to resume exactly."""

    @abstractmethod
    def load_state(self, state: State) -> None: ...

    def is_update_due(self, progress: TrainingProgress) -> bool:
        """Return whether the trainer should call `update` before the next episode."""
        return False

    def update(self, progress: TrainingProgress) -> UpdateReport:
        """Run one or more updates. The trainer can stop or save a checkpoint between calls."""
        return UpdateReport()

    def get_update_count(self) -> int:
        """Return the number of updates so far, which `training.checkpoint_every` refers to."""
        return 0

    def restart_if_stalled(self, progress: TrainingProgress) -> bool:
        """Reinitialize the agent if it learns too slowly, and return whether it did. Follows `observe_episode`."""
        return False

    def observe_test(self, success_rate: float, progress: TrainingProgress) -> None:
        """Receive the result of a completed test of the current policy."""
        return


@attrs.frozen(eq=False)
class EarlierRun:
    """The run that `training.start_from` names."""

    settings: Settings
    policy: AnyPolicy
    critic_weights: Floats32 | None = None  # flat
    recordings: Sequence[Any] = ()  # its newest episodes, in the stored form


@attrs.frozen(eq=False)
class AgentInputs:
    """The argument of an `AgentFactory`."""

    settings: Settings  # in a rehearsal, with the fitted `[model]`
    task_space: TaskSpace | None = None  # None for the game
    derive_demonstrations: Callable[[], Sequence[Episode]] = tuple
    recorded_demonstrations: Sequence[RawEpisode] = ()
    earlier_run: EarlierRun | None = None
    saved_state: State | None = None  # if set, `load_state` receives it next, and the three fields above are empty
    stop: Stop = attrs.field(factory=Stop, kw_only=True)  # for long computations outside `Agent.update`
    observation_size: int = attrs.field(kw_only=True)
    action_size: int = attrs.field(kw_only=True)

    @observation_size.default
    def _get_observation_size(self) -> int:
        return self.task_space.observation_size if self.task_space else self.settings.rules.observation_size

    @action_size.default
    def _get_action_size(self) -> int:
        return len(self.task_space.low if self.task_space else self.settings.game.joints)


AgentFactory = Callable[[AgentInputs], Agent]


def are_states_equal(first: Any, second: Any) -> bool:
    """Compare nested dicts and sequences of arrays and scalars. A tuple equals the list that it is stored as."""
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(are_states_equal(first[key], second[key]) for key in first)
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return len(first) == len(second) and all(map(are_states_equal, first, second, strict=True))
    return np.array_equal(first, second)
