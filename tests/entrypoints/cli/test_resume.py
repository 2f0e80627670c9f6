"""A run that is stopped and resumed ends in the same state as an uninterrupted run."""

import functools
import itertools
import multiprocessing
import resource
import shutil
import signal
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

from adapters.storage import tensor_file
from application.stop import Stop
from entrypoints.cli.main import main
from entrypoints.jobs.recording import SHIPPED
from tests.support import kills

SETTINGS_FLAGS = kills.format_set_flags(
    "learner={hidden=[16,16], batch_size=32}",
    "replay.capacity=5000",
    "game.max_steps=20",
    "safety.start_temperature=45",  # with the next setting, forces cooling between episodes
    "sim.room_temperature=40",
    "training={pretraining_updates=16, random_steps=25, updates_per_step=1, checkpoint_every=40, film=false}",
    "training={test_every=3, test_episodes=2, pass_rate=0, opening_share=0.3, planned_openings=1}",
    "training={practice_worlds=0, start_steps=60}",  # forces a restart
    f"training.demos={SHIPPED}",
    "demos.first=2",
)

pytestmark = pytest.mark.usefixtures("no_training_report")


def read_final_state(run):
    progress = tensor_file.load_state(run / "checkpoint.pt", "checkpoint")["tally"]
    return kills.read_run_state(run), {**progress, "seconds": None}


@pytest.fixture(scope="module")
def get_trained_run(tmp_path_factory):
    """Return a function that trains one uninterrupted run per episode count. Tests must not modify these runs."""

    @functools.cache
    def train_run(episode_count):
        run = tmp_path_factory.mktemp("run")
        with kills.disable_training_report():
            assert main(["train", f"--run={run}", f"--episodes={episode_count}", *SETTINGS_FLAGS]) == 0
        return run

    return train_run


@pytest.fixture
def copy_run(get_trained_run, tmp_path):
    return lambda episode_count: shutil.copytree(get_trained_run(episode_count), tmp_path / "run")


@pytest.fixture(scope="module")
def expected_state(get_trained_run):
    return read_final_state(get_trained_run(10))


@pytest.fixture(scope="module")
def worker_process():
    """A new interpreter. Unlike the test process it has no threads, so it can fork safely."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        yield executor


def test_resume_in_new_process_matches_uninterrupted_run(copy_run, expected_state, worker_process):
    run = copy_run(5)
    assert worker_process.submit(kills.run_without_report, run, main, ["resume", ".", "--episodes=10"]).result() == 0
    np.testing.assert_equal(read_final_state(run), expected_state)


@pytest.mark.parametrize(
    "case",
    [
        kills.create_training_case(40, *kills.SMALL_PRACTICE),
        kills.create_training_case(16, *kills.SMALL_TRAINING),
        kills.create_recording_case(2),
    ],
    ids=["practice", "single world", "record"],
)
def test_sigkill_at_random_times_loses_no_data(case, tmp_path, rng, worker_process):
    run_count = worker_process.submit(kills.run_without_report, tmp_path, kills.run_kill_test, case, 3, tmp_path, rng)
    assert run_count.result() > 0


@pytest.mark.parametrize("has_checkpoint", [True, False])
def test_episodes_after_checkpoint_are_not_replayed(naocup, get_trained_run, copy_run, expected_state, has_checkpoint):
    run = copy_run(8)
    for checkpoint in run.glob("checkpoint*.pt"):
        checkpoint.unlink()
    if has_checkpoint:
        shutil.copy(get_trained_run(5) / "checkpoint.pt", run)
    partial_rows = {"experience.csv": "9,start,,,,,,,,,,simulated,1\n9,joints,0.0,0.1", "episodes.csv": "9,tra"}
    for name, text in partial_rows.items():
        with (run / name).open("a") as file:
            file.write(text)
    assert naocup("resume", run, "--episodes=10")[0] == 0
    np.testing.assert_equal(read_final_state(run), expected_state)


def test_sigint_loses_no_data(naocup, tmp_path, expected_state, monkeypatch):
    run, check_stop, check_index = tmp_path / "run", Stop.check, itertools.count()

    def interrupt_and_check(stop):
        if (run / "experience.csv").exists() and next(check_index) == 20:
            signal.raise_signal(signal.SIGINT)
        check_stop(stop)

    monkeypatch.setattr(Stop, "check", interrupt_and_check)
    status, _, errors = naocup("train", "--run", run, "--episodes=10", *SETTINGS_FLAGS)
    assert (status, f"naocup resume {run}" in errors) == (130, True)
    assert naocup("resume", run, "--json")[1]["episodes"] == 10
    np.testing.assert_equal(read_final_state(run), expected_state)


@pytest.mark.parametrize("corrupt_files", [["checkpoint.pt"], ["checkpoint.pt", "checkpoint.previous.pt"]])
def test_corrupt_checkpoint_is_reported_and_skipped(naocup, copy_run, expected_state, corrupt_files):
    run = copy_run(8)
    for name in corrupt_files:
        content = bytearray((run / name).read_bytes())
        content[len(content) // 2] ^= 1
        (run / name).write_bytes(content)
    assert naocup("report", "run", "--out=report.html")[0] == 0
    status, _, errors = naocup("resume", "run", "--episodes=10")
    assert (status, errors.count("is damaged")) == (0, len(corrupt_files))
    np.testing.assert_equal(read_final_state(run), expected_state)


@pytest.mark.parametrize("file_name", ["checkpoint.pt", "policy.pt", "settings.toml"])
def test_full_disk_is_reported_and_loses_no_data(naocup, copy_run, expected_state, file_name):
    run = copy_run(5)
    (run / f".{file_name}.part").symlink_to("/dev/full")
    status, _, errors = naocup("resume", "run", "--episodes=10")
    assert (status, "the disk is full" in errors, "naocup resume run" in errors) == (1, True, True)
    assert naocup("resume", "run", "--episodes=10")[0] == 0
    np.testing.assert_equal(read_final_state(run), expected_state)


def test_partially_written_episode_is_replayed(naocup, copy_run, expected_state):
    run = copy_run(8)
    limits, original_size = resource.getrlimit(resource.RLIMIT_FSIZE), (run / "experience.csv").stat().st_size
    resource.setrlimit(resource.RLIMIT_FSIZE, (original_size + 500, limits[1]))
    try:
        assert naocup("resume", "run", "--episodes=10")[0] == 1
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (run / "experience.csv").stat().st_size == original_size
    assert naocup("resume", "run")[0] == 0
    np.testing.assert_equal(read_final_state(run), expected_state)


def test_divergence_is_reported_and_preserves_checkpoint(naocup, copy_run, monkeypatch):
    checkpoint = copy_run(5) / "checkpoint.pt"
    original_content = checkpoint.read_bytes()
    monkeypatch.setattr("domain.learning.learner.compute_td_targets", lambda returns, *_: returns * np.inf)
    status, _, errors = naocup("resume", "run", "--episodes=8")
    assert (status, "diverged" in errors) == (1, True)
    assert checkpoint.read_bytes() == original_content
