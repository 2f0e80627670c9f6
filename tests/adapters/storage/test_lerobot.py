"""LeRobot datasets: reading the layouts of versions 2.1 and 3.0, and writing 3.0."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from entrypoints.jobs.recording import SHIPPED

pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")

PENDULUM = "--env=Pendulum-v1"
DATA_FILE = "data/chunk-000/file-000.parquet"


@pytest.fixture
def frames(rng):
    """Return a successful episode of 5 frames, and a truncated one of 4."""
    return {
        "observation.state": rng.uniform(-1, 1, (9, 3)).astype(np.float32),
        "action": rng.uniform(-2, 2, 9).astype(np.float32),
        "next.reward": rng.uniform(-1, 0, 9).astype(np.float32),
        "next.done": np.isin(range(9), (4, 8)),
        "next.truncated": np.arange(9) == 8,
        "next.success": np.arange(9) == 4,
        "episode_index": np.repeat([0, 1], [5, 4]),
        "frame_index": np.r_[:5, :4],
    }


@pytest.fixture
def write_dataset(tmp_path):
    def write_frames(frames, version="v3.0"):
        features = {name: {"dtype": "float32", "shape": values.shape[1:] or [1]} for name, values in frames.items()}
        features["observation.images.top"] = {"dtype": "video", "shape": [480, 640, 3]}
        info = {"codebase_version": version, "total_frames": 9, "total_episodes": 2, "features": features}
        table = pa.table({name: values.tolist() for name, values in frames.items()})
        path = tmp_path / "theirs"
        for directory in ("meta", "data/chunk-000"):
            (path / directory).mkdir(parents=True)
        (path / "meta/info.json").write_text(json.dumps(info))
        if version == "v3.0":
            pq.write_table(table, path / DATA_FILE)
        else:
            for index, rows in enumerate((table[:5], table[5:])):
                pq.write_table(rows, path / f"data/chunk-000/episode_{index:06d}.parquet")
        return path

    return write_frames


def list_contents(trajectories):
    return [
        (item.observations, item.actions, item.rewards, item.terminated, item.truncated, item.success, item.task)
        for item in trajectories
    ]


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
def test_episodes_flags_and_verdicts_are_read(frames, write_dataset, load_file, version):
    states, actions, rewards = frames["observation.state"], frames["action"][:, None], frames["next.reward"]
    np.testing.assert_equal(
        list_contents(load_file(write_dataset(frames, version))),
        [
            (states[[0, 1, 2, 3, 4, 4]], actions[:5], rewards[:5], True, False, True, "Pendulum-v1"),
            (states[5:], actions[5:8], rewards[5:8], False, True, False, "Pendulum-v1"),
        ],
    )


def test_frame_after_done_gives_the_last_observation(frames, write_dataset, load_file):
    frames["next.done"][3] = True
    np.testing.assert_array_equal(load_file(write_dataset(frames))[0].observations, frames["observation.state"][:5])


def test_missing_rewards_need_a_setting(frames, write_dataset, load_file, naocup):
    path = write_dataset({name: values for name, values in frames.items() if not name.startswith("next.")})
    status, _, errors = naocup("demos", path)
    assert (status, "demos.missing_rewards" in errors) == (2, True)
    assert [item.rewards.tolist() for item in load_file(path, "demos.missing_rewards=terminal")] == [
        [0, 0, 0, 0, 1],
        [0, 0, 0, 1],
    ]
    assert not load_file(path, "demos.missing_rewards=zero")[0].rewards.any()


def test_written_dataset_reads_back_exactly(frames, write_dataset, load_file, naocup):
    frames["action"] = np.linspace(-0.99, 0.99, 9, dtype=np.float32)  # another program's would be taken as scaled
    source = write_dataset(frames)
    assert naocup("demos", source, PENDULUM, "--set=demos.actions=task", "--out=mine.lerobot")[0] == 0
    np.testing.assert_equal(
        list_contents(load_file("mine.lerobot")), list_contents(load_file(source, "demos.actions=task"))
    )
    assert json.loads(Path("mine.lerobot/meta/info.json").read_text())["fps"] == 20
    episodes = pq.read_table("mine.lerobot/meta/episodes/chunk-000/file-000.parquet").to_pydict()
    assert (episodes["dataset_from_index"], episodes["dataset_to_index"]) == ([0, 5], [5, 8])
    assert episodes["stats/action/max"] == frames["action"][[4, 7], None].tolist()
    assert naocup("demos", source, PENDULUM, "--out=mine.lerobot")[0] == 2


def test_game_episodes_are_written_with_names_and_rate(naocup, settings_with):
    expected = naocup("demos", SHIPPED, "--set=demos.first=2", "--out=game.lerobot", "--json")[1]
    actual = naocup("demos", "game.lerobot", "--json")[1]
    assert (actual["steps"], actual["mean_return"]) == (expected["steps"], expected["mean_return"])
    info, game = json.loads(Path("game.lerobot/meta/info.json").read_text()), settings_with().game
    assert (info["robot_type"], info["features"]["action"]["names"]) == ("nao", list(game.joints))
    assert info["fps"] == pytest.approx(1 / game.step_time)


def edit_info(**changes):
    def edit_file(path):
        info = json.loads((path / "meta/info.json").read_text())
        (path / "meta/info.json").write_text(json.dumps(info | changes))

    return edit_file


def replace_column(name, values):
    def edit_file(path):
        pq.write_table(pa.table(pq.read_table(path / DATA_FILE).to_pydict() | {name: values}), path / DATA_FILE)

    return edit_file


@pytest.mark.parametrize(
    ("damage_dataset", "expected_message"),
    [
        (lambda path: (path / "meta/info.json").unlink(), "info.json: No such file"),
        (lambda path: os.truncate(path / "meta/info.json", 20), "not valid JSON"),
        (lambda path: (path / DATA_FILE).unlink(), "hold 0 frames"),
        (lambda path: os.truncate(path / DATA_FILE, 200), DATA_FILE),
        (edit_info(codebase_version="v4.0"), "expected one of v2.0, v2.1, v3.0"),
        (edit_info(total_frames=10**12), "limit of 1000 MB"),
        (edit_info(total_episodes=3), "hold 2 episodes"),
        (edit_info(features={"action": {"shape": [1]}}), "no feature observation.state"),
        (replace_column("action", ["left"] * 9), "expected numbers"),
        (replace_column("action", [None] + [0.5] * 8), "1 values in every frame"),
        (replace_column("observation.state", [[0.0] * 2, [0.0] * 4] + [[0.0] * 3] * 7), "3 values in every frame"),
        (replace_column("frame_index", [0, 1, 2, 3, 9, 0, 1, 2, 3]), "gaps or duplicates"),
    ],
)
def test_damaged_dataset_is_refused_without_output(frames, write_dataset, naocup, damage_dataset, expected_message):
    damage_dataset(path := write_dataset(frames))
    status, _, errors = naocup("demos", path, "--out=mine.lerobot")
    assert (status, errors.count("\n"), list(path.parent.iterdir())) == (2, 1, [path])
    assert expected_message in errors
