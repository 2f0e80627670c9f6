"""Background sensor sampling, which continues while the control loop waits."""

import threading
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from adapters.nao.clock import WallClock
from adapters.nao.liveness import SAMPLER_THREAD_NAME
from domain.game.recording import Samples

_MIN_PERIOD = 0.008  # s of real time
_QUEUE_CAPACITY = 3000  # samples; 100 s at 30 Hz


class Sampler:
    """Calls `sample` every `period` seconds on a thread, until it fails or is closed."""

    def __init__(self, sample: Callable[[], None], period: float, clock: WallClock) -> None:
        self._sample, self._period, self._clock = sample, max(period, _MIN_PERIOD * clock.speed), clock
        self._closing = threading.Event()
        self._failure: Exception | None = None
        # A daemon, because the interpreter joins other threads before the exit handler that rests the robots.
        self._thread = threading.Thread(target=self._run_sampling_loop, name=SAMPLER_THREAD_NAME, daemon=True)
        self._thread.start()

    def check_failure(self) -> None:
        if self._failure:
            raise self._failure

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _run_sampling_loop(self) -> None:
        due_time = self._clock.now()
        try:
            while not self._closing.wait((due_time - self._clock.now()) / self._clock.speed):
                self._sample()
                due_time = max(due_time + self._period, self._clock.now())
        except Exception as error:
            self._failure = error


class SampleQueue:
    """Passes timestamped samples from a sampler thread to the control loop."""

    def __init__(self, value_count: int, clock: WallClock) -> None:
        self._value_count, self._clock = value_count, clock
        self._rows: deque[list[float]] = deque(maxlen=_QUEUE_CAPACITY)
        self._lock = threading.Lock()
        self.latest_time = -np.inf  # s

    def add_sample(self, values: Sequence[float]) -> None:
        with self._lock:
            self.latest_time = self._clock.now()
            self._rows.append([self.latest_time, *values])

    def take_samples(self) -> Samples:
        with self._lock:
            table = np.array(self._rows).reshape(-1, 1 + self._value_count)
            self._rows.clear()
        return Samples(table[:, 0].copy(), table[:, 1:].copy())
