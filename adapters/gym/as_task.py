"""Exposes an `Environment` through the Gymnasium API."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from domain.arrays import Floats32
from domain.errors import EpisodeCutError, InputError, OverheatedError
from domain.ports import Environment


class EnvironmentTask(gymnasium.Env[Floats32, Floats32]):
    """Restores `conditions` before each reset, so that an episode depends only on its seed."""

    def __init__(
        self,
        environment: Environment,
        conditions: Mapping[str, float],
        largest_observation: float = np.inf,
        *,
        is_physical: bool = False,
    ) -> None:
        self._environment, self._conditions, self._is_physical = environment, conditions, is_physical
        self.observation_space = Box(-largest_observation, largest_observation, (environment.observation_size,))
        self.action_space = Box(-1, 1, (environment.action_size,))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats32, dict[str, Any]]:
        """Start the episode that `evaluate` plays for `seed`."""
        super().reset(seed=seed)
        self._environment.restore_conditions(self._conditions)
        self._observation = self._environment.reset(int(self.np_random.integers(2**63)) if seed is None else seed)
        return self._observation, {}

    def step(self, action: Floats32) -> tuple[Floats32, float, bool, bool, dict[str, Any]]:
        """Apply `action`. A safety stop truncates the episode with reward 0 and its reason in `info["cut"]`.

        On a robot, only overheating does, since it ends without a person. Any other safety stop is raised.
        """
        try:
            step = self._environment.step(self._validate_action(action))
        except EpisodeCutError as error:
            if self._is_physical and not isinstance(error, OverheatedError):
                raise
            return self._observation.copy(), 0.0, False, True, {"is_success": False, "cut": str(error)}
        self._observation = step.observation
        success = (step.terminated or step.truncated) and bool(self._environment.finish_episode().success)
        info: dict[str, Any] = {"is_success": success}
        if self._is_physical:  # an overdue command is dropped, so the executed action can differ from `action`
            info["executed_action"] = step.action
        return step.observation, float(step.reward), step.terminated, step.truncated, info

    def _validate_action(self, action: Floats32) -> Floats32:
        """Return `action` as (actions,) in [-1, 1]."""
        values, size = np.ravel(action), self._environment.action_size
        if len(values) != size or not np.isfinite(values).all():
            raise InputError(f"The action must be {size} finite numbers, not {values.tolist()!s:.120}.")
        return values.clip(-1, 1)
