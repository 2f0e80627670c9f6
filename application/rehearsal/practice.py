"""The environment and the log of domain-randomized training."""

from collections.abc import Callable, Mapping, Sequence

import attrs

from application.training.agent import State
from domain.arrays import Floats32
from domain.episode import Episode, Step
from domain.ports import Environment, RawEpisode
from domain.reports import EpisodeRow, UpdateRow


class RandomizedEnvironment:
    """Selects one of `environments` for each episode, by the episode's seed."""

    def __init__(self, environments: Sequence[Environment]) -> None:
        self._environments, self._current = environments, environments[0]
        self.observation_size, self.action_size = self._current.observation_size, self._current.action_size

    def reset(self, seed: int) -> Floats32:
        self._current = self._environments[seed % len(self._environments)]
        return self._current.reset(seed)

    def step(self, action: Floats32) -> Step:
        return self._current.step(action)

    def finish_episode(self) -> RawEpisode:
        return self._current.finish_episode()

    def derive_episode(self, recording: RawEpisode) -> Episode:
        return self._current.derive_episode(recording)

    def restore_conditions(self, notes: Mapping[str, float]) -> None:
        """Do nothing: the worlds' temperatures and clocks are not part of the run's state."""


@attrs.frozen
class PracticeLog:
    """A `TrainingLog` that stores no recordings."""

    append_episode: Callable[[EpisodeRow], None]
    append_practice: Callable[[EpisodeRow], None]
    append_updates: Callable[[UpdateRow], None]
    save_policy: Callable[[State], None]
    save_checkpoint: Callable[[State], None]

    def append_recording(self, index: int, recording: RawEpisode) -> None:
        """Discard `recording`: a resumed run reproduces it from its seed."""
