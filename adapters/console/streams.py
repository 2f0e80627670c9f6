"""Keeps a command running when its standard output or standard error is closed."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import IO, Any, TextIO, cast

_DISCONNECTED = (errno.EPIPE, errno.EIO, errno.EBADF, errno.ECONNRESET)


@contextmanager
def tolerate_closed_streams() -> Iterator[None]:
    """Discard output that has no reader. A full disk under standard output is still an error: it loses the result."""
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        try:
            os.fstat(descriptor)
        except OSError:  # otherwise the next data file would get this descriptor, and receive a library's output
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    stdout, stderr = _TolerantStream(sys.stdout, ignore_all=False), _TolerantStream(sys.stderr, ignore_all=True)
    with redirect_stdout(cast("TextIO", stdout)), redirect_stderr(cast("TextIO", stderr)):
        yield


def redirect_to_null_device(stream: IO[str]) -> None:
    """Redirect the descriptor itself, so that buffered text and the flush at exit cannot fail again."""
    with suppress(OSError), open(os.devnull, "w") as null_device:
        os.dup2(null_device.fileno(), stream.fileno())


class _TolerantStream:
    def __init__(self, stream: TextIO, *, ignore_all: bool) -> None:
        self._stream, self._ignore_all = stream, ignore_all

    def write(self, text: str) -> int:
        with self._handle_errors():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._handle_errors():
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @contextmanager
    def _handle_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            redirect_to_null_device(self._stream)
            if not self._ignore_all and error.errno not in _DISCONNECTED:
                raise
