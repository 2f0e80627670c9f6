"""Computes the digest that identifies the code of a run."""

import functools
from contextlib import closing

from adapters.storage.digests import compute_source_digest


def compute_code_digest(env_id: str) -> str:
    """Hash naocup and, for a Gymnasium task, the top-level packages that register and implement it."""
    return compute_source_digest(_find_task_packages(env_id) if env_id else ())


@functools.cache
def _find_task_packages(env_id: str) -> tuple[str, ...]:
    from adapters.gym.tasks import open_task

    with closing(open_task(env_id)) as task:
        modules = (env_id.rpartition(":")[0], type(task.unwrapped).__module__)
    return tuple(sorted({module.partition(".")[0] for module in modules} - {"", "__main__"}))
