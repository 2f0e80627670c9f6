from types import SimpleNamespace

import pytest

from application.robot_operation.interruptible_clock import InterruptibleClock
from application.stop import Stop
from domain.errors import StoppedError


def test_stop_request_halts_arm_during_wait():
    stop, times, halt_times = Stop(), [0.0], []

    def wait_until(time):
        times.append(time)
        stop.requested = time >= 1

    hardware = SimpleNamespace(
        clock=SimpleNamespace(now=lambda: times[-1], wait_until=wait_until),
        arm=SimpleNamespace(halt=lambda: halt_times.append(times[-1])),
    )
    with pytest.raises(StoppedError):
        InterruptibleClock(hardware, stop).wait_until(5)
    assert halt_times == [pytest.approx(1, abs=0.06)]
