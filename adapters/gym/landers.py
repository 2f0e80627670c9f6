"""Success flags for Gymnasium's lunar landers, and the sparse-reward variant of the thesis."""

from typing import Any, SupportsFloat

import gymnasium

SPARSE_LANDER = "SparseLunarLander-v0"

_LANDER_ENTRY_POINT = "gymnasium.envs.box2d.lunar_lander:LunarLander"


class _LandingSuccess(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Adds `is_success`. The terminal reward is +100 after a landing, and -100 after a crash or leaving the area."""

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, {**info, "is_success": terminated and float(reward) > 0}


class PaysAtTheEnd(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Zeroes every non-terminal reward. Exported Minari datasets store this class path, so it must not change."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward if terminated else 0.0, terminated, truncated, info


def add_landing_success(task: gymnasium.Env[Any, Any]) -> gymnasium.Env[Any, Any]:
    """Add `is_success` to a task that uses the lander's entry point. Return any other task unchanged."""
    return _LandingSuccess(task) if task.spec and task.spec.entry_point == _LANDER_ENTRY_POINT else task


gymnasium.register(
    SPARSE_LANDER,
    _LANDER_ENTRY_POINT,
    max_episode_steps=350,
    additional_wrappers=(PaysAtTheEnd.wrapper_spec(),),
    kwargs={"continuous": True},
)
