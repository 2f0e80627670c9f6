"""Copies a learner's policy during timed training, and scores the copies afterwards in the batched model."""

from collections.abc import Callable, Sequence

import attrs
import numpy as np

from application.evaluation import FIRST_ATTEMPT_STEPS
from application.settings.schema import Settings
from application.training.practice import play_batch
from benchmarks.baseline_comparison.evaluator import BatchPolicy, TrialFinishedError, read_process_clocks
from domain.arrays import Floats32, Indices
from domain.game.batch import GameBatch

TARGET_RATE, EPISODE_COUNT = 0.95, 500
# A policy at TARGET_RATE fails this screening with a probability of 0.2 %.
SCREENING_RATE, SCREENING_EPISODE_COUNT = 0.85, 48
_FINALIST_COUNT = 3  # snapshots with the best screening rates, which are scored in full
_MIN_INTERVAL, _INTERVAL_GROWTH = 0.5, 1.05  # s, and the ratio between the times of consecutive snapshots


@attrs.frozen(eq=False)
class PolicySnapshot:
    step_count: int
    cpu_seconds: float
    wall_seconds: float
    policy: BatchPolicy


@attrs.frozen(order=True)
class Score:
    catch_rate: float
    first_attempt_rate: float


class SnapshotRecorder:
    """The clocks never pause, because a learner's other threads would keep running."""

    def __init__(self, time_limit: float, read_clocks: Callable[[], np.ndarray] = read_process_clocks) -> None:
        """`time_limit` is in seconds of wall time."""
        self._time_limit, self._read_clocks = time_limit, read_clocks
        self.snapshots: list[PolicySnapshot] = []

    def start_timer(self) -> None:
        self._start_times, self._next_snapshot_time = self._read_clocks(), 0.0

    def record_if_due(self, step_count: int, copy_policy: Callable[[], BatchPolicy], *, force: bool = False) -> None:
        """Raise `TrialFinishedError` after the snapshot at the time limit."""
        cpu_seconds, wall_seconds = (self._read_clocks() - self._start_times).tolist()
        if force or wall_seconds >= min(self._next_snapshot_time, self._time_limit):
            self.snapshots.append(PolicySnapshot(step_count, cpu_seconds, wall_seconds, copy_policy()))
            self._next_snapshot_time = max(wall_seconds + _MIN_INTERVAL, wall_seconds * _INTERVAL_GROWTH)
        if wall_seconds >= self._time_limit:
            raise TrialFinishedError


class BatchScorer:
    """Plays whole episodes without exploration noise, on the same seeds for every policy."""

    def __init__(self, settings: Settings) -> None:
        self._games = GameBatch([settings.rules], [settings.sim], EPISODE_COUNT)
        self._max_steps = settings.game.max_steps
        # Warm-up: loading the compiled kernels is not timed for any learner.
        self.score_policy(lambda observations: np.zeros((len(observations), self._games.action_size), np.float32), 1)

    def score_policy(self, policy: BatchPolicy, episode_count: int) -> Score:
        inputs = np.zeros((episode_count, self._games.observation_size), np.float32)

        def select_actions(observations: Floats32, indices: Indices, _step: int) -> Floats32:
            inputs[indices] = observations  # a constant shape, because JAX compiles once for each
            return np.asarray(policy(inputs), np.float32)[indices]

        seeds = np.random.default_rng(episode_count).integers(2**64, size=episode_count, dtype=np.uint64)
        episodes = play_batch(self._games, seeds, select_actions, np.full(episode_count, self._max_steps))
        is_first_attempt = episodes.success & (episodes.lengths <= FIRST_ATTEMPT_STEPS)
        return Score(float(episodes.success.mean()), float(is_first_attempt.mean()))


def score_snapshots(
    snapshots: Sequence[PolicySnapshot], score_policy: Callable[[BatchPolicy, int], Score]
) -> tuple[PolicySnapshot | None, Score]:
    """Return the first snapshot that reaches `TARGET_RATE`, if any, and the best score on `EPISODE_COUNT` episodes."""
    screenings = {snapshot: score_policy(snapshot.policy, SCREENING_EPISODE_COUNT) for snapshot in snapshots}
    scores, first_success = {}, None
    for snapshot in snapshots:
        if screenings[snapshot].catch_rate >= SCREENING_RATE:
            scores[snapshot] = score_policy(snapshot.policy, EPISODE_COUNT)
            if scores[snapshot].catch_rate >= TARGET_RATE:
                first_success = snapshot
                break
    for snapshot in {*sorted(snapshots, key=screenings.get)[-_FINALIST_COUNT:], snapshots[-1]} - scores.keys():
        scores[snapshot] = score_policy(snapshot.policy, EPISODE_COUNT)
    return first_success, max(scores.values())
