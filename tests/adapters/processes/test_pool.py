import os
import signal

from adapters.processes.pool import ProcessPool
from application.stop import Stop
from domain.errors import WorkerDiedError


class KillingItem:
    """Kills the process that unpickles it."""

    def __reduce__(self):
        return signal.raise_signal, (signal.SIGKILL,)


def test_dead_worker_fails_only_its_item_and_is_replaced():
    items = ["HOME", None, KillingItem(), "PATH", "HOME"]
    outcomes = list(ProcessPool(2).map_items(os.getenv, items, Stop()))
    assert [type(outcome) for item, outcome in outcomes if isinstance(item, KillingItem)] == [WorkerDiedError]
    assert sorted(pair for pair in outcomes if isinstance(pair[0], str)) == [
        (name, os.environ[name]) for name in ("HOME", "HOME", "PATH")
    ]
