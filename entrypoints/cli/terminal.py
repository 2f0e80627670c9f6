"""The terminal's job session: progress bars, logging and signal handling."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from application.stop import Stop
from entrypoints import wiring

if TYPE_CHECKING:
    from entrypoints.jobs.session import Session

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def open_terminal_session() -> Iterator[Session]:
    """Yield a session whose job stops at its next safe point on the first signal, and at once on the second."""
    from entrypoints.jobs.session import Session

    stop, was_interrupted = Stop(), False

    def handle_signal(_number: int, _frame: object) -> None:
        nonlocal was_interrupted
        if stop.requested and not was_interrupted:  # only once, so that the robots' rest can be retried
            was_interrupted = True
            raise KeyboardInterrupt
        stop.request()

    previous_handlers = {number: signal.signal(number, handle_signal) for number in _SIGNALS}
    try:
        with wiring.configure_logging(), wiring.open_progress_bars() as progress:
            yield Session(progress, stop)
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
