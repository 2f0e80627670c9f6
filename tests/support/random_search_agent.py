"""A complete third-party agent in one file."""

import numpy as np

from application.training.agent import Agent, Exploration


class RandomSearchAgent(Agent):
    """Keeps the affine policy with the highest return."""

    def __init__(self, inputs):
        self.load_state({"gains": np.zeros((inputs.action_size, inputs.observation_size + 1)), "best_return": -np.inf})

    def create_exploration(self, rng, progress):
        self._candidate = rng.normal(self._gains, 0.2)
        return Exploration(self.load_policy({"gains": self._candidate}))

    def observe_episode(self, episode, progress):
        if episode.total_reward > self._best_return:
            self._gains, self._best_return = self._candidate, episode.total_reward

    def get_policy_state(self):
        return {"gains": self._gains}

    def load_policy(self, policy_state):
        return lambda observation: np.tanh(policy_state["gains"] @ np.append(observation, 1)).astype(np.float32)

    def get_state(self):
        return {"gains": self._gains, "best_return": self._best_return}

    def load_state(self, state):
        self._gains, self._best_return = state["gains"], state["best_return"]
