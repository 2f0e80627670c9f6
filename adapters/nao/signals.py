"""Defers termination signals, so that they cannot interrupt the robots' shutdown."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def defer_signals() -> Iterator[None]:
    """Deliver each signal once, after the block. A deferred KeyboardInterrupt never replaces a propagating error."""
    pending: set[int] = set()
    try:
        with ExitStack() as handlers:
            if threading.current_thread() is threading.main_thread():  # no other thread runs signal handlers
                for number in _SIGNALS:
                    handlers.callback(signal.signal, number, signal.getsignal(number) or signal.SIG_DFL)
                    signal.signal(number, lambda received, _: pending.add(received))
            yield
    finally:
        is_failing = sys.exception() is not None
        with suppress(KeyboardInterrupt) if is_failing else nullcontext(), ExitStack() as deliveries:
            for pending_number in pending:  # as callbacks, so that a handler that raises skips no other
                deliveries.callback(signal.raise_signal, pending_number)
