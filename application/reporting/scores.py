"""Scores of a run, from its evaluations, tests and final training episodes."""

import math
import statistics
from collections.abc import Sequence

import attrs

from application.evaluation import EpisodeScore, compute_first_attempt_rate, get_first_attempt_steps
from application.reporting.curves import list_tests
from application.reporting.history import RunHistory, StoredEvaluation
from domain.evaluation_log import CAUGHT
from domain.explanation.intervals import Estimate, estimate_mean, estimate_rate
from domain.game.recording import ORIGINS
from domain.reports import EpisodeRow

_FINAL_WINDOW = 100  # training episodes


@attrs.frozen
class Score:
    origin: str
    label: str  # names the episodes that were scored, such as "Evaluation"
    episodes: int
    successes: int
    success_rate: Estimate
    mean_return: Estimate
    median_steps: float
    first_attempt_rate: float | None  # None for a Gymnasium task, and for an evaluation that did not store it


def list_evaluation_scores(run: RunHistory) -> list[Score]:
    """Return the robot evaluations, then the simulated ones with the fewest changes and the most episodes first."""
    scores = [
        _build_score(
            run,
            origin,
            "Evaluation",
            [EpisodeScore(entry.total_reward, entry.steps, entry.event == CAUGHT) for entry in scored],
        )
        for origin, attempts in run.evaluations.items()
        if (scored := [entry for entry in attempts if entry.scored])
    ]
    latest_evaluations = {
        (repr(evaluation.changes), evaluation.seed, evaluation.episodes): evaluation
        for evaluation in run.simulated_evaluations
    }.values()
    scores += map(
        _convert_stored_evaluation,
        sorted(latest_evaluations, key=lambda evaluation: (len(evaluation.changes), -evaluation.episodes)),
    )
    return scores


def list_scores(run: RunHistory) -> list[Score]:
    """Return the scores by relevance: real, virtual, then simulated, and evaluations before tests."""
    scores = list_evaluation_scores(run)

    def add_score(origin: str, label: str, rows: Sequence[EpisodeRow]) -> None:
        if rows:
            episodes = [EpisodeScore(row.total_reward, row.steps, row.success) for row in rows]
            scores.append(_build_score(run, origin, label, episodes))

    is_rehearsal, tests = run.settings.rehearsal.enabled, list_tests(run)
    if is_rehearsal:
        location = "on the robot" if run.origin != "simulated" else "in the world that stands for the robot"
        add_score(run.origin, f"Tries {location}", [row for row in run.episodes if row.kind == "test"])
    if tests:
        stage, best_test = "practice" if is_rehearsal else "training", max(tests, key=_compute_rank_key)
        add_score(run.learning_origin, f"Best test in {stage}", best_test)
        add_score(run.learning_origin, f"Last test in {stage}", [] if best_test is tests[-1] else tests[-1])
    training_rows = [row for row in run.learning if row.kind == "train"]
    add_score(run.learning_origin, "End of training, with noise", training_rows[-_FINAL_WINDOW:])
    return sorted(scores, key=lambda score: ORIGINS.index(score.origin))


def _convert_stored_evaluation(evaluation: StoredEvaluation) -> Score:
    changes = [f"{key} = {value}" for key, value in evaluation.changes.items()] + [f"seed {evaluation.seed}"] * bool(
        evaluation.seed
    )
    label, successes = ", ".join(["Evaluation", *changes]), round((evaluation.success_rate or 0) * evaluation.episodes)
    rate = estimate_rate([True] * successes + [False] * (evaluation.episodes - successes))
    mean_return = Estimate(evaluation.mean_return, math.nan, math.nan)
    return Score(
        "simulated",
        label,
        evaluation.episodes,
        successes,
        rate,
        mean_return,
        evaluation.median_steps,
        evaluation.first_attempt_rate,
    )


def _compute_rank_key(test: Sequence[EpisodeRow]) -> tuple[float, float]:
    """Rank by the success interval's lower bound, since a test that ended early has few episodes; then by return."""
    lower_bound = estimate_rate([row.success for row in test]).low
    return round(lower_bound, 6), statistics.fmean(row.total_reward for row in test)


def _build_score(run: RunHistory, origin: str, label: str, episodes: Sequence[EpisodeScore]) -> Score:
    successes = [bool(episode.success) for episode in episodes]
    return Score(
        origin,
        label,
        len(episodes),
        sum(successes),
        estimate_rate(successes),
        estimate_mean([episode.total_reward for episode in episodes]),
        statistics.median(episode.step_count for episode in episodes),
        compute_first_attempt_rate(episodes, get_first_attempt_steps(run.settings)),
    )
