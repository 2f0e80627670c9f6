"""Times a training run, and stops it at the target score or at the time limit."""

import time
from collections.abc import Callable

import attrs
import gymnasium
import numpy as np
from gymnasium.wrappers import RescaleAction

from benchmarks.baseline_comparison.tasks import BenchmarkTask
from domain.arrays import Floats32

BatchPolicy = Callable[[Floats32], Floats32]  # (N, observations) to (N, actions) in [-1, 1]

EPISODE_COUNT = 100
_BATCH_SIZE = 5  # episodes; amortizes the overhead of a baseline's `predict`
_INTERVAL_GROWTH = 1.15  # ratio between the step counts of consecutive evaluations
_EARLY_STOP_MARGIN = 2.5  # standard errors below the target score


@attrs.frozen
class Outcome:
    reached: bool
    steps: int
    cpu_seconds: float
    wall_seconds: float
    last_score: float  # over fewer than EPISODE_COUNT episodes if that evaluation stopped early


class TrialFinishedError(Exception):
    """Exits the training loop of any library. `TimedEvaluator` passes the `Outcome` as its argument."""


class EnvironmentBatch:
    """Copies of a task that are stepped together."""

    def __init__(self, benchmark_task: BenchmarkTask) -> None:
        self._tasks = [
            RescaleAction(gymnasium.make(benchmark_task.env_id), *np.float32([-1, 1])) for _ in range(_BATCH_SIZE)
        ]
        self._tasks[0].reset(seed=0)  # warm-up: loading the task's compiled code is not timed
        self._tasks[0].step(self._tasks[0].action_space.sample())

    def play_batch(self, policy: BatchPolicy, first_seed: int) -> list[float]:
        observations = np.array([task.reset(seed=first_seed + index)[0] for index, task in enumerate(self._tasks)])
        scores, active_indices = [0.0] * _BATCH_SIZE, set(range(_BATCH_SIZE))
        while active_indices:
            actions = policy(observations)
            for index in sorted(active_indices):
                observations[index], reward, terminated, truncated, _ = self._tasks[index].step(actions[index])
                scores[index] += float(reward)
                if terminated or truncated:
                    active_indices.remove(index)
        return scores

    def collect_scores(self, policy: BatchPolicy, episodes: int, target_score: float = -np.inf) -> list[float]:
        """Return the scores for reset seeds 0, 1, ..., stopping early once `target_score` is statistically excluded."""
        scores: list[float] = []
        for first_seed in range(0, episodes, _BATCH_SIZE):
            scores += self.play_batch(policy, first_seed)
            if np.mean(scores) + _EARLY_STOP_MARGIN * np.std(scores, ddof=1) / np.sqrt(len(scores)) < target_score:
                break
        return scores


def read_process_clocks() -> np.ndarray:
    """Return (CPU time, wall time) in s."""
    return np.array([time.process_time(), time.perf_counter()])


class TimedEvaluator:
    """Measures the time since `start_timer`, excluding its own evaluations."""

    def __init__(
        self,
        benchmark_task: BenchmarkTask,
        time_limit: float,
        read_clocks: Callable[[], np.ndarray] = read_process_clocks,
    ) -> None:
        self._read_clocks = read_clocks
        self._task, self._time_limit, self._environments = benchmark_task, time_limit, EnvironmentBatch(benchmark_task)
        self._next_evaluation_step = 0.0

    def start_timer(self) -> None:
        self._start_times = self._read_clocks()

    def evaluate_if_due(self, steps: int, policy: BatchPolicy) -> None:
        """Evaluate `policy`, trained for `steps`, if due. Raise TrialFinishedError to end the trial."""
        elapsed = self._read_clocks() - self._start_times
        cpu_seconds, wall_seconds = elapsed.tolist()
        if steps < self._next_evaluation_step and cpu_seconds < self._time_limit:
            return
        score = float(np.mean(self._environments.collect_scores(policy, EPISODE_COUNT, self._task.target_score)))
        if (reached := score >= self._task.target_score) or cpu_seconds >= self._time_limit:
            raise TrialFinishedError(
                Outcome(reached, steps, round(cpu_seconds, 2), round(wall_seconds, 2), round(score, 2))
            )
        self._next_evaluation_step = max(steps + self._task.min_evaluation_interval, _INTERVAL_GROWTH * steps)
        self._start_times = self._read_clocks() - elapsed
