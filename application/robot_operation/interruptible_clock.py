"""A clock whose waits halt the arm and raise as soon as a stop is requested."""

import attrs

from application.stop import Stop
from domain.ports import Hardware

_POLL_INTERVAL = 0.05  # s


def make_interruptible(stop: Stop, hardware: Hardware) -> Hardware:
    """Return `hardware` with an `InterruptibleClock`. `Body.rest` keeps the plain clock, and is not cancelled."""
    return attrs.evolve(hardware, clock=InterruptibleClock(hardware, stop))


class InterruptibleClock:
    """Implements `Clock`."""

    def __init__(self, hardware: Hardware, stop: Stop) -> None:
        self._clock, self._arm, self._stop = hardware.clock, hardware.arm, stop

    def now(self) -> float:
        return self._clock.now()

    def wait_until(self, time: float, /) -> None:
        while (now := self.now()) < time:
            if self._stop.requested:
                self._arm.halt()
                self._stop.check()
            self._clock.wait_until(slice_end := min(now + _POLL_INTERVAL, time))
            if slice_end == time:  # a clock with discrete ticks may stop just short of `time`
                return
