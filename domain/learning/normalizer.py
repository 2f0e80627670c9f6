"""Standardizes observations by their running mean and standard deviation."""

import attrs
import numpy as np

from domain.arrays import Floats, Floats32

_MIN_STD = 1e-3  # bounds the scale of a nearly constant input


@attrs.frozen(eq=False)
class Normalizer:
    count: int
    mean: Floats  # (observations,)
    variance: Floats  # (observations,)
    shift: Floats32 = attrs.field(init=False)
    scale: Floats32 = attrs.field(init=False)

    @shift.default
    def _compute_shift(self) -> Floats32:
        return self.mean.astype(np.float32)

    @scale.default
    def _compute_scale(self) -> Floats32:
        return (1 / np.maximum(np.sqrt(self.variance), _MIN_STD)).astype(np.float32)

    @classmethod
    def create_identity(cls, size: int) -> Normalizer:
        return cls(0, np.zeros(size), np.ones(size))

    def __call__(self, observations: Floats32) -> Floats32:
        return (observations - self.shift) * self.scale

    def merge_observations(self, observations: Floats32) -> Normalizer:
        """Return a normalizer whose statistics also include `observations` (N, observations)."""
        count = self.count + len(observations)
        fraction = len(observations) / count
        delta = observations.mean(axis=0, dtype=np.float64) - self.mean
        variance = (1 - fraction) * self.variance + fraction * observations.var(axis=0, dtype=np.float64)
        return Normalizer(count, self.mean + fraction * delta, variance + fraction * (1 - fraction) * delta**2)

    def get_state(self) -> list[object]:
        """Return the constructor arguments."""
        return [self.count, self.mean, self.variance]
