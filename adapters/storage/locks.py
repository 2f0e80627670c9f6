"""Advisory writer locks. The kernel releases them when their process ends, so a kill leaves none held."""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from domain.errors import InputError

_LOCKING_UNSUPPORTED = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


def open_locked(path: Path, *, blocking: bool = True) -> BinaryIO:
    """Open `path` unbuffered for reading and appending, with an exclusive lock that closing releases."""
    while True:
        with ExitStack() as stack:
            file = stack.enter_context(path.open("a+b", buffering=0))
            try:
                fcntl.flock(file, fcntl.LOCK_EX | (0 if blocking else fcntl.LOCK_NB))
            except OSError as error:
                if error.errno not in _LOCKING_UNSUPPORTED:
                    raise
            with suppress(FileNotFoundError):  # the previous holder may have renamed or deleted the file
                if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                    stack.pop_all()
                    return file


@contextmanager
def lock_output(path: Path) -> Iterator[None]:
    """Reserve `path`, which need not exist, for one writer. A second writer gets an InputError."""
    target = path.resolve()
    lock_path = target.with_name(f".{target.name}.lock")
    try:
        file = open_locked(lock_path, blocking=False)
    except BlockingIOError as error:
        raise InputError(f"{path} is in use by another naocup process. Wait for it, or stop it.") from error
    except PermissionError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another path.") from error
    with file:
        try:
            yield
        finally:
            lock_path.unlink(missing_ok=True)
