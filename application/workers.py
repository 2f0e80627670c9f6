"""Ports through which `study` and `tune` train and evaluate many runs in parallel."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from application.evaluation import Evaluation
from application.settings.presets import Table
from application.settings.schema import Settings
from application.stop import Stop
from domain.errors import NaocupError, RunError

POLL_INTERVAL = 0.2  # s


class RunExecutor(Protocol):
    """The `train`, `evaluate` and `record` use cases. Must be picklable, because workers receive it."""

    def check_inputs(self, settings: Settings, stop: Stop, *, has_teacher: bool) -> None:
        """Raise the `InputError` that starting a run with `settings` would raise, without writing anything.

        With `has_teacher`, `training.demos` names a file that does not exist yet.
        """

    def train_run(self, settings: Settings, run_directory: Path, stop: Stop) -> None:
        """Start or resume the run in `run_directory`, and train it to the budget in `settings`."""

    def evaluate_run(
        self, run_directory: Path, changes: Table, episode_count: int, seed: int, stop: Stop
    ) -> Evaluation:
        """Evaluate the run's policy under its stored settings with `changes`."""

    def record_run(self, run_directory: Path, changes: Table, episode_count: int, path: Path, stop: Stop) -> None:
        """Record `episode_count` demonstrations of the run's policy to `path`."""


class WorkerPool(Protocol):
    def map_items[Item, Result](
        self, function: Callable[[Item, Stop], Result], items: Iterable[Item | None], stop: Stop
    ) -> Generator[tuple[Item, Result | NaocupError]]:
        """Yield each item with the result or the error of `function`, in order of completion.

        `items` is consumed only when a worker is idle; `None` means that no item is available yet. `function` and
        the items must be picklable.
        """


class SerialPool:
    """A `WorkerPool` that executes the items in the calling process."""

    def map_items[Item, Result](
        self, function: Callable[[Item, Stop], Result], items: Iterable[Item | None], stop: Stop
    ) -> Generator[tuple[Item, Result | NaocupError]]:
        for item in items:
            stop.check()
            if item is None:
                time.sleep(POLL_INTERVAL)
                continue
            outcome = execute_item(function, item, stop)
            if isinstance(outcome, NaocupError):
                stop.check()  # a stop request is not a failure of the item
            yield item, outcome


def execute_item[Item, Result](
    function: Callable[[Item, Stop], Result], item: Item, stop: Stop
) -> Result | NaocupError:
    """Return the result of `function`, or the `NaocupError` that it raises."""
    try:
        return function(item, stop)
    except NaocupError as error:
        return error


@contextmanager
def convert_unexpected_errors() -> Iterator[None]:
    """Convert an unexpected exception to a `RunError`, so that it fails one run and not the command."""
    try:
        yield
    except NaocupError, OSError:  # an OSError such as a full disk would fail every run, so it ends the command
        raise
    except Exception as error:  # a Gymnasium task can raise any exception
        raise RunError(f"The run crashed with {type(error).__name__}: {error}") from error
