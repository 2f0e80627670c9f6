"""Bad input gets a short error and exit status 2, and changes nothing."""

import subprocess
import sys
from pathlib import Path

import pytest

from adapters.storage.run_lock import lock_directory

MINIMAL_RUN_FLAGS = (
    "--episodes=1",
    "--set=training.planned_openings=0",
    "--set=training.film=false",
    "--set=game.max_steps=3",
)


def read_file_contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file() and path.name != ".lock"}


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("train --set learner.discont=0.9", "Did you mean learner.discount?"),
        ("train --set lerner.discount=0.9", "Did you mean learner.discount?"),
        ("train --set discount=0.9", "Did you mean learner.discount?"),
        ("train --set learner.discount=1.5", "learner.discount must be from 0 to 1, not 1.5"),
        ("train --set learner.discount=0,9", "must be a number, not '0,9'"),
        ("train --set learner.discount=nan", "finite"),
        ("train --set learner.normalise=no", "true or false"),
        ("train --set learner.n_step=2.5", "a whole number"),
        ("train --set learner.hidden=64", "a list in [brackets]"),
        ("train --set learner=3", "is a table"),
        ("train --set learner.discount", "KEY=VALUE"),
        ("train --set sim.tracker_latency=[0.2,0.1]", "[low, high]"),
        ("train --set game.arm.RShoulderRoll.range_deg=[-31,40]", "-76 to 18"),
        ("train --set replay.capacity=20", "Raise replay.capacity"),
        ("train --set learner.hidden=[4096,4096,4096]", "at most 50,000,000 weights"),
        ("train --set learner.batch_size=16384 --set learner.updates_per_draw=100", "at most 250,000,000"),
        ("train --preset best", "one of default, rehearse"),
        ("train --episodes -1", "training.episodes must be from"),
        ("train --config none.toml", "Cannot read none.toml"),
        ("train --demos none.csv", "Cannot read none.csv"),
        ("train --colour red", "--colour"),
        ("resume nowhere", "nowhere is not a run"),
        ("evaluate nowhere", "no policy at nowhere"),
        ("evaluate nowhere --episodes 0", "--episodes"),
        ("play nowhere --video film.avi", ".gif or .mp4"),
        ("record --out demos.xlsx", ".csv or .pkl"),
    ],
)
def test_bad_input_exits_with_status_2(naocup, tmp_path, arguments, expected_message):
    status, output, errors = naocup(*arguments.split())
    assert (status, output) == (2, "")
    assert expected_message in errors.splitlines()[-1]
    assert len(errors) < 400
    assert not list(tmp_path.iterdir())


@pytest.mark.usefixtures("no_training_report")
def test_existing_run_rejects_concurrent_use_overwrite_and_changed_settings(naocup, tmp_path):
    assert naocup("train", "--run=one", *MINIMAL_RUN_FLAGS)[0] == 0
    original_contents = read_file_contents(tmp_path)
    with lock_directory(tmp_path / "one"):
        results = [naocup("resume", "one")]
    results += [naocup("train", "--run=one"), naocup("resume", "one", "--set=learner.discount=0.5")]
    for (status, _, errors), expected_message in zip(
        results, ["another naocup", "already in use", "cannot change"], strict=True
    ):
        assert status == 2
        assert expected_message in errors
    assert read_file_contents(tmp_path) == original_contents


@pytest.mark.parametrize(
    "command", ["train", "record --out=demos.csv", "tune --out=tuned.toml", "evaluate run", "resume run"]
)
def test_config_file_alone_cannot_name_backend_module(naocup, tmp_path, command):
    (tmp_path / "robot.toml").write_text('backend = "my_robot:connect"')
    status, _, errors = naocup(*command.split(), "--config=robot.toml")
    assert (status, "--backend" in errors, "my_robot:connect" in errors) == (2, True, True)


@pytest.mark.parametrize("command", ["record", "train", "resume", "evaluate"])
def test_help_documents_backend_factory(naocup, command):
    assert "MODULE:FACTORY" in naocup(command, "--help")[1]


def test_help_does_not_import_numpy():
    program = "import sys; from entrypoints.cli.main import main; main(['--help']); sys.exit('numpy' in sys.modules)"
    process = subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[3], capture_output=True)
    assert process.returncode == 0
    assert b"evaluate" in process.stdout
