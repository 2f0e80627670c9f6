"""Databases for a study, with locks that are released when their process dies."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

import filelock
import sqlalchemy


class Database(Protocol):
    name: str  # of the study in the database
    location: str  # for messages
    url: str
    engine_options: dict[str, Any]

    def acquire_lock(self) -> AbstractContextManager[object]:
        """Block until the database-wide lock is acquired."""

    def try_lock(self, trial_number: int) -> bool: ...

    def unlock_trial(self, trial_number: int) -> None: ...

    def close(self) -> None:
        """Release all locks."""


class SqliteDatabase:
    """Implements `Database` with SQLite and file locks in `directory`."""

    def __init__(self, directory: Path) -> None:
        path, self._directory = directory / "study.db", directory / "locks"
        self._directory.mkdir(parents=True, exist_ok=True)
        self.name, self.location = "study", str(path)
        self.url = sqlalchemy.URL.create("sqlite", database=str(path.resolve())).render_as_string()
        self.engine_options: dict[str, Any] = {}
        self._locks: dict[int, filelock.BaseFileLock] = {}

    def acquire_lock(self) -> AbstractContextManager[object]:
        return filelock.FileLock(self._directory / "turn")

    def try_lock(self, trial_number: int) -> bool:
        lock = filelock.FileLock(self._directory / f"trial-{trial_number}", blocking=False)
        try:
            lock.acquire()
        except filelock.Timeout:
            return False
        self._locks[trial_number] = lock
        return True

    def unlock_trial(self, trial_number: int) -> None:
        self._locks.pop(trial_number).release()

    def close(self) -> None:
        for trial_number in list(self._locks):
            self.unlock_trial(trial_number)
