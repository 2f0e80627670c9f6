"""Exposes a Gymnasium vector environment through Stable-Baselines3's `VecEnv` API."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from domain.arrays import Floats32
from domain.errors import InputError


class VectorTaskVecEnv(VecEnv):
    """The sub-environments are not separate objects, so attributes are those of the whole `task`."""

    def __init__(self, task: VectorEnv[Any, Any, Any]) -> None:
        if not isinstance(task, VectorEnv) or task.metadata.get("autoreset_mode") is not AutoresetMode.SAME_STEP:
            raise InputError('Stable-Baselines3 needs a task from gymnasium.make_vec(..., autoreset_mode="SameStep").')
        self._task = task
        super().__init__(task.num_envs, task.single_observation_space, task.single_action_space)

    def reset(self) -> Floats32:
        observations, _ = self._task.reset(seed=self._seeds[0])  # `seed(n)` stores n + i for sub-environment i
        self._reset_seeds()
        return np.asarray(observations)

    def step_async(self, actions: Floats32) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self._task.step(self._actions)
        is_done = terminated | truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for index in np.flatnonzero(is_done):
            infos[index]["terminal_observation"] = info["final_obs"][index]
            infos[index]["TimeLimit.truncated"] = not terminated[index]  # if True, the TD target bootstraps
            if "is_success" in info["final_info"]:
                infos[index]["is_success"] = bool(info["final_info"]["is_success"][index])
        return observations, rewards.astype(np.float32), is_done, infos

    def close(self) -> None:
        self._task.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self._task, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise NotImplementedError(f"Cannot set {attr_name}: the sub-environments are not separate objects.")

    def env_method(self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **options: Any) -> list[Any]:
        raise NotImplementedError(f"Cannot call {method_name}: the sub-environments are not separate objects.")

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
