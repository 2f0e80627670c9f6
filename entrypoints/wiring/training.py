"""Builds the run repository and the built-in agents. It imports torch."""

from functools import partial

from adapters.storage import policy_file, run_archive, run_directory, run_lock
from application.backend import Backend
from application.primitives.initialization import create_search_agent
from application.settings.schema import Settings
from application.training.agent import AgentFactory
from application.training.initialization import create_actor_critic
from entrypoints.wiring.pretrained_weights import load_networks
from entrypoints.wiring.primitives import record_task_demonstrations


class FileRunRepository:
    """Implements `RunRepository` on run directories."""

    is_run = staticmethod(run_archive.is_run)
    check_vacant = staticmethod(run_lock.check_vacant)
    create_run = staticmethod(run_directory.create_run)
    open_run = staticmethod(run_directory.open_run)
    open_reader = staticmethod(run_archive.RunArchive)
    load_policy = staticmethod(policy_file.load_any_policy)


def create_agent_factory(settings: Settings, backend: Backend) -> AgentFactory:
    """Return the factory of the built-in agent that `settings` select."""
    if settings.search.enabled:
        return partial(create_search_agent, backend=backend, record_task_demonstrations=record_task_demonstrations)
    return partial(create_actor_critic, load_weights=load_networks)
