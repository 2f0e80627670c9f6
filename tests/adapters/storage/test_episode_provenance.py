"""An episode file has one writer, one origin and one rig."""

import shutil
from pathlib import Path

import attrs
import pytest

from adapters.storage.episode_files import read_recordings, write_episodes
from application import record as use_case
from domain.game.provenance import get_rig_notes
from entrypoints.jobs.recording import SHIPPED

FORMAT_1 = Path(__file__).with_name("format_1")


@pytest.fixture(scope="module")
def demonstration():
    return read_recordings(SHIPPED)[0]


@pytest.fixture
def played_episodes(monkeypatch, demonstration):
    """Replace the teacher by a stored catch. Return the list of episodes played."""
    episodes = []
    monkeypatch.setattr(use_case, "record_attempt", lambda *_: episodes.append(demonstration) or demonstration)
    return episodes


@pytest.mark.parametrize("name", ["two.csv", "two.pkl"])
def test_concurrent_recording_is_rejected(naocup, monkeypatch, tmp_path, demonstration, name):
    second_results = []

    def start_second_recording(*_):
        monkeypatch.setattr(use_case, "record_attempt", lambda *_: demonstration)
        second_results.append(naocup("record", "--episodes=2", "--seed=2", "--out", name))
        return demonstration

    monkeypatch.setattr(use_case, "record_attempt", start_second_recording)
    assert naocup("record", "--episodes=2", "--seed=1", "--out", name)[0] == 0
    ((status, _, errors),) = second_results
    assert (status, "in use by another naocup process" in errors) == (2, True)
    assert len(read_recordings(tmp_path / name)) == 2
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    ("name", "flag", "message"),
    [
        ("d.csv", "--rig=easy", "another rig"),
        ("d.pkl", "--rig=slow-link", "another rig"),
        ("d.csv", "--set=rig.string_length=0.161", "string_length is 0.16 there and 0.161 here"),
    ],
)
def test_rig_mismatch_is_rejected_before_recording(naocup, tmp_path, played_episodes, name, flag, message):
    assert naocup("record", "--episodes=1", "--out", name)[0] == 0
    content = (tmp_path / name).read_bytes()
    status, _, errors = naocup("record", "--episodes=2", "--out", name, flag)
    assert (status, message in errors, len(played_episodes)) == (2, True, 1)
    assert (tmp_path / name).read_bytes() == content
    assert naocup("record", "--episodes=2", "--out", name)[0] == 0
    assert [get_rig_notes(recording)["rig_string_length"] for recording in read_recordings(tmp_path / name)] == [
        0.16,
        0.16,
    ]


def test_origin_mismatch_is_rejected_before_recording(naocup, tmp_path, played_episodes, demonstration):
    write_episodes(tmp_path / "d.csv", [attrs.evolve(demonstration, origin="real")])
    status, _, errors = naocup("record", "--episodes=2", "--out=d.csv")
    assert (status, "holds real episodes" in errors, played_episodes) == (2, True, [])


def test_file_without_rig_notes_is_validated_by_ball_positions(naocup, tmp_path, played_episodes):
    shutil.copy(FORMAT_1 / "demos.csv", tmp_path)
    status, _, errors = naocup("record", "--episodes=2", "--out=demos.csv", "--rig=easy")
    assert (status, "another rig" in errors, played_episodes) == (2, True, [])
    assert naocup("record", "--episodes=2", "--out=demos.csv")[0] == 0
    assert len(read_recordings(tmp_path / "demos.csv")) == 2
