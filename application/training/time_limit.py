"""An `Environment` wrapper that truncates episodes after `max_steps` steps."""

import attrs

from domain.arrays import Floats32
from domain.episode import Step
from domain.ports import Environment


class TimeLimit:
    def __init__(self, environment: Environment, max_steps: int) -> None:
        self._environment, self._max_steps = environment, max_steps
        self.observation_size, self.action_size = environment.observation_size, environment.action_size
        self.finish_episode, self.derive_episode = environment.finish_episode, environment.derive_episode
        self.restore_conditions = environment.restore_conditions

    def reset(self, seed: int) -> Floats32:
        self._step_count = 0
        return self._environment.reset(seed)

    def step(self, action: Floats32) -> Step:
        self._step_count += 1
        step = self._environment.step(action)
        is_truncated = self._step_count == self._max_steps and not step.terminated
        return attrs.evolve(step, truncated=True) if is_truncated else step
