"""Detection of mechanically blocked joints."""

from collections import deque

import numpy as np

from domain.arrays import Floats

_WINDOW = 0.3  # s
_MIN_READING_COUNT = 3
_MAX_STATIONARY_RANGE = np.radians(1.0)
# Tracking errors in rad. Unobstructed arm joints reach 3°, and loaded knees 5°.
ARM_PLAY, ARM_GAP_LIMIT, LEG_GAP_LIMIT = np.radians([3.0, 5.0, 8.0]).tolist()


class BlockDetector:
    """A joint is blocked if it is stationary more than `gap_limit` rad from its command; a lagging joint moves."""

    def __init__(self, gap_limit: float = ARM_GAP_LIMIT) -> None:
        self._gap_limit = gap_limit
        self._readings: deque[tuple[float, Floats, Floats]] = deque()

    def find_blocked_joints(self, time: float, measured: Floats, commanded: Floats) -> list[int]:
        """Add a reading of `measured` and `commanded` angles (joints,) in rad; return the blocked joints' indices."""
        readings = self._readings
        readings.append((time, measured, np.abs(commanded - measured)))
        while len(readings) > _MIN_READING_COUNT and readings[1][0] <= time - _WINDOW:
            readings.popleft()
        times, angles, tracking_errors = map(np.array, zip(*readings, strict=True))
        if len(times) < _MIN_READING_COUNT or time - times[0] < _WINDOW:
            return []
        joints: list[int] = np.flatnonzero(
            (np.ptp(angles, axis=0) < _MAX_STATIONARY_RANGE) & (np.median(tracking_errors, axis=0) > self._gap_limit)
        ).tolist()
        return joints

    def clear_readings(self) -> None:
        self._readings = deque()
