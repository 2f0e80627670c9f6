"""The batched game through `gymnasium.make_vec`."""

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers.vector import DictInfoToList, NormalizeObservation, RecordEpisodeStatistics

from domain.errors import DivergedError, InputError

GAME = "entrypoints.gym:NaoBallInCup-v0"
WIDE_CUP = {"rig.cup_rim_radius": 0.09, "rig.cup_base_radius": 0.08, "game.max_steps": 20}
ACTIONS = np.random.default_rng(0).uniform(-1, 1, (100, 4, 3)).astype(np.float32)


def make_games(count=4, mode=AutoresetMode.NEXT_STEP):
    return gymnasium.make_vec(GAME, num_envs=count, settings=WIDE_CUP, autoreset_mode=mode)


class SingleWorld(gymnasium.Env):
    """A batch of one without autoreset, so that `SyncVectorEnv` supplies the vector conventions."""

    def __init__(self):
        self._games = games = make_games(1, AutoresetMode.DISABLED)
        self.observation_space, self.action_space = games.single_observation_space, games.single_action_space

    def reset(self, *, seed=None, options=None):
        return self._games.reset(seed=seed)[0][0], {}

    def step(self, action):
        *outcome, info = self._games.step(action[None])
        return *(values[0] for values in outcome), {"is_success": bool(info["is_success"][0])}


def play_games(games, seed):
    results = [games.reset(seed=seed)]
    for actions in ACTIONS:
        results.append(games.step(actions))
        is_done = results[-1][2] | results[-1][3]
        if games.metadata["autoreset_mode"] is AutoresetMode.DISABLED and is_done.any():
            results.append(games.reset(options={"reset_mask": is_done}))
    return results


def list_world_infos(info):
    """Return the entries that the masks of `info` mark as present, for each world."""
    return [select_world_info(info, index) for index in range(4)]


def select_world_info(info, index):
    return {
        key: select_world_info(values, index) if isinstance(values, dict) else values[index]
        for key, values in info.items()
        if not key.startswith("_") and info[f"_{key}"][index]
    }


@pytest.mark.parametrize(
    ("mode", "seed"),
    [(AutoresetMode.NEXT_STEP, 7), (AutoresetMode.SAME_STEP, [3, 1, 4, 1]), (AutoresetMode.DISABLED, 0)],
)
def test_seeding_and_autoreset_equal_those_of_sync_vector_env(mode, seed):
    games = make_games(mode=mode)
    actual, expected = play_games(games, seed), play_games(SyncVectorEnv([SingleWorld] * 4, autoreset_mode=mode), seed)
    for (*values, info), (*expected_values, expected_info) in zip(actual, expected, strict=True):
        np.testing.assert_equal((values, list_world_infos(info)), (expected_values, list_world_infos(expected_info)))
        assert values[0] in games.observation_space
    assert np.any([result[2:4] for result in actual if len(result) > 2], axis=(0, 2)).all()  # wins and time limits
    np.testing.assert_equal([result[:-1] for result in play_games(games, seed)], [result[:-1] for result in actual])


def test_spaces_equal_those_of_the_single_environment():
    games = gymnasium.make_vec(GAME, num_envs=2, preset="original")
    with gymnasium.make(GAME, preset="original") as game:
        assert games.single_observation_space == game.observation_space
        assert games.single_action_space == game.action_space
    assert not isinstance(games.unwrapped, SyncVectorEnv)
    assert games.reset()[0].shape == games.observation_space.shape == (2, 28)


def test_unseeded_resets_differ():
    first, second = make_games(2), make_games(2)
    assert len(np.unique(np.concatenate([first.reset()[0], first.reset()[0], second.reset()[0]]), axis=0)) == 6


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_wrappers_record_episode_statistics(mode):
    games = make_games(mode=mode)
    games = RecordEpisodeStatistics(NormalizeObservation(games) if mode is AutoresetMode.NEXT_STEP else games)
    episode_count = 0
    for *_, terminated, truncated, infos in play_games(DictInfoToList(games), 0)[1:]:
        assert ["episode" in info for info in infos] == (terminated | truncated).tolist()
        assert all(infos[index]["episode"]["l"] == 20 for index in np.flatnonzero(truncated))
        assert all(infos[index].get("final_info", infos[index])["is_success"] for index in np.flatnonzero(terminated))
        episode_count += (terminated | truncated).sum()
    assert games.episode_count == episode_count >= 16


def test_invalid_calls_raise_and_leave_the_worlds_unchanged():
    games, reference = make_games(), make_games()
    with pytest.raises(ResetNeeded):
        games.step(ACTIONS[0])
    for one in (games, reference):
        one.reset(seed=0)
    for arguments in ({"seed": [1, 2]}, {"options": {"reset_mask": np.ones(3, bool)}}):
        with pytest.raises(InputError, match="num_envs = 4"):
            games.reset(**arguments)
    with pytest.raises(InputError, match=r"\(4, 3\), not \(3,\)"):
        games.step(ACTIONS[0, 0])
    with pytest.raises(DivergedError, match="non-finite"):
        games.step(np.full((4, 3), np.nan))
    np.testing.assert_equal(games.step(np.full((4, 3), 40).tolist()), reference.step(np.ones((4, 3), np.float32)))


def test_finished_world_needs_a_reset_without_autoreset():
    games = gymnasium.make_vec(GAME, num_envs=4, settings={"game.max_steps": 1}, autoreset_mode="Disabled")
    games.reset(seed=0)
    assert games.step(ACTIONS[0])[3].all()
    with pytest.raises(ResetNeeded):
        games.step(ACTIONS[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"num_envs": 0}, "num_envs"), ({"render_mode": "rgb_array"}, "render"), ({"preset": "power"}, "whole throws")],
)
def test_invalid_arguments_are_rejected(arguments, message):
    with pytest.raises(InputError, match=message):
        gymnasium.make_vec(GAME, **arguments)
