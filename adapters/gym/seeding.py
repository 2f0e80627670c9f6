"""Seeds the global random generators, which many tasks use in place of `Env.np_random`."""

import random
from collections.abc import Callable

import numpy as np


def seed_global_generators(seed: int) -> Callable[[], None]:
    """Seed `random` and `numpy.random`. Return a function that restores their previous states."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(int(seed))
    np.random.seed(divmod(int(seed), 2**32))  # noqa: NPY002

    def restore_states() -> None:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002

    return restore_states
