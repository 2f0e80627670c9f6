"""The number of training steps until a test reaches a threshold."""

import math
import statistics
from collections.abc import Sequence

import attrs

from application.evaluation import EpisodeScore, compute_first_attempt_rate, get_first_attempt_steps
from application.reporting.curves import list_tests
from application.reporting.history import RunHistory
from application.training.scoring import TestScore
from domain.errors import InputError
from domain.seed_statistics import SeedScore

DEFAULT_SUCCESS_THRESHOLD = 0.95


@attrs.frozen
class FinishedTest:
    """Means over the episodes of one test, named as in `EpisodeRow`."""

    total_steps: int  # of training, before the test
    success: float
    total_reward: float
    steps: float
    first_attempt_rate: float | None  # None for a Gymnasium task


@attrs.frozen
class Threshold:
    measure: str  # "success" or "total_reward"
    value: float

    @property
    def label(self) -> str:
        return f"{100 * self.value:g} % success" if self.measure == "success" else f"a return of {self.value:g}"

    def count_steps(self, tests: Sequence[FinishedTest]) -> SeedScore:
        """Return the steps before the first test that reaches `value`. Without one, censor at the last test."""
        for test in tests:
            if getattr(test, self.measure) >= self.value:
                return SeedScore(test.total_steps)
        return SeedScore(tests[-1].total_steps if tests else 0, is_censored=True)


@attrs.frozen
class ThresholdOptions:
    success_rate: float = DEFAULT_SUCCESS_THRESHOLD
    mean_return: float | None = None  # takes precedence

    def __attrs_post_init__(self) -> None:
        if not 0 <= self.success_rate <= 1:
            raise InputError(f"--success-threshold must be a fraction from 0 to 1, got {self.success_rate:g}.")
        if self.mean_return is not None and not math.isfinite(self.mean_return):
            raise InputError(f"--return-threshold must be a finite number, got {self.mean_return}.")

    def select_threshold(self, defines_success: bool) -> Threshold | None:
        if self.mean_return is not None:
            return Threshold("total_reward", self.mean_return)
        return Threshold("success", self.success_rate) if defines_success else None


def list_finished_tests(run: RunHistory) -> list[FinishedTest]:
    """Return the tests in chronological order, without a last one that a stop or the episode limit interrupted."""
    tests, last_score = list_tests(run), TestScore()
    for row in tests[-1] if tests else ():
        last_score.add_episode(row)
    return [
        FinishedTest(
            total_steps=rows[0].total_steps,
            success=statistics.fmean(row.success for row in rows),
            total_reward=statistics.fmean(row.total_reward for row in rows),
            steps=statistics.fmean(row.steps for row in rows),
            first_attempt_rate=compute_first_attempt_rate(
                [EpisodeScore(row.total_reward, row.steps, row.success) for row in rows],
                get_first_attempt_steps(run.settings),
            ),
        )
        for rows in (tests if last_score.is_over(run.settings.training) else tests[:-1])
    ]
