"""Importers check a file against its task: time limit, spaces, key order, end flags and padding."""

import pickle
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box, Dict

from application.settings.layers import parse_assignment, resolve
from domain.errors import InputError
from entrypoints.wiring import datasets

TIME_LIMIT = 10
LENGTHS = (10, 10, 4, 10)  # the third episode terminates
ENDINGS = [(False, True), (False, True), (True, False), (False, True)]  # terminated, truncated
AXIS = Box(-100, 100, (1,))


class SpacesOnlyTask(gymnasium.Env):
    observation_space, action_space = Dict(position=AXIS, goal=AXIS), Box(-1, 1, (1,))


@pytest.fixture(autouse=True)
def register_task(monkeypatch, tmp_path):
    spec = EnvSpec("Line-v0", SpacesOnlyTask, max_episode_steps=TIME_LIMIT)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    monkeypatch.chdir(tmp_path)


def create_episodes(lengths=LENGTHS):
    """Return the arrays of each episode. The position increases by 1 per step; the goal differs per episode."""
    episodes = []
    for number, length in enumerate(lengths, 1):
        observations = np.column_stack([np.arange(1, length + 2), np.full(length + 1, 10 * number)]).astype(np.float32)
        is_last = np.arange(length) == length - 1
        episodes.append(
            {
                "obs": observations[:-1],
                "actions": np.full((length, 1), 0.5),
                "rewards": np.full(length, float(number)),
                "next_obs": observations[1:],
                "terminals": is_last & (length < TIME_LIMIT),
                "timeouts": is_last & (length >= TIME_LIMIT),
            }
        )
    return episodes


def concatenate_episodes(episodes, without=()):
    return {key: np.concatenate([episode[key] for episode in episodes]) for key in episodes[0] if key not in without}


def pad_arrays(arrays, row_count):
    return {key: np.concatenate([rows, np.zeros((row_count, *rows.shape[1:]))]) for key, rows in arrays.items()}


def repeat_last_row(arrays):
    return {key: np.concatenate([rows, rows[-1:], rows[-1:]]) for key, rows in arrays.items()}


def list_steps(arrays):
    return list(zip(*arrays.values(), strict=True))


def import_file(content, *assignments):
    if not isinstance(path := content, Path):
        (path := Path("demos.pkl")).write_bytes(pickle.dumps(content))
    settings = resolve(*map(parse_assignment, ("env=Line-v0", *assignments)))
    importer = datasets.create_importer(settings)
    return importer.convert_to_trajectories(path, importer.read_file(path))


def assert_episodes_match(imported, message=""):
    assert imported.returns == [10, 20, 12, 40]
    assert [(episode.terminated, episode.truncated) for episode in imported.trajectories] == ENDINGS
    for number, trajectory in enumerate(imported.trajectories, 1):
        assert (trajectory.observations[:, 1] == 10 * number).all()  # no transition crosses a reset
        assert trajectory.observations[0, 0] == 1
    assert message in " ".join(imported.assumptions)


def create_reset_row_buffer():
    """Return a vector environment's buffer, in which the row after an end flag is the automatic reset."""
    episodes = create_episodes()
    parts = episodes[:1]
    for episode in episodes[1:]:
        reset_row = {key: np.zeros_like(rows[:1]) for key, rows in episode.items()}
        parts += [reset_row | {"obs": parts[-1]["next_obs"][-1:], "next_obs": episode["obs"][:1]}, episode]
    return concatenate_episodes(parts)


def shift_observations(arrays):
    return arrays | {"next_obs": np.roll(arrays["obs"], -1, axis=0)}


def remove_keys(arrays, *keys):
    return concatenate_episodes([arrays], keys)


EPISODES = create_episodes()
FLAT = concatenate_episodes(EPISODES)
LAYOUTS = {
    "episode-dictionaries": (EPISODES, ""),
    "singular-names": (
        [
            {key.removesuffix("s"): rows for key, rows in remove_keys(episode, "obs", "next_obs").items()}
            | {"observation": episode["obs"], "next_observation": episode["next_obs"]}
            for episode in EPISODES
        ],
        "",
    ),
    "episodes-without-flags": (
        [remove_keys(episode, "terminals", "timeouts") for episode in EPISODES],
        "taken for time-outs",
    ),
    "episode-step-lists": ([list_steps(episode) for episode in EPISODES], ""),
    "step-dictionaries": ([dict(zip(FLAT, step, strict=True)) for step in list_steps(FLAT)], ""),
    "dones-and-terminals": (remove_keys(FLAT, "timeouts") | {"dones": FLAT["terminals"] | FLAT["timeouts"]}, ""),
    "unmarked-time-outs": (remove_keys(FLAT, "next_obs", "timeouts"), "inserted after every 10 steps: 2"),
    "unmarked-and-shifted": (shift_observations(remove_keys(FLAT, "timeouts")), "inserted after every 10 steps: 2"),
    "reset-observations": (shift_observations(FLAT), "equal the next episode's first: 4"),
    "reset-rows": (create_reset_row_buffer(), "automatic reset and no step: 3"),
    "reset-rows-without-next": (remove_keys(create_reset_row_buffer(), "next_obs"), "automatic reset and no step: 3"),
    "padded-buffer": (pad_arrays(FLAT, 7), "padding: 7"),
    "padded-buffer-without-next": (pad_arrays(remove_keys(FLAT, "next_obs"), 7), "padding: 7"),
    "padded-steps": (list_steps(pad_arrays(FLAT, 1)), "padding: 1"),
    "padded-episodes": ([pad_arrays(episode, 3) for episode in EPISODES], "padding: 12"),
    "padding-between-episodes": (
        concatenate_episodes([pad_arrays(episode, 3) for episode in EPISODES], ["next_obs"]),
        "padding: 12",
    ),
    "repeated-flags": (concatenate_episodes([*map(repeat_last_row, EPISODES)]), "end flag of the previous row: 8"),
    "repeated-flags-without-next": (
        concatenate_episodes([*map(repeat_last_row, EPISODES)], ["next_obs"]),
        "previous row: 8",
    ),
    "sorted-keys": (
        FLAT | {key: {"goal": FLAT[key][:, 1:], "position": FLAT[key][:, :1]} for key in ("obs", "next_obs")},
        "",
    ),
    "flat-observations": (FLAT, "in the order position, goal"),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layout_yields_the_recorded_episodes(name):
    content, message = LAYOUTS[name]
    assert_episodes_match(import_file(content), message)


def test_first_counts_episodes_after_splitting():
    assert import_file(LAYOUTS["unmarked-time-outs"][0], "demos.first=2").returns == [10, 20]


def test_overlong_episode_without_evidence_needs_the_time_limit():
    (episode,) = create_episodes([20])
    arrays = remove_keys(episode, "next_obs", "timeouts")
    with pytest.raises(InputError, match=r"20 steps without an end flag.*demos\.time_limit"):
        import_file(arrays)
    assert import_file(arrays, "demos.time_limit=10").returns == [10, 10]
    assert import_file(arrays, "demos.time_limit=20").returns == [20]
    imported = import_file(episode)
    assert (imported.returns, "kept whole: 1" in " ".join(imported.assumptions)) == ([20], True)


def test_possible_unmarked_resets_are_reported_without_a_task():
    imported = import_file(LAYOUTS["unmarked-time-outs"][0], "env=''")
    assert "longest episode has 24 steps" in imported.assumptions[0]


@pytest.mark.parametrize("without", [(), ("next_obs",)])
def test_rest_at_the_origin_is_not_padding(without):
    arrays = {key: rows.copy() for key, rows in EPISODES[0].items()}
    arrays["obs"][:4] = arrays["next_obs"][:3] = arrays["actions"][:3] = arrays["rewards"][:3] = 0
    arrays["obs"][7:] = arrays["next_obs"][6:] = arrays["actions"][7:] = arrays["rewards"][7:] = 0
    imported = import_file(remove_keys(arrays, *without))
    assert (imported.steps, imported.returns) == (10, [4])
    assert "within an episode: 6" in imported.assumptions[0]


def test_one_step_episodes_are_not_repeated_flags():
    assert import_file(concatenate_episodes(create_episodes([4, 1, 1]))).returns == [4, 2, 3]
    assert import_file(concatenate_episodes(create_episodes([1, 1, 1]), ["next_obs"])).returns == [1, 2, 3]


def test_termination_at_the_time_limit_is_terminal():
    arrays = remove_keys(FLAT, "terminals", "timeouts") | {"truncations": FLAT["timeouts"]}
    arrays["terminations"] = FLAT["terminals"] | FLAT["timeouts"]
    assert [episode.terminated for episode in import_file(arrays).trajectories] == [True] * 4
    assert_episodes_match(import_file(arrays, "demos.time_limit=10"))


def test_observations_outside_the_task_space_are_reported():
    arrays = FLAT | {key: FLAT[key] * (1, 10) for key in ("obs", "next_obs")}
    assert "observation_1 spans 100 to 400" in " ".join(import_file(arrays).assumptions)


@pytest.fixture
def write_minari(monkeypatch, tmp_path):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))

    def write_dataset(episodes=EPISODES, keys=("goal", "position"), action_space=SpacesOnlyTask.action_space):
        buffers = []
        for episode in episodes:
            observations = np.vstack([episode["obs"][:1], episode["next_obs"]])
            buffers.append(
                minari.data_collector.EpisodeBuffer(
                    observations={keys[0]: observations[:, 1:], keys[1]: observations[:, :1]},
                    actions=episode["actions"],
                    rewards=episode["rewards"],
                    terminations=episode["terminals"],
                    truncations=episode["timeouts"],
                    infos={"success": np.append(False, episode["terminals"])},
                )
            )
        observation_space = Dict(dict.fromkeys(keys, AXIS))
        minari.create_dataset_from_buffers(
            "line-v0", buffers, observation_space=observation_space, action_space=action_space
        )
        return Path("line-v0")

    return write_dataset


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("transform", [dict, repeat_last_row, lambda arrays: pad_arrays(arrays, 3)])
def test_minari_keys_are_matched_by_name(write_minari, transform):
    imported = import_file(write_minari([*map(transform, EPISODES)]))
    assert_episodes_match(imported)
    assert [episode.success for episode in imported.trajectories] == [False, False, True, False]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("arguments", "flag", "message"),
    [
        ({"keys": ("goal", "velocity")}, "--env=Line-v0", "keys goal, velocity, and the task has position, goal"),
        ({"action_space": Box(0, 90, (1,))}, "--env=Line-v0", "declares actions from [0.] to [90.]"),
        ({}, "--out=demos.csv", "whose order only the task defines"),
    ],
)
def test_minari_space_mismatch_is_rejected(naocup, write_minari, arguments, flag, message):
    status, _, errors = naocup("demos", write_minari(**arguments), flag)
    assert (status, message in errors) == (2, True), errors
