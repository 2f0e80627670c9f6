"""Detects a hung control loop in a process whose other threads still run."""

import threading
import time
from pathlib import Path
from typing import NamedTuple

from application.stop import Stop

SAMPLER_THREAD_NAME = "sampler"
_BLOCKED_TIMEOUT = 5.0  # s
_GRACE_PERIOD = 1.0  # s of inactivity before CPU time is inspected


class _Activity(NamedTuple):
    native_thread_id: int
    end_time: float  # s on `time.monotonic`; in the future during a scheduled wait


_last_activity = _Activity(threading.get_native_id(), time.monotonic())


def record_activity(duration: float = 0.0) -> None:
    """Record that the calling thread uses a robot or its clock. Sampler threads are not the control loop."""
    global _last_activity
    if threading.current_thread().name != SAMPLER_THREAD_NAME:
        _last_activity = _Activity(threading.get_native_id(), time.monotonic() + duration)


class ControlLoopMonitor:
    """The loop is active when it uses a robot or the clock, or calls `stop.check`, as gradient updates do.

    An inactive loop is hung after `_BLOCKED_TIMEOUT` if its thread uses no CPU time. If it does, it may be compiling
    or running a user's code between episodes, and is hung after `busy_timeout` seconds.
    """

    def __init__(self, stop: Stop, busy_timeout: float) -> None:
        self._stop, self._busy_timeout = stop, busy_timeout
        self._check_count = stop.check_count
        self._cpu_ticks: int | None = None
        self._last_check_time = self._last_cpu_time = time.monotonic()

    def is_alive(self) -> bool:
        """Return False if the control loop is hung. Poll several times per second."""
        now, activity = time.monotonic(), _last_activity
        if self._stop.check_count != self._check_count:
            self._check_count, self._last_check_time = self._stop.check_count, now
        inactive_time = now - max(activity.end_time, self._last_check_time)
        cpu_ticks = _read_cpu_ticks(activity.native_thread_id) if inactive_time > _GRACE_PERIOD else None
        if cpu_ticks is None or cpu_ticks != self._cpu_ticks:
            self._cpu_ticks, self._last_cpu_time = cpu_ticks, now
        return inactive_time < self._busy_timeout and now - self._last_cpu_time < _BLOCKED_TIMEOUT - _GRACE_PERIOD


def _read_cpu_ticks(native_thread_id: int) -> int | None:
    """Return the thread's user and system time, or None without /proc or if the thread has exited."""
    try:
        fields = Path(f"/proc/self/task/{native_thread_id}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return None
    return int(fields[11]) + int(fields[12])
