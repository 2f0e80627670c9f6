import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from adapters.nao.signals import defer_signals


@pytest.fixture
def events():
    """Record SIGTERM, and raise KeyboardInterrupt on SIGINT."""
    events = []
    handlers = {signal.SIGTERM: lambda *_: events.append("handled"), signal.SIGINT: signal.default_int_handler}
    previous_handlers = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    yield events
    for number, handler in previous_handlers.items():
        signal.signal(number, handler)


def raise_signals(events, error=None):
    with defer_signals():
        with defer_signals():
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGTERM):
                signal.raise_signal(number)
        events.append("finished")
        if error:
            raise error


@pytest.mark.parametrize(("error", "expected_type"), [(None, KeyboardInterrupt), (OSError(), OSError)])
def test_each_signal_is_delivered_once_after_the_outermost_block(events, error, expected_type):
    with pytest.raises(expected_type):
        raise_signals(events, error)
    assert events == ["finished", "handled"]


def test_block_runs_on_another_thread():
    with ThreadPoolExecutor(1) as executor:
        assert executor.submit(defer_signals()(lambda: "finished")).result() == "finished"
