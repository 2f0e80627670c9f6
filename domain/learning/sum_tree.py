"""Samples indices in proportion to their weights, in logarithmic time.

The tree is wide and shallow, so that numpy traverses it for all batches in a few calls, without compiled code.
"""

import numpy as np

from domain.arrays import Floats, Indices

_BRANCHING_FACTOR, _MAX_ROOT_COUNT = 8, 1024
_ONES = np.ones(_BRANCHING_FACTOR)


class SumTree:
    def __init__(self, capacity: int) -> None:
        self._levels: list[Floats] = []  # (nodes, children), from the leaves up
        while capacity > _MAX_ROOT_COUNT:
            capacity = -(-capacity // _BRANCHING_FACTOR)
            self._levels.append(np.zeros((capacity, _BRANCHING_FACTOR)))
        self._roots = np.zeros(capacity)
        self._leaves = self._levels[0].ravel() if self._levels else self._roots

    @property
    def total(self) -> float:
        return float(self._roots.sum())

    def get_weights(self, indices: Indices) -> Floats:
        return self._leaves[indices]

    def set_weights(self, indices: Indices, weights: Floats) -> None:
        for level in self._levels:
            level.ravel()[indices] = weights
            indices = indices // _BRANCHING_FACTOR
            weights = level.take(indices, axis=0) @ _ONES  # recomputed: incremental updates accumulate rounding errors
        self._roots[indices] = weights

    def find_indices(self, positions: Floats) -> Indices:
        """Return the index whose cumulative weight interval contains columns of `positions` in [0, total]."""
        edges = np.append(0, self._roots).cumsum()
        positions = _clamp_positions(positions, edges[-1])
        indices = edges.searchsorted(positions, side="right") - 1
        positions, columns = positions - edges[indices], np.arange(len(indices))
        edges = np.zeros((_BRANCHING_FACTOR + 1, len(indices)))
        for level in reversed(self._levels):
            for child, weights in enumerate(level.take(indices, axis=0).T):  # `cumsum` is slow along a short axis
                np.add(edges[child], weights, out=edges[child + 1])
            positions = _clamp_positions(positions, edges[-1])
            children = (edges[1:] <= positions).sum(axis=0)
            indices, positions = indices * _BRANCHING_FACTOR + children, positions - edges[children, columns]
        return indices


def _clamp_positions(positions: Floats, ends: Floats) -> Floats:
    """Keep `positions` below `ends`, because rounding can move one past the last child with nonzero weight."""
    return np.minimum(positions, ends * (1 - 1e-15))
