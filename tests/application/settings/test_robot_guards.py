"""The episode budget and the origin of a run on a physical backend."""

import shutil
from pathlib import Path

import attrs
import pytest

from application.robot_operation.budget import format_episode_budget
from application.settings.layers import resolve
from domain.errors import InputError
from entrypoints.jobs import training
from entrypoints.wiring import backends
from tests.support.backend_fakes import FakeBackend, FakeRobot

STORED_RUN = Path(__file__).parents[2] / "adapters/storage/format_1/run"
SMALL = ("--backend=nao", "--set=training={teacher_demos=0, planned_openings=0, film=false}", "--set=game.max_steps=2")


@pytest.fixture
def backend(monkeypatch):
    """Replace the NAO backend with an in-memory one, and skip the training report."""
    backend = FakeBackend(FakeRobot(resolve()))
    monkeypatch.setattr(backends, "NaoBackend", lambda *_: backend)
    monkeypatch.setattr(training, "write_training_report", lambda run: (run, run))
    return backend


@pytest.mark.parametrize(
    "flags",
    ["--preset default", "--preset td3", "--config sim.toml", f"--preset default --from {STORED_RUN}"],
    ids=["default", "td3", "file", "from"],
)
def test_simulator_budget_is_rejected_on_robots(naocup, backend, tmp_path, flags):
    (tmp_path / "sim.toml").write_text("training.episodes = 50_000")
    status, _, errors = naocup("train", "--backend=nao", "--run=run", *flags.split(maxsplit=3))
    assert (status, "50,000 episodes on the robot" in errors) == (2, True)
    assert (backend.connection_count, (tmp_path / "run").exists()) == (0, False)


def test_simulator_budget_is_rejected_by_the_python_api(backend, tmp_path):
    with pytest.raises(InputError, match="max_robot_episodes"):
        training.train(attrs.evolve(resolve(), backend="nao"), tmp_path / "run")


def test_large_budget_requires_the_episodes_flag_in_every_command(naocup, backend):
    assert naocup("train", *SMALL, "--preset=td3", "--run=run", "--episodes=1000", "--set=training.steps=2")[0] == 0
    status, _, errors = naocup("resume", "run", "--set=training.steps=4")
    assert (status, "999 episodes on the robot" in errors) == (2, True)
    assert naocup("resume", "run", "--episodes=3", "--set=training.steps=4")[0] == 0
    assert [message.partition(" to play")[0] for message in backend.robot.messages] == [
        "At most 1000 episodes",
        "At most 2 episodes",
    ]


def test_budget_message_includes_the_duration():
    assert format_episode_budget(200, resolve().game) == (
        "200 episodes to play. That takes 4 hours with quick catches, and up to 15 hours with misses, cooling included."
    )


@pytest.mark.parametrize(("run_origin", "other_origin"), [("real", "virtual"), ("virtual", "real")])
def test_resume_rejects_robots_of_another_origin(naocup, backend, tmp_path, run_origin, other_origin):
    backend.robot = FakeRobot(resolve(), run_origin)
    assert naocup("train", *SMALL, "--preset=td3", "--run=run", "--episodes=1")[0] == 0
    files = [tmp_path / "run" / name for name in ("settings.toml", "experience.csv", "episodes.csv")]
    contents = [file.read_bytes() for file in files]
    backend.robot = FakeRobot(resolve(), other_origin)
    status, _, errors = naocup("resume", "run", "--episodes=2")
    assert (status, f"these robots are {other_origin}" in " ".join(errors.split())) == (2, True)
    assert ([file.read_bytes() for file in files], backend.connection_count) == (contents, 1)


def test_inputs_of_another_origin_are_reported(naocup, backend, tmp_path):
    shutil.copytree(STORED_RUN, tmp_path / "old")
    flags = ["--backend=nao", "--preset=direct", "--set=training={pretraining_updates=0, film=false}", "--episodes=0"]
    status, _, errors = naocup("train", *flags, "--from=old", "--demos=old/demonstrations.csv")
    errors = " ".join(errors.split())
    assert status == 0
    assert "which holds simulated episodes" in errors
    assert "This real run also learns from 4 simulated episodes" in errors
