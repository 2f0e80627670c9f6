"""Loads policies of any built-in agent, and records the scripted demonstrations of the motor tasks."""

from pathlib import Path
from typing import TYPE_CHECKING

from application.settings.schema import Settings

if TYPE_CHECKING:
    from domain.policies import AnyPolicy
    from domain.ports import RawEpisode


def load_any_policy(run: Path) -> tuple[AnyPolicy, Settings]:
    from adapters.storage.policy_file import load_any_policy

    return load_any_policy(run)


def record_task_demonstrations(env_id: str) -> list[RawEpisode]:
    """Return the scripted, suboptimal demonstration of a motor task, or an empty list for any other task."""
    from contextlib import closing

    from adapters.gym.environment import GymEnvironment
    from adapters.gym.tasks import open_task
    from application.rollout import play_episode
    from application.stop import Stop

    with closing(open_task(env_id)) as task:
        teacher = getattr(task.unwrapped, "teacher", None)
        return [play_episode(GymEnvironment(task, Stop()), teacher, seed=0).recording] if teacher else []
