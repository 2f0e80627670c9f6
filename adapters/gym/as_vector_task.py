"""Exposes a `BatchEnvironment` through Gymnasium's vector API."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from domain.arrays import Floats, Floats32, Indices
from domain.errors import InputError
from domain.ports import BatchEnvironment

Mask = NDArray[np.bool_]


class BatchEnvironmentTask(VectorEnv[Floats32, Floats32, Any]):
    """Each world has its own random stream, as the sub-environments of `SyncVectorEnv` have."""

    def __init__(self, environment: BatchEnvironment, largest_observation: float, mode: AutoresetMode | str) -> None:
        self._environment, self.num_envs, self._mode = environment, environment.game_count, AutoresetMode(mode)
        self.metadata = {**self.metadata, "autoreset_mode": self._mode}
        self.single_observation_space = Box(-largest_observation, largest_observation, (environment.observation_size,))
        self.single_action_space = Box(-1, 1, (environment.action_size,))
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._rngs: dict[int, np.random.Generator] = {}  # by world, from its first reset
        self._observations = np.zeros((self.num_envs, environment.observation_size), np.float32)
        self._is_done = np.zeros(self.num_envs, bool)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats32, dict[str, Any]]:
        """Reset the worlds of `options["reset_mask"]`, by default all. World i takes `seed + i`, or `seed[i]`."""
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seed = range(seed, seed + self.num_envs)
        seeds = [None] * self.num_envs if seed is None else seed
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)), bool)
        if len(seeds) != self.num_envs or mask.shape != (self.num_envs,):
            raise InputError(f"A list of seeds, and reset_mask, must each have num_envs = {self.num_envs} items.")
        for index in np.flatnonzero(mask).tolist():
            if (world_seed := seeds[index]) is not None or index not in self._rngs:
                self._rngs[index], _ = seeding.np_random(None if world_seed is None else int(world_seed))
        self._reset_worlds(np.flatnonzero(mask))
        return self._observations.copy(), {}

    def step(self, actions: Floats32) -> tuple[Floats32, Floats, Mask, Mask, dict[str, Any]]:
        """Apply `actions` (num_envs, actions). `info["is_success"]` is the true catch of an episode that ends."""
        if len(self._rngs) < self.num_envs or (self._mode is AutoresetMode.DISABLED and self._is_done.any()):
            raise ResetNeeded("Call reset() before step(), and after an episode ends with autoreset disabled.")
        if np.shape(actions) != self.action_space.shape:
            raise InputError(f"actions must have the shape {self.action_space.shape}, not {np.shape(actions)}.")
        is_active, rewards = ~self._is_done, np.zeros(self.num_envs)
        terminated, truncated, caught = np.zeros((3, self.num_envs), bool)
        indices = np.flatnonzero(is_active)
        step = self._environment.step_games(indices, np.asarray(actions, np.float32)[indices].clip(-1, 1))
        self._observations[indices], rewards[indices], caught[indices] = step.observations, step.rewards, step.caught
        terminated[indices], truncated[indices] = step.terminated, step.truncated
        self._reset_worlds(np.flatnonzero(self._is_done))
        self._is_done = terminated | truncated
        info = {"is_success": caught & self._is_done, "_is_success": is_active}
        if self._mode is AutoresetMode.SAME_STEP and self._is_done.any():
            info = self._restart_episodes(info["is_success"])
        return self._observations.copy(), rewards, terminated, truncated, info

    def _restart_episodes(self, successes: Mask) -> dict[str, Any]:
        """Reset the worlds whose episodes have ended, and return the info that describes their final step."""
        is_done, final_observations = self._is_done.copy(), np.full(self.num_envs, None)
        for index in np.flatnonzero(is_done):
            final_observations[index] = self._observations[index].copy()
        self._reset_worlds(np.flatnonzero(is_done))
        return {
            **{"is_success": np.zeros_like(is_done), "_is_success": ~is_done},
            **{"final_obs": final_observations, "_final_obs": is_done},
            **{"final_info": {"is_success": successes, "_is_success": is_done}, "_final_info": is_done},
        }

    def _reset_worlds(self, indices: Indices) -> None:
        if len(indices):
            seeds = np.array([self._rngs[index].bit_generator.random_raw() for index in indices.tolist()], np.uint64)
            self._observations[indices], self._is_done[indices] = self._environment.reset_games(indices, seeds), False
