"""Gymnasium tasks as environments."""

import sys

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, MultiBinary, Text

from adapters.gym.environment import GymEnvironment
from adapters.gym.tasks import open_task
from application.rollout import add_action_noise, create_random_actor, play_episode
from application.stop import Stop
from domain.errors import InputError, RunError
from tests.support.gym_tasks import LANDER_IDS, REQUIRES_BOX2D


def create_environment(env_id):
    return GymEnvironment(open_task(env_id), Stop())


def get_zero_action(_observation):
    return np.zeros(1, np.float32)


def test_time_limit_truncates_and_keeps_the_final_observation(register_counter):
    register_counter()
    task = create_environment("Counter-v0")
    rollout, _ = play_episode(task, get_zero_action, 0), task.reset(1)
    assert (rollout.episode.terminated, rollout.recording.truncated) == (False, True)
    assert rollout.recording.observations[:, 0].tolist() == [0, 1, 2, 3, 4, 5]


def test_actions_map_linearly_onto_asymmetric_bounds(register_counter):
    task = register_counter(actions=Box(np.float32([0.03, -2]), np.float32([1.54, -0.5])))
    outputs = np.float32([[-1, -1], [0, 0], [1, 1], [1, -1], [-1, 1]])
    episode = play_episode(
        create_environment("Counter-v0"), lambda observation: outputs[int(observation[0])], 0
    ).episode
    np.testing.assert_allclose(task.received_actions[:3], [[0.03, -2], [0.785, -1.25], [1.54, -0.5]], atol=1e-6)
    np.testing.assert_allclose(episode.actions, outputs, atol=1e-6)


def test_nested_observations_and_shaped_actions_are_flattened(register_counter, rng):
    task = register_counter(
        actions=Box(-1, 1, (2, 3), np.float64), observations=Dict(a=Box(0, 9, (2,)), b=Box(0, 9, (2, 2)))
    )
    episode = play_episode(create_environment("Counter-v0"), create_random_actor(6, rng), 0).episode
    assert (episode.observations.shape, episode.actions.shape) == ((6, 6), (5, 6))
    assert all(action in task.action_space for action in task.received_actions)


@pytest.mark.parametrize("env_id", ["Pendulum-v1", *LANDER_IDS])
def test_derived_episode_equals_the_rollout(env_id, rng):
    task = create_environment(env_id)
    rollout = play_episode(task, create_random_actor(task.action_size, rng), 0)
    derived = task.derive_episode(rollout.recording)
    for field in ("observations", "actions", "rewards", "terminated", "success"):
        np.testing.assert_array_equal(getattr(derived, field), getattr(rollout.episode, field))


@REQUIRES_BOX2D
def test_sparse_lander_has_only_terminal_rewards():
    from gymnasium.envs.box2d.lunar_lander import heuristic

    task, sparse = open_task("SparseLunarLander-v0"), create_environment("SparseLunarLander-v0")

    def get_heuristic_action(observation):
        return heuristic(task, observation).astype(np.float32)

    landing, crash = (
        play_episode(sparse, actor, 1).episode for actor in (get_heuristic_action, lambda _: np.zeros(2, np.float32))
    )
    assert (landing.success, landing.rewards[landing.rewards != 0].tolist()) == (True, [100])
    assert (crash.success, crash.rewards[crash.rewards != 0].tolist()) == (False, [-100])
    assert task.spec.max_episode_steps == 350

    shaped = play_episode(create_environment("LunarLanderContinuous-v3"), get_heuristic_action, 1)
    assert shaped.episode.success
    assert shaped.episode.total_reward > 200
    np.testing.assert_array_equal(sparse.derive_episode(shaped.recording).rewards, landing.rewards)


@pytest.mark.parametrize("correlation", [0, 0.8])
def test_correlated_noise_has_stationary_variance(rng, correlation):
    actor = add_action_noise(lambda _: np.zeros(20_000, np.float32), 0.1, rng, correlation)
    steps = np.array([actor(None) for _ in range(4)])
    np.testing.assert_allclose(steps.std(axis=1), 0.1, rtol=0.03)
    np.testing.assert_allclose(np.corrcoef(steps)[0], correlation ** np.arange(4), atol=0.03)


def test_nan_reward_raises_run_error(register_counter):
    register_counter(reward=np.nan)
    with pytest.raises(RunError, match="finite"):
        play_episode(create_environment("Counter-v0"), get_zero_action, 0)


@pytest.mark.parametrize(
    ("env_id", "message"),
    [
        ("CartPole-v1", "Discrete.*continuous actions"),
        pytest.param("CarRacing-v3", "images", marks=REQUIRES_BOX2D),
        ("LunarLanderContinuous-v2", "current version is LunarLanderContinuous-v3"),
        ("pendulm-v1", "Did you mean Pendulum-v1"),
        ("no_such_module:Task-v0", "No module named 'no_such_module'"),
    ],
)
def test_unsupported_id_raises_input_error(env_id, message):
    with pytest.raises(InputError, match=message):
        open_task(env_id)


@pytest.mark.parametrize(
    ("spaces", "message"),
    [
        ({"actions": Box(-np.inf, 1, (1,))}, "finite range"),
        ({"actions": Box(-np.finfo(np.float32).max, np.finfo(np.float32).max, (1,))}, "finite range"),
        ({"actions": Box(-np.finfo(np.float16).max, 0, (1,), np.float16)}, "finite range"),
        ({"actions": Box(-1e300, 1e300, (1,), np.float64)}, "finite range"),
        ({"actions": Box(1e9, 1e9 + 1, (1,), np.float64)}, "RescaleAction"),
        ({"actions": Box(0, 5, (1,), np.int64)}, "continuous actions"),
        ({"actions": MultiBinary(2)}, "continuous actions"),
        ({"observations": Dict(camera=Box(0, 255, (64, 64), np.uint8))}, "images"),
        ({"observations": Dict(order=Text(3000))}, "at most 2000"),
    ],
)
def test_unsupported_space_raises_input_error(register_counter, spaces, message):
    register_counter(**spaces)
    with pytest.raises(InputError, match=message):
        open_task("Counter-v0")


def test_missing_box2d_error_names_the_install_command(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("gymnasium.envs.box2d")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "Box2D", None)
    with pytest.raises(InputError, match=r"Install swig, then run: pip install box2d-py$"):
        open_task("SparseLunarLander-v0")
