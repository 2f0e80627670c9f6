"""The null object for the observer, in a session with the learner only."""

from collections.abc import Mapping
from types import MappingProxyType

import numpy as np

from domain.game.recording import Samples


class NoObserver:
    """A `BallTracker` without measurements, and a health monitor without faults."""

    latest_position = None
    temperatures: Mapping[str, float] = MappingProxyType({})
    weakened: tuple[str, ...] = ()
    battery, fallen = 1.0, False

    def read(self) -> Samples:
        return Samples(np.empty(0), np.empty((0, 3)))

    def take_touches(self) -> Mapping[str, float]:
        return {}
