"""Kills each command with SIGKILL at random times, resumes it, and compares the result with an uninterrupted run.

python -m benchmarks.kills [--kills 200] [--seed 0]
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np

from tests.support.kills import (
    SHORT_GAME,
    SMALL_LEARNER,
    SMALL_PRACTICE,
    SMALL_TRAINING,
    KillCase,
    create_recording_case,
    create_training_case,
    format_set_flags,
    read_run_state,
    run_kill_test,
)

_PENDULUM = (
    *SMALL_LEARNER,
    "env=Pendulum-v1",
    "training={updates_per_step=0.2, checkpoint_every=50, test_every=2, test_episodes=1}",
)
_REHEARSAL = "rehearsal={probes=1, worlds=2, further_steps=40, tries=2}", "training={steps=150, teacher_demos=0}"
_TUNE = "tune", "--out=tuned.toml", "--space=space.toml", "--trials=3", "--seeds=1", "--scoring-episodes=4"
_TUNING_CASE = KillCase(
    (*_TUNE, "--episodes=8", *format_set_flags(*SMALL_TRAINING)),
    lambda: Path("tuned.toml").read_text(),
    {"space.toml": "training.exploration_noise = { low = 0.1, high = 0.5 }"},
)
_STUDY_CASE = KillCase(
    ("study", "small.toml", "--out=out", "--jobs=1", *format_set_flags(*_PENDULUM, "training.episodes=4")),
    lambda: {path.parent.name: read_run_state(path.parent) for path in Path("out").rglob("policy.pt")},
    {
        "small.toml": "variant = [{ name = 'default' }, { name = 'noisy', training.exploration_noise = 0.5 }]\n"
        "study = { seeds = [1, 2], figures = [], evaluation_episodes = 1 }"
    },
)
# Each case's fraction of all kills, and the case.
CASES = {
    "train": (0.15, create_training_case(60, *SMALL_PRACTICE)),
    "train, one world": (0.1, create_training_case(30, *SMALL_TRAINING)),
    "train --preset rehearse": (0.1, create_training_case(4, "preset=rehearse", *SMALL_PRACTICE, *_REHEARSAL)),
    "train --preset power": (
        0.1,
        create_training_case(12, "preset=power", SHORT_GAME, "training={teacher_demos=1, film=false}"),
    ),
    "train --env": (0.15, create_training_case(12, *_PENDULUM)),
    "record": (0.15, create_recording_case(3)),
    "tune": (0.1, _TUNING_CASE),
    "study": (0.15, _STUDY_CASE),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    arguments = parser.parse_args()
    os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])  # for tune's workers
    rng, rows = np.random.default_rng(arguments.seed), []
    with tempfile.TemporaryDirectory() as directory:
        for name in arguments.cases:
            fraction, case = CASES[name]
            kill_count = round(fraction * arguments.kills)
            run_count = run_kill_test(case, kill_count, Path(directory), rng)
            rows.append(f"{name}: {kill_count} kills in {run_count} runs, each equal to the uninterrupted run.")
            print(rows[-1], flush=True)
    print(*rows, sep="\n")


if __name__ == "__main__":
    main()
