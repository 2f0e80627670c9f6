import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from application.rollout import create_random_actor, play_episode
from domain.errors import InputError

GAME = "entrypoints.gym:NaoBallInCup-v0"
SHORT_EPISODES = {"game.max_steps": 3}


def apply_actions(task, seed, actions):
    first, _ = task.reset(seed=seed)
    observations, rewards, terminated, truncated, infos = zip(*map(task.step, actions), strict=True)
    return np.array([first, *observations]), np.float32(rewards), terminated[-1], truncated[-1], infos[-1]


@pytest.mark.filterwarnings("error::UserWarning")
def test_game_passes_gymnasium_env_checker():
    with gymnasium.make(GAME, render_mode="rgb_array") as task:
        check_env(task.unwrapped)


@pytest.mark.filterwarnings("error::UserWarning")
def test_game_passes_stable_baselines_env_checker():
    checker = pytest.importorskip("stable_baselines3.common.env_checker")
    with gymnasium.make(GAME, preset="original") as task:
        checker.check_env(task)
        assert task.observation_space.shape == (28,)


def test_task_matches_the_native_game(simulated, rng):
    settings = {"game.max_steps": 30, "rig.cup_rim_radius": 0.09, "rig.cup_base_radius": 0.08}
    game, _ = simulated(*(f"{key}={value}" for key, value in settings.items()))
    actor, actions, successes = create_random_actor(3, rng), [], []

    def record_action(observation):
        actions.append(actor(observation))
        return actions[-1]

    with gymnasium.make(GAME, settings=settings) as task:
        for seed in range(40):
            actions.clear()
            episode = play_episode(game, record_action, seed).episode
            observations, rewards, terminated, _, info = apply_actions(task, seed, actions)
            np.testing.assert_equal((observations, rewards), (episode.observations, episode.rewards))
            assert (terminated, info["is_success"]) == (episode.terminated, episode.success)
            successes.append(episode.terminated and episode.success)
            if len(set(successes)) == 2:
                break
    assert set(successes) == {True, False}


def test_overheating_truncates_and_reset_restores_temperatures():
    settings = {"game.max_steps": 10_000, "sim.room_temperature": 40, "safety.start_temperature": 45}
    with gymnasium.make(GAME, rig="hard", settings={**settings, "safety.stop_temperature": 50}) as task:
        zero_actions = np.zeros((3, 3), np.float32)
        expected = apply_actions(task, 1, zero_actions)
        while not (step := task.step(zero_actions[0]))[3]:
            pass
        assert "°C" in step[4]["cut"]
        np.testing.assert_equal(apply_actions(task, 1, zero_actions), expected)


def test_rendering_updates_frames_without_changing_the_episode(rng):
    actions = rng.uniform(-1, 1, (2, 3))
    with gymnasium.make(GAME, render_mode="rgb_array_list") as rendered_task, gymnasium.make(GAME) as unrendered_task:
        np.testing.assert_equal(apply_actions(rendered_task, 0, actions), apply_actions(unrendered_task, 0, actions))
        first, _, last = rendered_task.render()
    assert (first != last).any(axis=2).mean() > 0.005


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_vector_environment_matches_single_environment(mode, rng):
    actions = rng.uniform(-1, 1, (3, 2, 3)).astype(np.float32)
    vector = gymnasium.make_vec(GAME, 2, mode, settings=SHORT_EPISODES)
    vector.reset(seed=5)
    *_, (observations, _, _, truncated, info), (_, rewards, *_) = map(vector.step, [*actions, actions[0]])
    vector.close()
    with gymnasium.make(GAME, settings=SHORT_EPISODES) as single_task:
        np.testing.assert_equal(observations[1], apply_actions(single_task, 6, actions[:, 1])[0][-1])
    assert (truncated.tolist(), info["is_success"].tolist(), rewards.tolist()) == ([True] * 2, [False] * 2, [0, 0])


def test_unknown_rig_raises_input_error():
    with pytest.raises(InputError, match="standard, easy"):
        gymnasium.make(GAME, rig="simple")
