"""A minimal Gymnasium task, and markers for the tests that need optional packages."""

from importlib.util import find_spec

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box

REQUIRES_BOX2D = pytest.mark.skipif(not find_spec("Box2D"), reason="Box2D is not installed")
LANDER_IDS = [pytest.param(name, marks=REQUIRES_BOX2D) for name in ("LunarLanderContinuous-v3", "SparseLunarLander-v0")]
UNIT_BOX = Box(-1, 1, (1,))


class CounterTask(gymnasium.Env):
    """Observes its step count, returns a constant `reward`, and records its reset seeds and actions."""

    def __init__(self, actions=UNIT_BOX, observations=None, reward=1.0, verdict=None):
        self.action_space, self.observation_space = actions, observations or Box(-np.inf, np.inf, (1,))
        self.reward, self.verdict, self.seeds, self.received_actions = reward, verdict, [], []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seeds.append(seed)
        self.step_count = 0
        return self.get_observation(), {}

    def step(self, action):
        self.received_actions.append(action)
        self.step_count += 1
        info = {"is_success": self.verdict(self.seeds[-1])} if self.verdict else {}
        return self.get_observation(), self.reward, False, False, info

    def get_observation(self):
        flat = np.full(gymnasium.spaces.flatdim(self.observation_space), self.step_count, np.float32)
        return gymnasium.spaces.unflatten(self.observation_space, flat)


def register_counter_task(monkeypatch, **arguments):
    """Register Counter-v0 with a time limit of 5 steps, and return its only instance."""
    task = CounterTask(**arguments)
    spec = EnvSpec("Counter-v0", lambda: task, max_episode_steps=5, disable_env_checker=True)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    return task
