import errno

import pytest
import structlog

from adapters.console.logs import configure_logging

log = structlog.get_logger()


@pytest.mark.parametrize(
    ("quiet", "expected_lines"), [(False, ["[info] second step=1", "[warning] 100%"]), (True, ["[warning] 100%"])]
)
def test_terminal_is_filtered_by_level_and_store_receives_all_events(capsys, quiet, expected_lines):
    events = []
    with configure_logging(), configure_logging(events.append, quiet=quiet):
        log.debug("first")
        log.info("second", step=1)
        log.warning("100%")
    assert capsys.readouterr().err.splitlines() == expected_lines
    assert [event["level"] for event in events] == ["debug", "info", "warning"]
    assert list(events[1]) == ["step", "event", "level", "timestamp"]


def test_store_failure_is_reported_once_and_not_raised(capsys):
    def store_event(_event):
        raise OSError(errno.ENOSPC, "No space left")

    with configure_logging(store_event):
        log.debug("first")
        log.debug("second")
    assert capsys.readouterr().err == "[warning] Cannot write the log file: No space left.\n"
