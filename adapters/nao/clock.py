"""The system clock."""

import time

from adapters.nao.liveness import record_activity

_CLOCK_ID = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)  # on macOS, CLOCK_MONOTONIC includes system sleep


class WallClock:
    """Implements `Clock`. It includes system sleep, so that a suspend is detected as a stall."""

    def __init__(self, speed: float = 1.0, start: float = 0.0) -> None:
        """`speed` is the ratio to real time, and differs from 1 only for a virtual NAO."""
        self.speed, self._start_time = speed, time.clock_gettime(_CLOCK_ID) - start / speed

    def now(self) -> float:
        return (time.clock_gettime(_CLOCK_ID) - self._start_time) * self.speed

    def wait_until(self, end_time: float, /) -> None:
        duration = max(end_time - self.now(), 0.0) / self.speed
        record_activity(duration)
        time.sleep(duration)
