"""Trains through the command line and scores the result on 500 new episodes, beside random play and cloning alone.

python -m benchmarks.catch_rate [default] [original] [baselines] [--seeds 0 1 2] [--out DIRECTORY]
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from application.evaluation import PROTOCOL_EPISODES, Evaluation, evaluate_policy
from application.rollout import create_random_actor
from application.settings.layers import resolve
from entrypoints import wiring
from entrypoints.jobs import evaluation
from entrypoints.jobs.session import Session

CLONING = [
    "--episodes=0",
    "--set=training.practice_worlds=0",
    "--set=learner.value_weight=0",
    "--set=learner.cloning_weight=1",
]
CLONING += ["--set=training.pretraining_updates=4000", "--set=training.film=false"]


def format_rate(score: Evaluation) -> str:
    return f"{100 * score.success_rate:.1f} % ({100 * score.ci95[0]:.1f}-{100 * score.ci95[1]:.1f})"


def measure_training(name: str, run: Path, *flags: str) -> None:
    command = [sys.executable, "-m", "entrypoints.cli", "train", "--backend=sim", f"--run={run}", "--json", *flags]
    started = time.perf_counter()
    trained = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    seconds, megabytes = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    score = evaluation.evaluate(run)
    cells = (
        name,
        format_rate(score),
        f"{100 * score.first_attempt_rate:.1f} %",
        trained["steps"],
        f"{seconds:.0f} s",
        f"{megabytes:.0f} MB",
        f"{sum(path.stat().st_size for path in run.iterdir()) / 1e6:.1f} MB",
    )
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", nargs="+", choices=["default", "original", "baselines"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--out", type=Path, help="keep the runs here")
    arguments = parser.parse_args()
    print("| Policy | Catches (95 % interval) | First attempt | Training steps | Wall time | Memory | Run size |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch, wiring.configure_logging():
        directory = arguments.out or Path(scratch)
        if "default" in arguments.what:
            for seed in arguments.seeds:
                measure_training(f"default, seed {seed}", directory / f"default-{seed}", f"--seed={seed}")
        if "original" in arguments.what:
            measure_training("original, seed 777", directory / "original", "--preset=original")
        if "baselines" in arguments.what:
            measure_training("cloning alone", directory / "cloning", *CLONING)
            session = Session()
            with wiring.open_environment(resolve(), session.stop) as game:
                actor = create_random_actor(game.action_size, np.random.default_rng(0))
                score = evaluate_policy(game, actor, PROTOCOL_EPISODES, 0, session.progress)
            print(f"| random play | {format_rate(score)} | {100 * score.first_attempt_rate:.1f} % | | | | |")


if __name__ == "__main__":
    main()
