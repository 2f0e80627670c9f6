"""The sensor samples of one step, for a batch of worlds or robots."""

from typing import NamedTuple

from domain.arrays import Floats, Indices


class SampleBatch(NamedTuple):
    """Padded samples of one sensor: the first `counts[n]` entries of row n are valid."""

    counts: Indices  # (N,)
    times: Floats  # (N, K) s, of arrival, ascending
    values: Floats  # (N, K, 5) rad for joints; (N, K, 3) m in the observer's frame for the ball


class Readings(NamedTuple):
    joints: SampleBatch
    ball_measurements: SampleBatch  # without stale ones
