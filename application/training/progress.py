"""The counters and test results of a training run."""

import attrs

from application.training.scoring import TestScore
from domain.episode import Episode
from domain.reports import EpisodeRow, UpdateReport

_RECENT_EPISODE_COUNT = 50


@attrs.define
class TrainingProgress:
    """Only the trainer modifies it. Agents read it."""

    episode_count: int = 0  # on the backend, test episodes included
    practice_episode_count: int = 0
    training_episode_count: int = 0  # on the backend or in practice
    step_count: int = 0  # of training episodes
    restart_step: int = 0  # `step_count` at the latest restart
    restart_count: int = 0
    elapsed_seconds: float = 0.0  # wall time
    active_test: TestScore | None = None
    last_test: TestScore | None = None
    best_score: list[float] | None = None
    best_first_attempt_rate: float | None = None  # of the test with `best_score`
    tests_since_best: int = 0
    defines_success: bool = False  # whether any episode had a success criterion
    recent_results: list[list[float]] = attrs.field(factory=list)  # [success, return] of recent training episodes
    unreported_updates: UpdateReport = attrs.field(factory=UpdateReport)  # since the last row of updates.csv
    conditions: dict[str, float] | None = None  # notes of the last recording: the simulator's temperatures and clock

    @property
    def total_episode_count(self) -> int:
        return self.episode_count + self.practice_episode_count

    @property
    def steps_since_restart(self) -> int:
        return self.step_count - self.restart_step

    def record_restart(self) -> None:
        self.restart_step, self.active_test, self.tests_since_best = self.step_count, None, 0
        self.restart_count += 1

    def record_result(self, episode: Episode | EpisodeRow) -> None:
        result = [float(episode.success), episode.total_reward]
        self.recent_results = [*self.recent_results, result][-_RECENT_EPISODE_COUNT:]

    def format_recent_results(self) -> str:
        """Return the recent success rate, or the mean return if that rate is 0, as a suffix for the progress bar."""
        if not self.recent_results:
            return ""
        success_rate, mean_return = (sum(column) / len(column) for column in zip(*self.recent_results, strict=True))
        return f", {success_rate:.0%} successes" if success_rate else f", return {mean_return:.1f}"
