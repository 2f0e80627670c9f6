"""SplitMix64. Each world has its own stream, so that its results do not depend on the rest of the batch."""

import math

import numpy as np

from domain.dynamics.kernel import Record, compile_kernel


@compile_kernel
def draw_uniform(state: Record) -> float:
    """Advance the uint64 `state.random`, and return a value in [0, 1)."""
    state.random += np.uint64(0x9E3779B97F4A7C15)
    bits = (state.random ^ (state.random >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


@compile_kernel
def draw_normal(state: Record) -> float:
    return math.sqrt(-2 * math.log(1 - draw_uniform(state))) * math.cos(2 * math.pi * draw_uniform(state))
