"""The results of a hyperparameter search."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence

import attrs

from application.tuning.plan import Plan
from application.tuning.trial import COMPLETE, START, Trial, select_search_trials, sort_by_score


@attrs.frozen
class TuningSummary:
    plan: Plan
    trials: Sequence[Trial]
    importance: dict[str, float]

    @property
    def start(self) -> Trial | None:
        """Return the trial of the starting settings, or None unless it is complete."""
        return next((trial for trial in self.final if trial.number == START), None)

    @property
    def final(self) -> list[Trial]:
        """Return the complete trials on the validation seeds, best first."""
        return sort_by_score([trial for trial in self.trials if trial.on_new_seeds])

    @property
    def best(self) -> Trial | None:
        """Return the best finalist that is significantly better than `start`, or else `start`."""
        start = self.start
        return next((trial for trial in self.final if not start or _is_significantly_better(trial, start)), start)

    @property
    def improved(self) -> bool:
        return self.best is not self.start

    @property
    def counts(self) -> Counter[str]:
        """Return the number of search trials in each state."""
        return Counter(trial.state for trial in select_search_trials(self.trials))

    def format_score(self, score: float) -> str:
        """Format `score` as a catch rate for the game, or as a return for a Gymnasium task."""
        return f"{score:.4g}" if self.plan.start.env else f"{100 * score:.1f} %"

    def format_conclusion(self) -> str:
        best, start = self.best, self.start
        if not best:
            return "No trial completed the final."
        if best is start:
            reason = "No finalist clearly beat the start" if self.counts[COMPLETE] > 1 else "No other trial is complete"
            return f"{reason}, so the starting settings stand. They score {self.format_score(best.score)}."
        comparison = (
            f"against {self.format_score(start.score)} for the start" if start else "and the start has no score"
        )
        return (
            f"On new seeds, the settings of trial {best.final_of} score {self.format_score(best.score)}, {comparison}."
        )


def _is_significantly_better(trial: Trial, start: Trial) -> bool:
    """Return whether the mean paired difference exceeds its standard error, to offset the selection bias."""
    differences = [score - baseline for score, baseline in zip(trial.seed_scores, start.seed_scores, strict=True)]
    standard_error = statistics.stdev(differences) / math.sqrt(len(differences)) if len(differences) > 1 else 0.0
    return statistics.fmean(differences) > standard_error
