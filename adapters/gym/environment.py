"""Adapts a Gymnasium task to the `Environment` port."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import structlog
from gymnasium import spaces

from adapters.gym.seeding import seed_global_generators
from adapters.gym.tasks import Task, get_task_space
from application.stop import Stop
from domain.arrays import Floats32
from domain.episode import Episode, Step
from domain.errors import RunError
from domain.gym_trajectory import NO_VERDICT, GymTrajectory, parse_success

_log = structlog.get_logger()


class GymEnvironment:
    """Copies every value that it exchanges with the task, which may reuse or mutate its buffers."""

    def __init__(self, task: Task, stop: Stop) -> None:
        assert isinstance(task.action_space, spaces.Box)
        self._task, self._stop, self._space, self._action_box = task, stop, get_task_space(task), task.action_space
        self.observation_size, self.action_size = self._space.observation_size, len(self._space.low)
        self._restore_generators: Callable[[], None] | None = None
        self._is_seeding_checked = False

    def reset(self, seed: int) -> Floats32:
        """Reset the task, and seed the global random generators with `seed` until `finish_episode`."""
        observation = self._reset_task(seed)
        if not self._is_seeding_checked:
            self._is_seeding_checked = True
            first_observation, observation = observation, self._reset_task(seed)
            if not np.allclose(first_observation, observation, equal_nan=True):
                _log.warning(
                    "The task ignores its seed: two resets with one seed gave different observations, so results "
                    "are not reproducible. Draw its random numbers from self.np_random."
                )
        self._observations = [observation]
        self._actions: list[Floats32] = []
        self._rewards: list[float] = []
        self._terminated = False
        self._verdict: bool | None = None
        return observation

    def step(self, action: Floats32) -> Step:
        self._stop.check()
        box = self._action_box
        # Clip after the cast: a bound that is rounded to float32 can lie outside a float64 box.
        command = self._space.to_task_units(action).astype(box.dtype).clip(box.low.ravel(), box.high.ravel())
        self._actions.append(command.astype(np.float32))
        observation, reward, terminated, truncated, info = self._task.step(command.reshape(box.shape))
        self._observations.append(self._flatten_observation(observation))
        self._rewards.append(float(np.asarray(reward).item()))
        self._terminated, self._verdict = bool(terminated), parse_success(info)
        scaled_action = self._space.normalize_actions(self._actions[-1])
        return Step(scaled_action, self._observations[-1], self._rewards[-1], self._terminated, bool(truncated))

    def finish_episode(self) -> GymTrajectory:
        self._release_generators()
        observations, actions, rewards = (
            np.array(column, np.float32) for column in (self._observations, self._actions, self._rewards)
        )
        if not (np.isfinite(observations).all() and np.isfinite(rewards).all()):
            raise RunError("The task gave an observation or a reward that is not a finite number.")
        return GymTrajectory(
            observations,
            actions,
            rewards,
            terminated=self._terminated,
            truncated=not self._terminated,
            success=bool(self._verdict),
            notes={NO_VERDICT: 1} if self._verdict is None else {},
            task=self._task.spec.id if self._task.spec else "",
        )

    def derive_episode(self, trajectory: GymTrajectory) -> Episode:
        return self._space.derive_episode(trajectory)

    def restore_conditions(self, notes: Mapping[str, float]) -> None:
        """Do nothing: a Gymnasium episode depends only on its seed."""

    def _reset_task(self, seed: int) -> Floats32:
        self._release_generators()
        self._restore_generators = seed_global_generators(seed)
        return self._flatten_observation(self._task.reset(seed=seed)[0])

    def _release_generators(self) -> None:
        if self._restore_generators:
            self._restore_generators()
            self._restore_generators = None

    def _flatten_observation(self, observation: Any) -> Floats32:
        return np.array(spaces.flatten(self._task.observation_space, observation), np.float32)
