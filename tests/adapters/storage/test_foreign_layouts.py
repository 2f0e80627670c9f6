"""Demonstration files of other libraries are imported correctly, and every assumption is reported."""

import collections
import pickle
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from adapters.storage.run_archive import RunArchive
from entrypoints.jobs.session import Session
from entrypoints.jobs.training import train_in_background

PENDULUM = "--env=Pendulum-v1"  # 3 observations, 1 action in [-2, 2], time limit of 200 steps
LENGTHS = (200, 7, 5)  # truncated, terminated, unfinished


@pytest.fixture
def episodes(rng):
    """Return (observations, actions, rewards) for each of `LENGTHS`."""
    return [
        tuple(rng.uniform(-2, 2, shape).astype(np.float32) for shape in ((steps + 1, 3), (steps, 1), steps))
        for steps in LENGTHS
    ]


def convert_to_steps(episodes):
    return [
        (
            observations[step],
            actions[step],
            rewards[step],
            observations[step + 1],
            np.bool_(step + 1 == len(rewards) != LENGTHS[-1]),
        )
        for observations, actions, rewards in episodes
        for step in range(len(rewards))
    ]


def convert_to_arrays(episodes):
    names = ("obs", "actions", "rewards", "next_obs", "dones")
    return dict(zip(names, map(np.array, zip(*convert_to_steps(episodes), strict=True)), strict=True))


@pytest.fixture
def save_file(tmp_path):
    def write_content(content, name="demos.pkl", protocol=None):
        if name.endswith(".npz"):
            np.savez_compressed(tmp_path / name, **content)
        else:
            (tmp_path / name).write_bytes(pickle.dumps(content, protocol))
        return tmp_path / name

    return write_content


def assert_trajectories_match(trajectories, episodes):
    np.testing.assert_equal(
        [(trajectory.observations, trajectory.actions, trajectory.rewards) for trajectory in trajectories], episodes
    )
    assert [(trajectory.terminated, trajectory.truncated) for trajectory in trajectories] == [
        (False, True),
        (True, False),
        (False, False),
    ]


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize(
    "layout", [convert_to_steps, lambda episodes: collections.deque(convert_to_steps(episodes)), convert_to_arrays]
)
def test_pickled_layout_is_imported(save_file, load_file, episodes, layout, protocol):
    assert_trajectories_match(load_file(save_file(layout(episodes), protocol=protocol)), episodes)


def test_missing_final_observation_is_not_taken_from_the_next_episode(naocup, save_file, load_file, episodes):
    arrays = convert_to_arrays(episodes)
    starts = np.append(True, arrays.pop("dones")[:-1])
    del arrays["next_obs"]
    path = save_file({**arrays, "episode_starts": starts}, "flat.npz")
    timed_out, ended, unfinished = load_file(path)
    np.testing.assert_equal(timed_out.observations, episodes[0][0][:-1])
    assert [len(trajectory.rewards) for trajectory in (timed_out, ended, unfinished)] == [199, 7, 4]
    assert (timed_out.terminated, ended.terminated, unfinished.terminated) == (False, True, False)
    assert "without their last observation: 3" in naocup("demos", path, PENDULUM)[1]


def test_assumptions_are_reported_and_overridable(naocup, save_file, load_file, episodes):
    path = save_file(convert_to_steps(episodes))
    summary = naocup("demos", path, PENDULUM, "--json")[1]
    assert [summary[key] for key in ("episodes", "steps", "time_outs", "end_states", "unfinished")] == [2, 212, 1, 1, 1]
    assert summary["mean_return"] == pytest.approx((episodes[0][2].sum() + episodes[1][2].sum()) / 2, abs=1e-4)
    assert "time-outs, at 200 steps: 1" in summary["assumptions"][0]
    assert [
        trajectory.truncated for trajectory in load_file(path, "demos.time_limit=7", "demos.keep_unfinished=false")
    ] == [True, True]
    assert len(load_file(path, "demos.first=1")) == 1


def test_normalized_actions_are_detected(naocup, save_file, load_file, episodes):
    halved = [(observations, actions / 2, rewards) for observations, actions, rewards in episodes]
    path = save_file(convert_to_steps(halved))
    assert (
        "taken to be scaled to [-1, 1]. If they are not, set demos.actions=task" in naocup("demos", path, PENDULUM)[1]
    )
    np.testing.assert_allclose(load_file(path)[0].actions, episodes[0][1], atol=1e-6)
    assert_trajectories_match(load_file(path, "demos.actions=task"), halved)


@pytest.mark.parametrize(
    ("column_index", "value", "message"),
    [
        (1, [3.75], "(episode 2, step 3, column action_0): 3.75 is outside"),
        (1, [np.nan], "(episode 2, step 3, column action_0): nan"),
        (2, np.inf, "(episode 2, step 3, column reward): inf"),
        (1, [0.1, 0.2], "episode 2, step 3, column actions has 2 values"),
    ],
)
def test_invalid_value_error_names_its_location(naocup, save_file, episodes, column_index, value, message):
    steps = list(map(list, convert_to_steps(episodes)))
    steps[203][column_index] = value
    for command in (["demos"], ["train", "--demos"]):
        status, _, errors = naocup(*command, save_file(steps), PENDULUM)
        assert status == 2
        assert "demos.pkl" in errors
        assert message in errors
    assert not Path("runs").exists()


def test_small_overshoot_is_clipped_and_task_mismatch_is_rejected(naocup, save_file, load_file, episodes):
    episodes[0][1][0] = 2.05
    path = save_file(convert_to_steps(episodes))
    assert load_file(path)[0].actions[0] == 2
    assert "3 values, expected 2" in naocup("demos", path, "--env=MountainCarContinuous-v0")[2]
    assert "Name it with --env" in naocup("train", "--demos", path)[2]


def test_format_conversion_is_lossless(naocup, save_file, load_file, episodes):
    minari = pytest.importorskip("minari")
    source = save_file(convert_to_arrays(episodes), "demos.npz")
    for out in ("a.csv", "mine-v0", "b.pkl"):
        assert naocup("demos", source, PENDULUM, "--out", out)[0] == 0
        assert_trajectories_match(load_file(source := out), episodes)
    dataset = minari.MinariDataset("mine-v0/data")
    assert (dataset.total_steps, dataset.action_space) == (212, gymnasium.make("Pendulum-v1").action_space)
    assert "exists already" in naocup("demos", "a.csv", "--out=b.pkl")[2]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_minari_dataset_is_resolved_by_id(load_file, episodes, monkeypatch, tmp_path):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    buffers = [
        minari.data_collector.EpisodeBuffer(
            observations=observations,
            actions=actions,
            rewards=rewards,
            terminations=np.arange(len(rewards)) == len(rewards) - 1
            if len(rewards) != LENGTHS[-1]
            else np.zeros(5, bool),
            truncations=np.zeros(len(rewards), bool),
        )
        for observations, actions, rewards in episodes
    ]
    minari.create_dataset_from_buffers("lab/swings-v0", buffers, gymnasium.make("Pendulum-v1"))
    assert_trajectories_match(load_file("lab/swings-v0"), episodes)


class MarkerOnUnpickle:
    def __reduce__(self):
        return Path.touch, (Path("marker").resolve(),)


def test_import_executes_no_pickled_code(naocup, save_file, episodes):
    object_array = np.array([MarkerOnUnpickle()], object)
    for path in (
        save_file([(MarkerOnUnpickle(),) * 5]),
        save_file({**convert_to_arrays(episodes), "obs": object_array}, "read.npz"),
    ):
        assert naocup("demos", path)[0] == naocup("train", "--demos", path, PENDULUM)[0] == 2
    assert naocup("demos", save_file({**convert_to_arrays(episodes), "infos": object_array}, "unread.npz"))[0] == 0
    assert not Path("marker").exists()


def write_medipixel_file(episodes):
    """Write a deque of step tuples with pickle protocol 3 and the module names of NumPy 1."""
    content = pickle.dumps(collections.deque(convert_to_steps(episodes), maxlen=5000), protocol=3)
    assert b"numpy._core" in content
    (path := Path("medipixel.pkl")).write_bytes(content.replace(b"numpy._core", b"numpy.core"))
    return path


def write_imitation_file(episodes):
    """Write concatenated episodes with their `indices`, `terminal` true even at time-outs, and pickled `infos`."""
    observations, actions, rewards = map(np.concatenate, zip(*episodes, strict=True))
    np.savez_compressed(
        path := Path("imitation.npz"),
        obs=observations,
        acts=actions,
        rews=rewards.astype(np.float64),
        infos=np.array([{}] * len(actions), object),
        terminal=np.ones(len(episodes), bool),
        indices=np.cumsum([len(episode[1]) for episode in episodes])[:-1],
    )
    return path


@pytest.mark.parametrize(
    ("write_file", "indices", "expected_counts"),
    [(write_medipixel_file, (1, 1, 2), [2, 19, 1, 0]), (write_imitation_file, (0, 0, 0), [3, 600, 0, 3])],
)
def test_published_layout_loads_and_pretrains(naocup, settings_with, episodes, write_file, indices, expected_counts):
    path = write_file([episodes[index] for index in indices])
    summary = naocup("demos", path, PENDULUM, "--json")[1]
    assert [summary[key] for key in ("episodes", "steps", "unfinished", "time_outs")] == expected_counts
    assert summary["mean_return"] == pytest.approx(episodes[indices[0]][2].sum(), abs=1e-4)
    assignments = ("training.episodes=0", "training.pretraining_updates=104", "learner={hidden=[8], batch_size=16}")
    settings = settings_with("env=Pendulum-v1", f"training.demos={path}", "replay.capacity=2000", *assignments)
    train_in_background(settings, Path("run"), Session())
    assert RunArchive(Path("run")).read_history().updates[0].demonstrations_per_batch > 0
