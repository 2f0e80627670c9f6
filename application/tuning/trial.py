"""A trial: one point of the space, trained from several seeds and scored in stages."""

import statistics
from collections.abc import Sequence

import attrs

from application.tuning.space import Point

UNFINISHED, COMPLETE, PRUNED, FAILED = "unfinished", "complete", "pruned", "failed"
START = 0  # the number of the trial that has the starting settings
# A run is scored after each quarter of its budget. The weights reward early learning, and the final policy most.
STAGE_WEIGHTS = (1, 2, 3, 4)
STAGES = len(STAGE_WEIGHTS)


@attrs.frozen
class Trial:
    """The field names are stored in Optuna's user attributes, and must not change."""

    number: int
    point: Point
    final_of: int | None = None  # number of the trial that this one repeats on the validation seeds
    state: str = UNFINISHED
    scores: list[float] = attrs.field(factory=list)  # one per completed stage, seed-major
    seconds: float = 0.0  # total duration of the completed stages
    attempts: int = 1  # number of times that the trial was started or resumed
    reason: str = ""  # error message of a failed trial

    @property
    def on_new_seeds(self) -> bool:
        """Return whether the trial uses the validation seeds. `START` is always a finalist, so it uses only those."""
        return self.number == START or self.final_of is not None

    @property
    def score(self) -> float:
        return _compute_weighted_score(self.scores)

    @property
    def seed_scores(self) -> list[float]:
        return [
            _compute_weighted_score(self.scores[offset : offset + STAGES])
            for offset in range(0, len(self.scores), STAGES)
        ]

    @property
    def curve(self) -> list[float]:
        """Return the mean score of each stage over the seeds. The trial must be complete."""
        return [statistics.fmean(self.scores[stage::STAGES]) for stage in range(STAGES)]


def select_search_trials(trials: Sequence[Trial]) -> list[Trial]:
    """Return `trials` without the repetitions on the validation seeds."""
    return [trial for trial in trials if trial.final_of is None]


def sort_by_score(trials: Sequence[Trial]) -> list[Trial]:
    """Return the complete trials, best first."""
    return sorted((trial for trial in trials if trial.state == COMPLETE), key=lambda trial: -trial.score)


def should_prune(trial: Trial, trials: Sequence[Trial], initial_point_count: int) -> bool:
    """Apply successive halving: after 2, 4, 8... stages, prune a trial that scores below the median of its peers.

    Some settings learn slowly and end best. So the first `initial_point_count` trials get one full run, and a trial
    is never pruned while it matches the best complete trial at the same stage.
    """
    stage_count = len(trial.scores)
    if (
        trial.on_new_seeds
        or stage_count < (STAGES if trial.number < initial_point_count else 2)
        or stage_count.bit_count() > 1
    ):
        return False
    peers = [
        peer for peer in select_search_trials(trials) if peer.number != trial.number and len(peer.scores) >= stage_count
    ]
    better_peers = [peer for peer in peers if _compute_weighted_score(peer.scores[:stage_count]) > trial.score]
    return len(better_peers) > len(peers) / 2 and all(best in better_peers for best in sort_by_score(peers)[:1])


def _compute_weighted_score(scores: Sequence[float]) -> float:
    return statistics.fmean(scores, [STAGE_WEIGHTS[index % STAGES] for index in range(len(scores))])
