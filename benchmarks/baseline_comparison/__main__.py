"""Compares naocup with Stable-Baselines3 and SBX on Gymnasium's tasks, and prints the results file.

python -m benchmarks.baseline_comparison --out FILE.jsonl [--demos pendulum=FILE lander=FILE] [--seeds ...]

Trials that are already in the file are skipped.
"""

import argparse
import itertools
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.baseline_comparison.baselines import BASELINES
from benchmarks.baseline_comparison.results import NAOCUP, Results, Trial
from benchmarks.baseline_comparison.tasks import TASKS
from benchmarks.baseline_comparison.trial import run_trial

ZOO_BASELINES = tuple(f"{name}-zoo" for name in BASELINES)
_NAOCUP_TIME_LIMIT = 120.0  # CPU seconds


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="the results file")
    parser.add_argument("--demos", nargs="+", default=[], metavar="TASK=FILE", help="add trials with demonstrations")
    parser.add_argument("--only-demonstrated", action="store_true", help="skip the trials without demonstrations")
    parser.add_argument("--courses", dest="tasks", nargs="*", choices=TASKS, default=TASKS)
    parser.add_argument("--peers", dest="baselines", nargs="*", choices=BASELINES + ZOO_BASELINES, default=BASELINES)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--cap", type=float, default=30, help="a baseline's CPU seconds; at least twice naocup's")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    results, demos = Results(arguments.out), dict(text.split("=", 1) for text in arguments.demos)
    context = multiprocessing.get_context("fork")  # imports are not timed, so the trials share most of them
    conditions = [] if arguments.only_demonstrated else [(task, False) for task in arguments.tasks]
    conditions += [(task, True) for task in arguments.tasks if task in demos]
    for condition, algorithm, seed in itertools.product(conditions, (NAOCUP, *arguments.baselines), arguments.seeds):
        if (trial := Trial(*condition, algorithm, seed)) in results.outcomes:
            continue
        time_limit = _NAOCUP_TIME_LIMIT
        if algorithm != NAOCUP:
            time_limit = max(arguments.cap, 2 * results.compute_naocup_seconds(trial))
        with ProcessPoolExecutor(1, context) as executor:
            future = executor.submit(run_trial, trial, demos[trial.task] if trial.demonstrated else "", time_limit)
        results.add_outcome(trial, future.result())
        print(*trial, future.result(), file=sys.stderr)
    print(*results.format_table(), sep="\n")


if __name__ == "__main__":
    main()
