"""Routes structlog events to the terminal and to a run's `log.jsonl`.

The handlers never raise OSError, because the caller may be saving a run or resting a robot.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import cast

import structlog
from structlog.stdlib import ProcessorFormatter
from structlog.typing import EventDict

from adapters.console.progress import CONSOLE

_add_timestamp = structlog.processors.TimeStamper("iso")


@contextmanager
def configure_logging(store_event: Callable[[EventDict], None] | None = None, *, quiet: bool = False) -> Iterator[None]:
    """Pass every event to `store_event`, and print those of level `info` (`warning` if `quiet`) and above."""
    logger = logging.Logger("naocup")  # outside the logging hierarchy, so that nested calls stay independent
    if store_event:
        logger.addHandler(_StoreHandler(store_event))
    renderer = structlog.dev.ConsoleRenderer(colors=False, sort_keys=False, pad_event_to=0, pad_level=False)
    terminal = _TerminalHandler(logging.WARNING if quiet else logging.INFO)
    terminal.setFormatter(ProcessorFormatter(renderer))
    logger.addHandler(terminal)
    previous_config = structlog.get_config()
    structlog.configure(
        [structlog.processors.add_log_level, ProcessorFormatter.wrap_for_formatter], logger_factory=lambda *_: logger
    )
    try:
        yield
    finally:
        structlog.configure(**previous_config)


class _TerminalHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _print_line(self.format(record))


class _StoreHandler(logging.Handler):
    def __init__(self, store_event: Callable[[EventDict], None]) -> None:
        super().__init__()
        self._store_event, self._has_failed = store_event, False

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self._store_event(_add_timestamp(None, "", dict(cast("EventDict", record.msg))))
        except OSError as error:
            if not self._has_failed:
                _print_line(f"[warning] Cannot write the log file: {error.strerror}.")
            self._has_failed = True


def _print_line(text: str) -> None:
    with suppress(OSError):
        CONSOLE.print(text, soft_wrap=True)
