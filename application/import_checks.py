"""Checks a file's observations and action bounds against the task's spaces."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import attrs
import numpy as np

from domain.arrays import Floats32
from domain.errors import InputError
from domain.gym_trajectory import GymTrajectory, ObservationFields, TaskSpace

_OBSERVATION_MARGIN = 0.1  # fraction of an observation's range


def select_observations(
    path: Path, episodes: Sequence[GymTrajectory], fields: ObservationFields, keys: Sequence[str]
) -> tuple[Sequence[GymTrajectory], ObservationFields]:
    """Keep the columns of `keys`, in that order, and return their fields."""
    if unknown_keys := [key for key in keys if key not in fields]:
        available = ", ".join(fields) or "none"
        raise InputError(f"demos.observation_keys names {unknown_keys[0]!r:.60}. The keys of {path}: {available:.300}.")
    selected_fields = {key: fields[key] for key in keys}
    return _reorder_columns(path, episodes, fields, selected_fields), selected_fields


def align_observations(
    path: Path, episodes: Sequence[GymTrajectory], fields: ObservationFields, space: TaskSpace, assumptions: list[str]
) -> Sequence[GymTrajectory]:
    """Reorder the columns from the file's `fields` to the task's, matching them by name."""
    task_fields = space.observation_fields
    if not fields or not task_fields:
        return episodes
    if ("" in fields) != ("" in task_fields):
        owner, names = ("task", task_fields) if "" in fields else ("file", fields)
        assumptions.append(
            f"Only the {owner} has observation keys. The columns are taken in the order {', '.join(names):.200}"
            f"{'' if '' in fields else ' (demos.observation_keys)'}."
        )
        return episodes
    if set(fields) != set(task_fields):
        raise InputError(
            f"{path} has the observation keys {', '.join(fields):.200}, and the task has {', '.join(task_fields):.200}."
            " Select the file's with demos.observation_keys."
        )
    for name, shape in fields.items():
        file_axes, task_axes = ([size for size in axes if size != 1] for axes in (shape, task_fields[name]))
        is_transposed = len(file_axes) > 1 and len(task_axes) > 1 and file_axes != task_axes
        # `resolve_ambiguities` reports the width of an observation that has no keys.
        if is_transposed or (name and math.prod(file_axes) != math.prod(task_axes)):
            label = f"observation {name}".rstrip()
            raise InputError(f"{path}: {label} has the shape {shape}, and the task's has {task_fields[name]}.")
    return episodes if list(fields) == list(task_fields) else _reorder_columns(path, episodes, fields, task_fields)


def _reorder_columns(
    path: Path, episodes: Sequence[GymTrajectory], fields: ObservationFields, names: Iterable[str]
) -> Sequence[GymTrajectory]:
    sizes = [math.prod(shape) for shape in fields.values()]
    if any(episode.observations.shape[1] != sum(sizes) for episode in episodes):
        raise InputError(f"{path}: its episodes have observations of different shapes.")
    columns = dict(zip(fields, np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1]), strict=True))
    order = np.concatenate([columns[name] for name in names])
    return [attrs.evolve(episode, observations=episode.observations[:, order]) for episode in episodes]


def check_observation_bounds(episodes: Sequence[GymTrajectory], space: TaskSpace, assumptions: list[str]) -> None:
    """Append a warning to `assumptions` for out-of-bounds observations. Valid tasks can exceed their bounds."""
    if space.observation_bounds is None:
        return
    low, high = (bound.astype(np.float64) for bound in space.observation_bounds)
    minimum = np.min([episode.observations.min(axis=0) for episode in episodes], axis=0)
    maximum = np.max([episode.observations.max(axis=0) for episode in episodes], axis=0)
    margin = _OBSERVATION_MARGIN * np.where(np.isfinite(high - low), high - low, 1)
    if len(columns := np.flatnonzero((minimum < low - margin) | (maximum > high + margin))):
        index = columns[0]
        assumptions.append(
            f"Observation columns outside the task's bounds: {len(columns)}. observation_{index} spans "
            f"{minimum[index]:.3g} to {maximum[index]:.3g}, and its bounds are {low[index]:.3g} to {high[index]:.3g}. "
            "Check that the file's observations are not normalised or reordered."
        )


def check_action_bounds(path: Path, bounds: tuple[Floats32, Floats32], space: TaskSpace) -> None:
    """Raise `InputError` unless `bounds`, the file's declared low and high of unnormalized actions, match `space`."""
    if not np.allclose(bounds, (space.low, space.high), rtol=1e-3):
        raise InputError(
            f"{path} declares actions from {bounds[0]} to {bounds[1]}, and the task takes {space.low} to {space.high}. "
            "If the units are the same, set demos.actions=task."
        )
