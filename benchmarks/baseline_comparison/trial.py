"""Runs one algorithm on one task with one seed."""

import os

import attrs
import torch

from benchmarks.baseline_comparison.baselines import train_baseline
from benchmarks.baseline_comparison.evaluator import TimedEvaluator, TrialFinishedError
from benchmarks.baseline_comparison.naocup_agent import train_naocup
from benchmarks.baseline_comparison.results import NAOCUP, Trial
from benchmarks.baseline_comparison.tasks import TASKS, load_episodes
from entrypoints import wiring


def use_one_core() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)


def run_trial(trial: Trial, demos: str, time_limit: float) -> dict[str, object]:
    """Return the fields of the `Outcome`. `time_limit` is in CPU seconds, so call this in a dedicated process."""
    use_one_core()
    task = TASKS[trial.task]
    settings = task.build_settings(trial.seed, demos)
    with wiring.configure_logging(quiet=True):
        episodes, evaluator = load_episodes(settings), TimedEvaluator(task, time_limit)
        try:
            if trial.algorithm == NAOCUP:
                train_naocup(settings, episodes, evaluator)
            else:
                train_baseline(trial.algorithm, trial.task, settings, episodes, evaluator)
        except TrialFinishedError as error:
            return attrs.asdict(error.args[0])
    raise RuntimeError(f"{trial} reached its step limit before its time limit of {time_limit:g} s.")
