"""File writers under concurrency, write errors and truncation."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from adapters.storage import file_tails, json_lines
from adapters.storage.episode_files import EpisodeFile, write_episodes
from adapters.storage.files import create_file, write_files
from adapters.storage.output_directory import write_generated_files
from adapters.storage.rig_files import check_outputs, write_config
from domain.errors import InputError
from domain.gym_trajectory import GymTrajectory
from entrypoints import wiring

GENERATED = {"real/curve.csv": b"x,y\n1,2\n", "real/curve.svg": b"<svg/>"}
REGENERATED = {"real/curve.csv": b"x,y\n3,4\n", "real/curve.svg": b"<svg></svg>"}


def create_trajectory(value, task="A-v1"):
    values = np.full((2, 1), value, np.float32)
    return GymTrajectory(values, values[1:], values[1], True, False, notes={"x": value}, task=task)


def generate_frames(error=None):
    yield from (np.full((16, 16, 3), value, np.uint8) for value in (0, 255))
    if error:
        raise error


def test_concurrent_replacements_never_interleave(tmp_path):
    path, contents = tmp_path / "file", [bytes([index]) * (20_000 + index) for index in range(16)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda content: write_files({path: content}), contents))
    assert path.read_bytes() in contents
    assert list(tmp_path.iterdir()) == [path]


def test_stale_temporary_file_is_reused(tmp_path):
    (tmp_path / ".file.part").write_text("partial content")
    create_file(tmp_path / "file", b"new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"file": "new"}


def test_create_file_rejects_an_existing_path(tmp_path):
    create_file(tmp_path / "file", b"first")
    with pytest.raises(InputError, match="exists"):
        create_file(tmp_path / "file", b"second")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"file": "first"}


def test_json_lines_survive_truncation_at_every_byte(tmp_path):
    path, record = tmp_path / "log.jsonl", {"nested": {}, "text": "}"}
    line = json.dumps(record) + "\n"
    for length in range(2 * len(line) + 1):
        path.write_text((2 * line)[:length])
        expected = [record] * ((length + 1) // len(line))
        assert list(map(json.loads, json_lines.read_lines(path))) == expected
        json_lines.append_record(path, {"next": 1})
        assert list(map(json.loads, path.read_text().splitlines())) == [*expected, {"next": 1}]


def test_restore_tail_requires_a_matching_prefix(tmp_path):
    (path := tmp_path / "table.csv").write_bytes(content := b"1,row\n" * 100_000)
    tail = file_tails.read_tail(path)
    for remainder, expected in [(content[:-9], content), (content[:-9] + b"x", None), (content[:9], None)]:
        path.write_bytes(remainder)
        assert file_tails.restore_tail(path, tail) == bool(expected)
        assert path.read_bytes() == (expected or remainder)


def test_append_rejects_another_task_with_equal_spaces(tmp_path):
    write_episodes(path := tmp_path / "demos.csv", [create_trajectory(1)])
    with pytest.raises(InputError, match="another task"):
        EpisodeFile(path).append_episode(create_trajectory(2, task="B-v1"))


def test_generated_files_are_replaced_until_edited(tmp_path):
    write_generated_files(tmp_path, GENERATED)
    paths = write_generated_files(tmp_path, REGENERATED)
    assert [path.read_bytes() for path in paths] == list(REGENERATED.values())
    paths[1].write_text("edited")
    with pytest.raises(InputError, match=r"curve\.svg was edited"):
        write_generated_files(tmp_path, GENERATED)
    assert [path.read_bytes() for path in paths] == [REGENERATED["real/curve.csv"], b"edited"]


def test_generated_files_without_a_manifest_are_recognized(tmp_path):
    write_files({tmp_path / name: content for name, content in GENERATED.items()})
    assert [path.read_bytes() for path in write_generated_files(tmp_path, REGENERATED)] == list(REGENERATED.values())


def test_overwrite_extends_only_to_the_figure_of_the_same_output(tmp_path):
    write_config(tmp_path / "fit.toml", {}, "Fitted by `naocup calibrate`.", b"figure")
    check_outputs(tmp_path / "fit.toml", [], overwrite=True)
    (tmp_path / "photo.png").write_text("mine")
    with pytest.raises(InputError, match=r"photo\.png exists"):
        check_outputs(tmp_path / "photo.toml", [], overwrite=True)


@pytest.mark.parametrize("name", ["catch.gif", "catch.mp4"])
def test_video_atomically_replaces_only_a_generated_video(tmp_path, name):
    (path := tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="not a naocup video"):
        wiring.check_video_path(path)
    path.unlink()
    wiring.write_images(path, generate_frames(), 10)
    wiring.check_video_path(path)
    path.write_bytes(expected := path.read_bytes() + b"first")
    with pytest.raises(KeyboardInterrupt):
        wiring.write_images(path, generate_frames(KeyboardInterrupt()), 10)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {name: expected}
