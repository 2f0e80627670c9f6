"""The virtual NAO's event log: one JSON object per line."""

import fcntl
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

from domain.errors import InputError
from domain.ports import Clock

_UNPRINTED_EVENTS = ("command", "motors", "reflex", "interrupted")  # too frequent for the terminal
_FIRST_LINE_PATTERN = re.compile(rb'\{"time": [^,]+, "event": "\w+", "text": ')
_SIGNATURE_SIZE = 256  # bytes


class EventLog:
    def __init__(self, clock: Clock, file: TextIO | None, print_line: Callable[[str], None]) -> None:
        self._clock, self._file, self._print_line = clock, file, print_line
        self.counts: Counter[str] = Counter()

    def log_event(self, event: str, text: str, **details: object) -> None:
        now = round(self._clock.now(), 4)
        self.counts[event] += 1
        if self._file:
            print(json.dumps({"time": now, "event": event, "text": text, **details}), file=self._file, flush=True)
        if event not in _UNPRINTED_EVENTS:
            self._print_line(f"{now:8.1f} s  {event}: {text}")


@contextmanager
def open_log_file(path: Path) -> Iterator[TextIO]:
    """Open `path` for appending. A regular file is locked, and must be empty or an earlier event log."""
    with ExitStack() as stack:
        try:
            file = stack.enter_context(path.open("a", encoding="utf-8"))
            if path.is_file():
                _lock_file(file, path)
                file.write(_get_line_separator(path))
        except OSError as error:
            raise InputError(f"Cannot write --log {path}: {error.strerror}. Choose another path.") from error
        yield file


def _lock_file(file: TextIO, path: Path) -> None:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        raise InputError(f"--log {path} is in use by another process. Stop it, or choose another path.") from error
    except OSError:
        pass  # the file system has no locks


def _get_line_separator(path: Path) -> str:
    """Return the line break that a killed writer left missing, or "". Raise InputError for any other kind of file."""
    with path.open("rb") as file:
        if not (head := file.read(_SIGNATURE_SIZE)):
            return ""
        if not _FIRST_LINE_PATTERN.match(head):
            raise InputError(f"--log {path} exists and is not a virtual NAO log. Move it, or choose another path.")
        file.seek(path.stat().st_size - 1)
        return "" if file.read(1) == b"\n" else "\n"
