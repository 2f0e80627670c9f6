"""A rehearsal recovers from damaged files, and fits only episodes of its own robot."""

import os
import shutil
from contextlib import contextmanager

import attrs
import numpy as np
import pytest

from adapters.storage import tensor_file
from adapters.storage.episode_files import write_episodes
from application.settings.layers import parse_assignment, resolve
from application.train import resume_training, train_agent
from domain.errors import InputError
from entrypoints import wiring
from entrypoints.jobs import training
from entrypoints.jobs.recording import SHIPPED
from entrypoints.jobs.session import Session
from tests.support.training_fakes import skip_report

ASSIGNMENTS = (
    "preset=rehearse",
    "rehearsal={probes=1, head_start=false, worlds=1}",
    "training={episodes=3, steps=10, random_steps=5, pretraining_updates=0, test_every=2, test_episodes=1}",
    "training={practice_worlds=2, planned_openings=0, film=false}",
    "learner={hidden=[16,16], batch_size=16}",
    "game.max_steps=5",
    "replay.capacity=2000",
)


class StubCalibrator:
    """Keeps the initial model, and collects the recordings that it receives."""

    def __init__(self):
        self.recordings = []

    def fit_models(self, recordings, settings):
        self.recordings += recordings
        return [settings.model] * len(recordings)

    def list_unexplained(self):
        return ()

    def has_drifted(self, recordings, rules):
        return False


def create_dependencies(open_hardware=None):
    dependencies = training.create_dependencies(Session(), open_hardware, report_writer=skip_report)
    return attrs.evolve(dependencies, calibrator=StubCalibrator())


def train_rehearsal(path, *assignments):
    """Return the recordings that were fitted."""
    dependencies = create_dependencies()
    train_agent(resolve(*map(parse_assignment, (*ASSIGNMENTS, *assignments))), path, dependencies)
    return dependencies.calibrator.recordings


def resume_rehearsal(path, *changes, open_hardware=None):
    return resume_training(path, changes, create_dependencies(open_hardware))


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory):
    train_rehearsal(path := tmp_path_factory.mktemp("rehearsal") / "run", "training.teacher_demos=0")
    return path


@pytest.fixture
def run(finished_run, tmp_path):
    return shutil.copytree(finished_run, tmp_path / "run")


def remove_file_tails(run):
    """Convert the checkpoints to the layout of version 0.1.0."""
    for path in run.glob("checkpoint*.pt"):
        checkpoint = tensor_file.load_state(path, "checkpoint")
        checkpoint.pop("file_tails", None)
        tensor_file.save_state(path, "checkpoint", checkpoint)


@pytest.mark.parametrize("has_tails", [True, False])
@pytest.mark.parametrize("name", ["experience.csv", "episodes.csv"])
def test_resume_after_a_truncated_row_numbers_episodes_consecutively(run, name, has_tails):
    if not has_tails:
        remove_file_tails(run)
    os.truncate(run / name, (run / name).stat().st_size - 12)
    for _ in range(2):
        assert resume_rehearsal(run, {"training": {"episodes": 5}}).result.episodes == 5
    end_rows = [line for line in (run / "experience.csv").read_text().splitlines() if ",end," in line]
    assert [int(row.partition(",")[0]) for row in end_rows] == [1, 2, 3, 4, 5]
    assert [row.episode for row in wiring.open_archive(run).read_history().episodes] == [1, 2, 3, 4, 5]


def test_resume_without_the_recordings_is_refused(run):
    remove_file_tails(run)
    (run / "experience.csv").unlink()
    with pytest.raises(InputError, match=r"3 robot episodes, and experience\.csv holds 0"):
        resume_rehearsal(run)
    assert len(wiring.open_archive(run).read_history().episodes) == 3


def test_resume_restores_the_policy_of_a_finished_rehearsal(run):
    expected = wiring.load_policy(run)[0].get_state()
    (run / "policy.pt").unlink()
    resume_rehearsal(run)
    np.testing.assert_equal(wiring.load_policy(run)[0].get_state(), expected)


@pytest.mark.parametrize(
    ("changes", "episode_count", "expected_count"),
    [
        ({"origin": "real"}, 0, 0),
        ({"origin": "real"}, 1, 1),
        ({"notes": {"rig_string_length": 0.14}}, 1, 1),
        ({"notes": {"rig_observer_offset": 0.1}}, 1, 2),
    ],
)
def test_only_episodes_of_the_robots_origin_and_rig_are_fitted(tmp_path, changes, episode_count, expected_count):
    write_episodes(path := tmp_path / "demos.csv", [attrs.evolve(wiring.read_recordings(SHIPPED)[0], **changes)])
    fitted = train_rehearsal(tmp_path / "run", f"training.demos={path}", f"training.episodes={episode_count}")
    assert [recording.origin for recording in fitted] == ["simulated"] * expected_count


def test_hardware_of_another_origin_is_refused_before_playing(run):
    @contextmanager
    def open_virtual_hardware(settings, stop):
        with wiring.hardware(settings, stop) as (hardware, world):
            yield attrs.evolve(hardware, origin="virtual"), world

    with pytest.raises(InputError, match="holds simulated episodes"):
        resume_rehearsal(run, {"training": {"episodes": 5}}, open_hardware=open_virtual_hardware)
    assert len(wiring.read_recordings(run / "experience.csv")) == 3
