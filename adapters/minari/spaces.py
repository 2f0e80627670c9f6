"""Converts between rows of flat vectors and Minari's arrays, which mirror a Gymnasium space."""

from typing import Any

import numpy as np
from gymnasium import spaces

from domain.arrays import Floats32
from domain.gym_trajectory import ObservationFields


def is_storable(space: spaces.Space[Any]) -> bool:
    """Return whether `unflatten_rows` and Minari's HDF5 format support `space`."""
    if isinstance(space, spaces.Dict):
        has_valid_keys = all(isinstance(key, str) and key not in ("", ".") and "/" not in key for key in space.spaces)
        return has_valid_keys and all(map(is_storable, space.values()))
    if isinstance(space, spaces.Tuple):
        return all(map(is_storable, space))
    return isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary)


def flatten_fields(space: spaces.Space[Any], values: Any, name: str = "") -> dict[str, Floats32]:
    """Return each leaf of `values` as (rows, *shape), named and ordered as in `ObservationFields`."""
    if isinstance(space, spaces.Box):
        return {name: np.asarray(values, np.float32).reshape(len(values), *space.shape)}
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return {name: np.array([spaces.flatten(space, value) for value in values], np.float32)}
    leaves: dict[str, Floats32] = {}
    for key, subspace in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
        leaves |= flatten_fields(subspace, values[key], f"{name}/{key}" if name else str(key))
    return leaves


def flatten_rows(space: spaces.Space[Any], values: Any) -> tuple[Floats32, ObservationFields]:
    """Return the array (rows, values) in the order of `gymnasium.spaces.flatten`, and its fields."""
    leaves = flatten_fields(space, values)
    rows = np.hstack([leaf.reshape(len(leaf), -1) for leaf in leaves.values()])
    return rows, {name: leaf.shape[1:] for name, leaf in leaves.items()}


def unflatten_rows(space: spaces.Space[Any], rows: Floats32) -> Any:
    """Invert `flatten_rows`, with the dtypes of `space`."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        subspaces = list(space.values() if isinstance(space, spaces.Dict) else space)
        offsets = np.cumsum([spaces.flatdim(subspace) for subspace in subspaces])[:-1]
        parts = tuple(map(unflatten_rows, subspaces, np.split(rows, offsets, axis=1), strict=True))
        return dict(zip(space.spaces, parts, strict=True)) if isinstance(space, spaces.Dict) else parts
    if isinstance(space, spaces.Box):
        return rows.astype(space.dtype).reshape(len(rows), *space.shape)
    return np.array([spaces.unflatten(space, row) for row in rows])
