"""Scores a policy without exploration."""

import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import attrs

from application.rollout import Rollout, play_episode
from application.settings.schema import Settings
from domain.errors import OverheatedError, RunError
from domain.ports import Environment, Policy, Progress, RawEpisode
from domain.statistics import compute_wilson_interval

PROTOCOL_EPISODES = 500  # default episode count for the simulated game
FIRST_ATTEMPT_STEPS = 10  # maximum length of an episode whose catch counts as a first attempt
_MAX_DIAGNOSED_MISSES = 100  # of a simulated evaluation, because each costs as much as ten steps


class EpisodeScore(NamedTuple):
    total_reward: float
    step_count: int
    success: bool | None  # None if the task does not report success


@attrs.frozen
class Evaluation:
    episodes: int
    mean_return: float
    success_rate: float | None  # None if the task does not report success
    ci95: tuple[float, float] | None  # Wilson interval of `success_rate`
    median_steps: float
    excluded: int  # episodes that a safety rule aborted; they are not scored
    # The fraction of `episodes` that caught within `get_first_attempt_steps`. None for a Gymnasium task.
    first_attempt_rate: float | None = attrs.field(default=None, kw_only=True)
    # The number of diagnosed misses by cause, most frequent first. Empty for a Gymnasium task.
    miss_causes: Mapping[str, int] = attrs.field(factory=dict, kw_only=True, hash=False)


def get_first_attempt_steps(settings: Settings) -> int | None:
    """Return the maximum length of a first attempt, or None for a Gymnasium task. A whole throw is one step."""
    if settings.env:
        return None
    return 1 if settings.search.enabled else FIRST_ATTEMPT_STEPS


def compute_first_attempt_rate(scores: Sequence[EpisodeScore], first_attempt_steps: int | None) -> float | None:
    """Return the fraction of `scores` that succeeded within `first_attempt_steps`, or None if that is None."""
    if first_attempt_steps is None:
        return None
    return statistics.fmean(bool(score.success) and score.step_count <= first_attempt_steps for score in scores)


def summarize_scores(
    scores: Sequence[EpisodeScore],
    excluded_count: int,
    first_attempt_steps: int | None,
    miss_causes: Iterable[str] = (),
) -> Evaluation:
    """Aggregate `scores`, which must not be empty."""
    success_count = sum(bool(score.success) for score in scores)
    reports_success = any(score.success is not None for score in scores)
    return Evaluation(
        episodes=len(scores),
        mean_return=statistics.fmean(score.total_reward for score in scores),
        success_rate=success_count / len(scores) if reports_success else None,
        ci95=compute_wilson_interval(success_count, len(scores)) if reports_success else None,
        median_steps=statistics.median(score.step_count for score in scores),
        excluded=excluded_count,
        first_attempt_rate=compute_first_attempt_rate(scores, first_attempt_steps),
        miss_causes=dict(Counter(miss_causes).most_common()),
    )


def evaluate_policy(
    environment: Environment,
    policy: Policy,
    episodes: int,
    seed: int,
    progress: Progress,
    first_attempt_steps: int | None = FIRST_ATTEMPT_STEPS,
    diagnose_miss: Callable[[RawEpisode], str | None] = lambda _episode: None,
) -> Evaluation:
    """Play and score `episodes` episodes. Episode i is reset with `seed + i`."""
    miss_causes: list[str] = []

    def play_and_diagnose(index: int) -> Rollout:
        rollout = play_episode(environment, policy, seed + index)
        is_miss = not (rollout.episode.success or rollout.cut_by)
        if is_miss and len(miss_causes) < _MAX_DIAGNOSED_MISSES and (cause := diagnose_miss(rollout.recording)):
            miss_causes.append(cause)
        return rollout

    if not (scores := score_rollouts(map(play_and_diagnose, range(episodes)), episodes, progress)):
        raise RunError(f"A joint overheated in all {episodes} episodes, so none was scored. Lower game.max_steps.")
    return summarize_scores(scores, episodes - len(scores), first_attempt_steps, miss_causes)


def score_rollouts(
    rollouts: Iterator[Rollout],
    episode_count: int,
    progress: Progress,
    earlier_scores: Sequence[EpisodeScore] = (),
    format_suffix: Callable[[], str] = str,
) -> list[EpisodeScore]:
    """Extend `earlier_scores` to `episode_count` scores, or until `rollouts`, which plays lazily, is exhausted.

    An episode in which a joint overheated is not scored. The error of any other safety rule is raised.
    """
    scores, success_count = list(earlier_scores), sum(bool(score.success) for score in earlier_scores)
    while True:
        detail = f"{success_count} successes" if scores and scores[-1].success is not None else ""
        progress.show("Evaluating", len(scores), episode_count, detail + format_suffix())
        if len(scores) >= episode_count or (rollout := next(rollouts, None)) is None:
            return scores
        if rollout.cut_by is None:
            episode = rollout.episode
            scores.append(EpisodeScore(episode.total_reward, len(episode), episode.success if rollout.judged else None))
            success_count += episode.success
        elif not isinstance(rollout.cut_by, OverheatedError):
            raise rollout.cut_by
