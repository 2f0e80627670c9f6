"""The vector environment for Stable-Baselines3 and SBX."""

from typing import TYPE_CHECKING, Any

from entrypoints.wiring.extras import require_extra

if TYPE_CHECKING:
    from gymnasium.vector import VectorEnv
    from stable_baselines3.common.vec_env import VecEnv


def create_vec_env(task: VectorEnv[Any, Any, Any]) -> VecEnv:
    """Wrap `task`, which needs `autoreset_mode="SameStep"`, as a Stable-Baselines3 `VecEnv`."""
    with require_extra("sb3", "A VecEnv"):
        from adapters.gym.as_vec_env import VectorTaskVecEnv
    return VectorTaskVecEnv(task)
