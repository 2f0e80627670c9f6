"""Kills a command with SIGKILL at random times, resumes it, and compares the result with an uninterrupted run."""

import csv
import multiprocessing
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import chdir
from pathlib import Path
from unittest import mock

import attrs
import numpy as np

from adapters.storage import tensor_file
from entrypoints import wiring
from entrypoints.cli.main import main

SMALL_LEARNER = "learner={hidden=[16,16], batch_size=32}", "replay.capacity=5000"
SHORT_GAME = "game.max_steps=20"
SMALL_TRAINING = (
    *SMALL_LEARNER,
    SHORT_GAME,
    "training={pretraining_updates=40, random_steps=40, updates_per_step=1, checkpoint_every=60, film=false}",
    "training={test_every=4, test_episodes=2, pass_rate=0, planned_openings=0, opening_share=0.3, start_steps=150}",
    "training={teacher_demos=2, practice_worlds=0}",
)
SMALL_PRACTICE = (
    *SMALL_LEARNER[:1],
    "replay.capacity=300",  # wraps around after three batches
    SHORT_GAME,
    "training={practice_worlds=4, planned_openings=0, teacher_demos=1, random_steps=100, updates_per_step=0.3}",
    "training={checkpoint_every=30, test_every=8, test_episodes=2, pass_rate=0, film=false}",
)

_MAX_KILL_TIME_FRACTION = 0.5  # of the duration of an uninterrupted run


@attrs.frozen
class KillCase:
    command: Sequence[str]
    read_result: Callable[[], object]  # reads the working directory
    input_files: Mapping[str, str] = attrs.field(factory=dict)  # contents by file name

    def get_next_command(self):
        return ("resume", "run") if Path("run/settings.toml").exists() else self.command


def format_set_flags(*assignments):
    return [f"--set={assignment}" for assignment in assignments]


def create_training_case(episodes, *assignments):
    return KillCase(("train", "--run=run", f"--episodes={episodes}", *format_set_flags(*assignments)), read_run_state)


def create_recording_case(episodes):
    return KillCase(("record", f"--episodes={episodes}", "--out=demos.csv"), _count_distinct_demonstrations)


def disable_training_report():
    """Return a patch that skips the report, which takes longer than a small run and has its own tests."""
    return mock.patch("entrypoints.jobs.training.write_training_report", lambda path: (path, path))


def read_run_state(run=Path("run")):
    """Return the learner state, policy and CSV tables of `run`, without wall times."""
    checkpoint = tensor_file.load_state(run / "checkpoint.pt", "checkpoint")
    policy = tensor_file.load_state(run / "policy.pt", "policy")["policy"]
    tables = {path.name: _read_rows_without_times(path) for path in run.glob("*.csv")}
    return checkpoint.get("training", checkpoint)["learner"], policy, tables


def run_kill_test(case, kill_count, directory, rng):
    """Kill `case.command` `kill_count` times, and return the number of runs needed. Raise on any difference.

    Each command is forked, which skips the imports, so the calling process must be single-threaded.
    """
    with _enter_new_directory(directory, case):
        start_time = time.monotonic()
        assert main(case.command) == 0  # also imports everything that the forks need
        duration, expected_result = time.monotonic() - start_time, case.read_result()
    run_count = 0
    while kill_count:
        with _enter_new_directory(directory, case):
            run_count, previous_counts, start_time = run_count + 1, {}, time.monotonic()
            max_timeout = _MAX_KILL_TIME_FRACTION * duration
            while _run_until_killed(case.get_next_command(), rng.uniform(0, max_timeout) if kill_count else None):
                kill_count, counts = kill_count - 1, _count_finished_episodes()
                assert all(counts[path] >= count for path, count in previous_counts.items()), "an episode was lost"
                previous_counts = counts
            duration = min(duration, time.monotonic() - start_time)  # the first measurement includes the imports
            np.testing.assert_equal(case.read_result(), expected_result)
    return run_count


def _read_rows_without_times(path):
    rows = csv.DictReader(path.read_text(encoding="utf-8").splitlines())
    return [{column: cell for column, cell in row.items() if column != "seconds"} for row in rows]


def _count_distinct_demonstrations():
    """Return a count, because a resumed recording samples different attempts. A duplicate episode lowers it."""
    recordings = wiring.read_recordings(Path("demos.csv"))
    return len({recording.ball_measurements.values.tobytes() for recording in recordings})


def _run_command_and_exit(command):
    with Path("output.txt").open("w", encoding="utf-8") as output:
        sys.stdout = sys.stderr = output
        status = main(command)
    sys.exit(status)


def _run_until_killed(command, timeout):
    """Run `command` in a fork, and kill it after `timeout` s. Return whether it was still running."""
    process = multiprocessing.get_context("fork").Process(target=_run_command_and_exit, args=(command,))
    process.start()
    process.join(timeout)
    process.kill()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL), Path("output.txt").read_text(encoding="utf-8")
    return process.exitcode != 0


def _count_finished_episodes():
    paths = [Path("run/experience.csv"), Path("demos.csv"), *Path("out").rglob("experience.csv")]
    return {path: path.read_bytes().rpartition(b"\n")[0].count(b",end,") for path in paths if path.exists()}


def _enter_new_directory(parent, case):
    directory = Path(tempfile.mkdtemp(dir=parent))
    for name, text in case.input_files.items():
        (directory / name).write_text(text, encoding="utf-8")
    return chdir(directory)


def run_without_report(directory, function, *arguments):
    """Call `function` in `directory` with the training report disabled. This is a worker process's entry point."""
    with chdir(directory), disable_training_report():
        return function(*arguments)
