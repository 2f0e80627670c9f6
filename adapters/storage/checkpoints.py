"""The newest checkpoint of a run, with the previous one as a fallback."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import structlog

from adapters.storage import tensor_file
from domain.errors import InputError

_log = structlog.get_logger()


class Checkpoints:
    """A fallback loses no data: later episodes are stored separately, so only their updates are repeated."""

    def __init__(self, run: Path) -> None:
        self._newest, self._previous = run / "checkpoint.pt", run / "checkpoint.previous.pt"

    def save_checkpoint(self, state: dict[str, Any]) -> None:
        if self._newest.exists():
            self._newest.replace(self._previous)
        tensor_file.save_state(self._newest, "checkpoint", state)

    def read_checkpoint(self) -> dict[str, Any] | None:
        """Return the newest intact checkpoint without modifying the run, which another process may be writing."""
        for path in (self._newest, self._previous):
            try:
                return tensor_file.load_state(path, "checkpoint")
            except InputError as error:  # a concurrent `save_checkpoint` may rename the file
                if not (isinstance(error, tensor_file.DamagedError) or isinstance(error.__cause__, FileNotFoundError)):
                    raise
        return None

    def load_for_writer(self, find_problem: Callable[[dict[str, Any]], str | None]) -> dict[str, Any] | None:
        """Return the newest usable checkpoint. Rename any that is damaged or rejected by `find_problem`.

        The caller must hold the run's lock.
        """
        for path in filter(Path.exists, (self._newest, self._previous)):
            try:
                checkpoint = tensor_file.load_state(path, "checkpoint")
            except tensor_file.DamagedError:
                problem: str | None = "is damaged"
            else:
                if not (problem := find_problem(checkpoint)):
                    return checkpoint
            renamed = path.replace(path.with_suffix(".damaged"))  # so that it never becomes the fallback
            _log.error(f"{path} {problem}. It was renamed to {renamed.name}. Training resumes from an earlier state.")
        return None
