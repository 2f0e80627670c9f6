"""Episodic policy search as an `Agent`."""

from collections.abc import Sequence

import numpy as np
import structlog

from application.training.agent import Agent, Exploration, State
from application.training.progress import TrainingProgress
from domain.episode import Episode
from domain.primitives.policies import SearchedPolicy, create_search, load_searched_policy
from domain.primitives.settings import SearchSettings

_log = structlog.get_logger()

_MIN_SUCCESS_RATE = 0.5  # a converged search with a lower test result restarts


class SearchAgent(Agent):
    """Updates within `observe_episode`. It starts from `policies[0]`, and each restart uses the next one."""

    def __init__(self, settings: SearchSettings, policies: Sequence[SearchedPolicy]) -> None:
        self._settings = settings
        self._search = create_search(policies[0], settings)
        self._restart_policies = [policy.get_state() for policy in policies[1:]]

    def create_exploration(self, rng: np.random.Generator, progress: TrainingProgress) -> Exploration:
        return Exploration(self._search.create_noisy_policy(rng.spawn(1)[0]))

    def observe_episode(self, episode: Episode, progress: TrainingProgress) -> None:
        self._search.add_episode(episode)

    def observe_test(self, success_rate: float, progress: TrainingProgress) -> None:
        """Restart a search that converged to a miss. The model that ranked the demonstrations has no collisions."""
        has_converged = self._search.rollout_count >= self._settings.settling
        if self._restart_policies and has_converged and success_rate < _MIN_SUCCESS_RATE:
            _log.info("starting afresh from another demonstration", episode=progress.episode_count)
            update_count = self._search.update_count
            self._search = create_search(load_searched_policy(self._restart_policies.pop(0)), self._settings)
            self._search.update_count = update_count

    def get_update_count(self) -> int:
        return self._search.update_count

    def get_policy_state(self) -> State:
        return self._search.get_policy().get_state()

    def load_policy(self, policy_state: State) -> SearchedPolicy:
        return load_searched_policy(policy_state)

    def get_state(self) -> State:
        return {**self._search.get_state(), "restart_policies": list(self._restart_policies)}

    def load_state(self, state: State) -> None:
        self._search = create_search(load_searched_policy(state["policy"]), self._settings)
        self._search.load_state(state)
        self._restart_policies = list(state["restart_policies"])
