import pickle
from pathlib import Path

import attrs
import numpy as np
import pytest
import torch

from adapters.storage import tensor_file
from adapters.storage.episode_files import EpisodeFile, read_recordings
from domain.errors import InputError
from entrypoints.jobs.recording import SHIPPED


@pytest.fixture(scope="module")
def recordings():
    return read_recordings(SHIPPED)[:2]


def append_recordings(path, recordings):
    file = EpisodeFile(path)
    for recording in recordings:
        file.append_episode(recording)
    return path


def assert_episodes_equal(actual, expected):
    np.testing.assert_equal(
        [attrs.asdict(episode) for episode in actual], [attrs.asdict(episode) for episode in expected]
    )


def create_row_transform(transform):
    return lambda text: "\n".join(",".join(transform(line.split(","))) for line in text.splitlines())


@pytest.mark.parametrize("name", ["demos.csv", "demos.pkl", "DEMOS.CSV"])
def test_round_trip_across_two_appends(tmp_path, recordings, name):
    append_recordings(tmp_path / name, recordings[:1])
    assert_episodes_equal(read_recordings(append_recordings(tmp_path / name, recordings[1:])), recordings)


@pytest.mark.parametrize(
    "transform",
    [
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", ", "),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "Monday, in the lab\n\n" + text.replace("\n", "\n,,,\n\n"),
        lambda text: text.replace("-", "−"),
        str.upper,
        create_row_transform(reversed),
        create_row_transform(lambda cells: ['"{}"'.format(cell.replace(".", ",")) for cell in cells]),
    ],
)
def test_spreadsheet_dialect_is_parsed(tmp_path, recordings, transform):
    path = append_recordings(tmp_path / "demos.csv", recordings)
    path.write_bytes(transform(path.read_text()).encode())
    assert_episodes_equal(read_recordings(path), recordings)


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        (3, "10.02", r"line 5 \(episode 1, step 0, column RShoulderPitch_rad\).*radians"),
        (4, "nan", "column RShoulderRoll_rad.*not a number"),
        (4, "", "column RShoulderRoll_rad.*not a number"),
        (2, "-3", "column time_s.*increase"),
        (1, "joint", "column event"),
        (12, "1,2,3", "more cells"),
    ],
)
def test_invalid_cell_error_names_its_location(tmp_path, recordings, column, cell, message):
    path = append_recordings(tmp_path / "demos.csv", recordings)
    rows = [line.split(",") for line in path.read_text().splitlines()]
    rows[4][column] = cell
    path.write_text("\n".join(map(",".join, rows)))
    with pytest.raises(InputError, match=rf"demos\.csv.*{message}"):
        read_recordings(path)


def test_append_rejects_a_foreign_dialect(tmp_path, recordings):
    path = append_recordings(tmp_path / "demos.csv", recordings)
    path.write_text(text := path.read_text().replace(",", ";"))
    with pytest.raises(InputError, match="rewritten"):
        EpisodeFile(path)
    assert path.read_text() == text


@attrs.frozen
class MarkerOnUnpickle:
    marker: Path

    def __reduce__(self):
        return Path.touch, (self.marker,)


def test_loading_executes_no_pickled_code(tmp_path):
    payload = MarkerOnUnpickle(tmp_path / "marker")
    (tmp_path / "demos.pkl").write_bytes(pickle.dumps(payload))
    torch.save({"kind": "policy", "format": 1, "policy": payload}, tmp_path / "policy.pt")
    with pytest.raises(InputError, match="no code"):
        read_recordings(tmp_path / "demos.pkl")
    with pytest.raises(InputError, match="no code"):
        tensor_file.load_state(tmp_path / "policy.pt", "policy")
    assert not payload.marker.exists()


def test_tensor_file_checksum_detects_a_flipped_bit(tmp_path):
    path = tmp_path / "policy.pt"
    tensor_file.save_state(path, "policy", {"weights": np.zeros(10_000)})
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        tensor_file.load_state(path, "policy")
