"""The vector environment through Stable-Baselines3's `VecEnv` API."""

import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import SyncVectorEnv
from stable_baselines3.common.vec_env import DummyVecEnv

from domain.errors import InputError
from entrypoints import wiring


class RandomEnding(gymnasium.Env):
    """Terminates and truncates at random, and sometimes both at once."""

    observation_space = action_space = gymnasium.spaces.Box(-2, 2, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.random(1, np.float32), {}

    def step(self, action):
        terminated, truncated = (self.np_random.random(2) < 0.4).tolist()
        observation = action + self.np_random.random(1, np.float32)
        return observation, float(action[0]), terminated, truncated, {"is_success": terminated}


def test_steps_equal_those_of_dummy_vec_env(rng):
    actual = wiring.create_vec_env(SyncVectorEnv([RandomEnding] * 3, autoreset_mode="SameStep"))
    expected = DummyVecEnv([RandomEnding] * 3)
    assert actual.seed(7) == expected.seed(7)
    for _ in range(2):  # only the first reset is seeded
        np.testing.assert_equal(actual.reset(), expected.reset())
        for actions in rng.random((10, 3, 1), np.float32):
            (*outcome, infos), (*expected_outcome, expected_infos) = actual.step(actions), expected.step(actions)
            np.testing.assert_equal(outcome, expected_outcome)
            final_infos = [info if "terminal_observation" in info else {} for info in expected_infos]
            np.testing.assert_equal(infos, final_infos)


@pytest.mark.parametrize("task", [SyncVectorEnv([RandomEnding]), RandomEnding()], ids=["next-step", "single"])
def test_task_without_same_step_autoreset_is_refused(task):
    with pytest.raises(InputError, match='autoreset_mode="SameStep"'):
        wiring.create_vec_env(task)


def test_missing_library_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "adapters.gym.as_vec_env", None)
    with pytest.raises(InputError, match="extra sb3"):
        wiring.create_vec_env(RandomEnding())
