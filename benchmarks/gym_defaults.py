"""Trains on the three tuned Gymnasium tasks with their defaults, and scores each run on reset seeds 0-99.

python -m benchmarks.gym_defaults --demos LANDER_DEMONSTRATIONS --out DIRECTORY [--seeds 0 1 2] [--cases pendulum ...]

An existing run in the directory is resumed.
"""

import argparse
from pathlib import Path

from application.settings.layers import resolve
from application.settings.presets import Table
from entrypoints import wiring
from entrypoints.jobs import evaluation, training


def build_cases(demos: str) -> dict[str, Table]:
    return {
        "pendulum": {"env": "Pendulum-v1"},
        "lander": {"env": "LunarLanderContinuous-v3", "training": {"demos": demos}},
        "sparse": {"env": "SparseLunarLander-v0", "training": {"demos": demos, "episodes": 100}, "demos": {"first": 8}},
    }


def measure_case(name: str, changes: Table, seed: int, directory: Path) -> str:
    run = directory / f"{name}-{seed}"
    trained = training.resume(run) if run.exists() else training.train(resolve(changes, {"seed": seed}), run)
    result, score = trained.result, evaluation.evaluate(run)
    landings = "" if score.success_rate is None else f"{score.success_rate:.0%}"
    return f"| {name} | {seed} | {score.mean_return:.1f} | {landings} | {result.steps} | {result.seconds:.0f} s |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--demos", required=True, help="a file of lander demonstrations")
    parser.add_argument("--out", type=Path, required=True, help="the directory for the runs")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--cases", nargs="+", choices=build_cases(""), default=list(build_cases("")))
    arguments = parser.parse_args()
    print("| Case | Seed | Mean return | Landings | Training steps | Wall time |\n|---|---|---|---|---|---|")
    with wiring.configure_logging():
        for name in arguments.cases:
            for seed in arguments.seeds:
                print(measure_case(name, build_cases(arguments.demos)[name], seed, arguments.out), flush=True)


if __name__ == "__main__":
    main()
