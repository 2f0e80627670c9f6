"""The running score of a test, and its termination rule. Reports import it, so it must not import torch."""

import attrs

from application.evaluation import FIRST_ATTEMPT_STEPS
from application.settings.training import TrainingSettings
from domain.episode import Episode
from domain.reports import EpisodeRow


@attrs.define
class TestScore:
    episode_count: int = 0
    success_count: int = 0
    total_reward: float = 0.0
    first_attempt_count: int = 0

    def add_episode(self, episode: Episode | EpisodeRow) -> None:
        self.episode_count += 1
        self.success_count += episode.success
        self.total_reward += episode.total_reward
        step_count = len(episode) if isinstance(episode, Episode) else episode.steps
        self.first_attempt_count += episode.success and step_count <= FIRST_ATTEMPT_STEPS

    def has_passed(self, settings: TrainingSettings) -> bool:
        success_rate, mean_return = self.score
        is_prompt = self.first_attempt_count >= settings.pass_first_attempt_rate * self.episode_count
        return (0 < settings.pass_rate <= success_rate and is_prompt) or mean_return >= settings.pass_return

    def is_over(self, settings: TrainingSettings) -> bool:
        """Return whether all episodes have been played, or `pass_rate` is no longer reachable."""
        max_success_count = settings.test_episodes - (self.episode_count - self.success_count)
        is_failed = max_success_count / settings.test_episodes < settings.pass_rate
        return is_failed or self.episode_count >= settings.test_episodes

    @property
    def score(self) -> list[float]:
        """[success rate, mean return]. Scores compare lexicographically, so the return only breaks ties."""
        return [self.success_count / self.episode_count, self.total_reward / self.episode_count]
