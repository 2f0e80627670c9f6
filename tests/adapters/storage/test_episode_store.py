import numpy as np
import pytest

from adapters.storage.episode_files import write_episodes
from adapters.storage.episode_store import EpisodeStore
from domain.errors import InputError
from domain.gym_trajectory import GymTrajectory


def create_trajectory(value, note="x"):
    values = np.full((2, 1), value, np.float32)
    return GymTrajectory(values, values[1:], values[1], True, False, notes={note: value}, task="A-v1")


def list_values(episodes):
    return [episode.rewards[0] for episode in episodes]


@pytest.fixture
def store(tmp_path):
    write_episodes(path := tmp_path / "experience.csv", [create_trajectory(value) for value in (1, 2, 3)])
    return EpisodeStore(path)


def test_reads_return_the_complete_episodes_of_a_truncated_file(store):
    content = store.path.read_bytes()
    end_offsets = [content.index(b"\n", content.index(b"%d,end," % number)) for number in (1, 2, 3)]
    for length in [*range(0, end_offsets[1], 7), *range(end_offsets[1], len(content) + 1)]:
        store.path.write_bytes(content[:length])
        expected = [number for number, offset in enumerate(end_offsets, 1) if length >= offset]
        assert list_values(store.read_newest(2)) == expected[-2:]
        assert list_values(store.read_from(2)) == expected[1:]
        assert sorted(store.read_numbered([1, 2, 3])) == expected
        assert store.read_notes() == {number: {"x": number} for number in expected}
        if expected and content[length - 1 : length] != b"\n":
            assert list_values(store.read_all()) == expected


@pytest.mark.parametrize(
    ("old", "new"), [(b"\n", b"\r"), (b"\n", b"\r\n"), (b",", b";"), (b",", b", "), (b"\n2,", b"\n2.0,")]
)
def test_random_access_accepts_spreadsheet_dialects(store, old, new):
    store.path.write_bytes(store.path.read_bytes().replace(old, new))
    assert list_values(store.read_newest(2)) == list_values(store.read_from(2)) == [2, 3]
    assert list_values(store.read_numbered([2, 9]).values()) == [2]
    assert store.read_notes()[2] == {"x": 2}


def test_only_requested_episodes_are_parsed_and_errors_name_the_file_line(store):
    store.path.write_text(store.path.read_text().replace("2,step,2", "2,step,nan"))
    assert list_values(store.read_numbered([1, 3]).values()) == [3, 1]
    with pytest.raises(InputError, match=r"line 7 \(episode 2, step 0, column action_0\)"):
        store.read_newest(2)


def test_note_named_end_is_not_an_episode_boundary(store):
    store.append_episode(4, create_trajectory(4, note="end"))
    assert list_values(store.read_newest(2)) == [3, 4]


def test_missing_file_has_no_episodes(tmp_path):
    store = EpisodeStore(tmp_path / "missing.csv")
    store.drop_unfinished_episode()
    assert (store.read_all(), store.read_newest(1), store.read_notes(), store.path.exists()) == ([], [], {}, False)
