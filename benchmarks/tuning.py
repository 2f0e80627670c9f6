"""Measures the catch rate of tuned settings, and the speedup of `tune` with two workers.

python -m benchmarks.tuning catches FILE.toml [--seeds 11 12 13] [--out DIRECTORY]
python -m benchmarks.tuning jobs [--trials 28]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path


def measure_catch_rates(config: Path, seeds: list[int], directory: Path) -> None:
    """Train from `config` on the standard rig, and evaluate each run on 500 new episodes."""
    from application.settings.layers import resolve
    from entrypoints import wiring
    from entrypoints.jobs.evaluation import evaluate
    from entrypoints.jobs.session import Session
    from entrypoints.jobs.training import train_in_background

    print("| Seed | Episodes | Catches (95 % interval) |\n|---|---|---|")
    for seed in seeds:
        run = directory / f"{config.stem}-{seed}"
        result = train_in_background(
            resolve({"rig_name": "standard"}, wiring.read_settings(config), {"seed": seed}), run, Session()
        )
        with wiring.configure_logging(quiet=True):
            evaluation = evaluate(run)
        assert evaluation.ci95
        assert evaluation.success_rate is not None
        low, high = (100 * bound for bound in evaluation.ci95)
        print(
            f"| {seed} | {result.episodes} | {100 * evaluation.success_rate:.1f} % ({low:.1f}-{high:.1f}) |", flush=True
        )


def measure_throughput(trial_count: int, directory: Path) -> None:
    """Time the search and the whole command with one and with two workers.

    The searched setting has no effect, so that pruning cannot make the two workloads differ.
    """
    (space := directory / "space.toml").write_text("training.pass_return = { low = 1e8, high = 1e9 }")
    flags = ["--preset=direct", "--episodes=16", "--seeds=1", "--scoring-episodes=10", f"--space={space}"]
    flags += ["--set=training.pretraining_updates=0", "--set=training.updates_per_step=1", f"--trials={trial_count}"]
    print("| Jobs | Trials | Search | Trials an hour | Ratio | Whole command |\n|---|---|---|---|---|---|")
    rates = []
    for worker_count in (1, 2):
        out, start_time = directory / f"jobs-{worker_count}.toml", time.time()
        command = [sys.executable, "-m", "entrypoints.cli", "tune", *flags, f"--jobs={worker_count}", f"--out={out}"]
        subprocess.run(command, check=True, capture_output=True)
        total_time, events = (
            time.time() - start_time,
            (out.with_suffix(".study") / "log.jsonl").read_text().splitlines(),
        )
        end_times = [
            datetime.fromisoformat(event["timestamp"]).timestamp() - start_time
            for event in map(json.loads, events)
            if event["event"] == "trial complete" and "final_of" not in event
        ]
        rates.append(3600 * len(end_times) / end_times[-1])
        cells = (
            worker_count,
            len(end_times),
            f"{end_times[-1]:.0f} s",
            round(rates[-1]),
            f"{rates[-1] / rates[0]:.2f}",
            f"{total_time:.0f} s",
        )
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    catches_parser = commands.add_parser("catches")
    catches_parser.add_argument("config", type=Path)
    catches_parser.add_argument("--seeds", nargs="+", type=int, default=[11, 12, 13])
    catches_parser.add_argument("--out", type=Path, help="directory in which runs are kept and resumed")
    commands.add_parser("jobs").add_argument("--trials", type=int, default=28)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        if arguments.command == "catches":
            measure_catch_rates(arguments.config, arguments.seeds, arguments.out or Path(temporary_directory))
        else:
            measure_throughput(arguments.trials, Path(temporary_directory))


if __name__ == "__main__":
    main()
