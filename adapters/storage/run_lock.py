"""Exclusive access to a run directory: one writer at a time, and no run overwrites another."""

import fcntl
import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import filelock

from adapters.storage.files import make_directory
from domain.errors import InputError

_DEFAULT_PARENT = Path("runs")
_LOCK_NAME = ".lock"
_LOCK_TIMEOUT = 0.1  # s; `is_locked` in another process holds the lock for microseconds
_TEMPORARY_FILE = re.compile(r"\.lock|\..+\.part")  # left by a run that was killed before it wrote its settings


def check_vacant(path: Path) -> None:
    if path.exists() and not (path.is_dir() and all(_TEMPORARY_FILE.fullmatch(entry.name) for entry in path.iterdir())):
        raise InputError(f"{path} is already in use. Choose another --run, or continue that run with `resume`.")


@contextmanager
def claim_directory(path: Path | None, backend: str) -> Iterator[Path]:
    """Yield an empty, locked directory. Without `path`, create a timestamped one in `runs`."""
    path = path or _create_unique_directory(backend)
    check_vacant(path)
    make_directory(path)
    with lock_directory(path):
        check_vacant(path)  # another process may have written to it before the lock was acquired
        yield path


@contextmanager
def lock_directory(path: Path) -> Iterator[None]:
    lock = filelock.FileLock(path / _LOCK_NAME, timeout=_LOCK_TIMEOUT)
    try:
        lock.acquire()
    except filelock.Timeout as error:
        raise InputError(f"{path} is in use by another naocup process. Wait for it, or stop it.") from error
    except PermissionError as error:
        raise InputError(f"{path} is read-only. Make it writable, or work on a copy.") from error
    try:
        yield
    finally:
        lock.release()


def is_locked(path: Path) -> bool:
    """Return whether a writer holds the lock of the directory `path`. No file is created or modified."""
    try:
        with (path / _LOCK_NAME).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _create_unique_directory(backend: str) -> Path:
    make_directory(_DEFAULT_PARENT)
    stem = f"{datetime.now():%Y-%m-%d-%H%M%S}-{re.sub(r'\W', '-', backend)[:40]}"
    for attempt in itertools.count(1):
        path = _DEFAULT_PARENT / (stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            path.mkdir()
        except FileExistsError:
            continue
        break
    return path
