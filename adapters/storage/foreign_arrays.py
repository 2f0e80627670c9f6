"""Reads other libraries' named arrays as a table of steps."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from application.episode_boundaries import Flags, Repair, StepTable
from domain.arrays import Floats32
from domain.gym_trajectory import MAX_OBSERVATION_SIZE, ObservationFields

MAX_ARRAY_MEGABYTES = 1000  # in total, unpacked
ARRAY_NAMES = {
    "observations": ("obs", "observations", "observation", "states"),
    "actions": ("acts", "actions", "action"),
    "rewards": ("rews", "rewards", "reward"),
    "next_observations": ("next_obs", "next_observations", "next_observation", "next_states"),
    "dones": ("dones", "done"),
    "terminals": ("terminals", "terminal"),
    "terminations": ("terminations", "terminated"),
    "time_outs": ("timeouts", "timeout", "truncations", "truncated"),
    "episode_starts": ("episode_starts",),
}
_END_FLAGS = ("dones", "terminals", "terminations", "time_outs")
END_FLAG_NAMES = frozenset(key for column in _END_FLAGS for key in ARRAY_NAMES[column])


def find_key(arrays: Mapping[str, Any], column: str) -> str | None:
    """Return the key under which `arrays` holds `column`, a key of `ARRAY_NAMES`."""
    return next((key for key in ARRAY_NAMES[column] if key in arrays), None)


def is_image_shape(shape: Sequence[int]) -> bool:
    """Return whether one step's observation of this `shape` is an image, a depth map or a point cloud."""
    return len(shape) >= 3 or (len(shape) == 2 and math.prod(shape) > MAX_OBSERVATION_SIZE)


def list_leaves(value: Any, name: str = "") -> dict[str, Any]:
    """Return the arrays of a nested dictionary, named as in `ObservationFields`."""
    if not isinstance(value, Mapping):
        return {name: value}
    parts = (list_leaves(part, f"{name}/{key}" if name else str(key)) for key, part in value.items())
    return {leaf_name: leaf for leaves in parts for leaf_name, leaf in leaves.items()}


def get_observation_fields(arrays: Mapping[str, Any]) -> ObservationFields:
    leaves = list_leaves(arrays[_require_key(arrays, "observations")])
    return {name: np.asarray(leaf).shape[1:] for name, leaf in leaves.items()}


def read_steps(arrays: Mapping[str, Any], fields: ObservationFields, repairs: Counter[Repair]) -> StepTable:
    """Read arrays that hold any number of episodes, with one row per step."""
    observations, actions, rewards = _read_required_columns(arrays, fields)
    _check_row_count("observations", observations, len(actions))
    starts = _read_flags(arrays, "episode_starts", len(actions))
    if END_FLAG_NAMES.intersection(arrays):
        terminated, truncated = _read_end_flags(arrays, len(actions), repairs)
    elif starts is not None:
        # `episode_returns` is saved for whole episodes only.
        is_complete = np.asarray(arrays.get("episode_returns", ())).size == starts[1:].sum() + 1
        terminated, truncated = np.append(starts[1:], is_complete), np.zeros_like(starts)
    else:
        raise ValueError("it has no episode boundaries. It needs episode_starts, dones, terminals or indices")
    next_observations = _read_next_observations(arrays, fields, observations)
    has_time_outs = find_key(arrays, "time_outs") is not None
    return StepTable(observations, actions, rewards, terminated, truncated, next_observations, starts, has_time_outs)


def read_episode(arrays: Mapping[str, Any], fields: ObservationFields, repairs: Counter[Repair]) -> StepTable:
    """Read the arrays of one episode, which may have a final observation and a single scalar end flag."""
    observations, actions, rewards = _read_required_columns(arrays, fields)
    step_count = len(actions)
    terminated, truncated = _read_end_flags(arrays, step_count, repairs, is_one_episode=True)
    table = StepTable.from_episode(observations, actions, rewards, terminated, truncated)
    if len(observations) != step_count + 1:
        _check_row_count("observations", observations, step_count)
        table = attrs.evolve(table, next_observations=_read_next_observations(arrays, fields, observations))
    return attrs.evolve(table, has_time_out_column=find_key(arrays, "time_outs") is not None)


def split_by_indices(arrays: Mapping[str, Any], fields: ObservationFields) -> list[StepTable]:
    """Split the layout of the `imitation` library, whose `indices` are the episode boundaries."""
    observations, actions, rewards = _read_required_columns(arrays, fields)
    indices = [0, *np.asarray(arrays["indices"], np.int64).ravel().tolist(), len(actions)]
    if (np.diff(indices) <= 0).any():
        raise ValueError("its indices must increase and be less than its step count")
    episode_count = len(indices) - 1
    _check_row_count("observations", observations, len(actions) + episode_count)
    terminal = _read_matrix(arrays.get("terminal", [True] * episode_count), "terminal").any(axis=1)
    _check_row_count("terminal", np.atleast_1d(terminal), episode_count)
    tables = []
    for index, (start, stop) in enumerate(itertools.pairwise(indices)):
        is_last = np.arange(start, stop) == stop - 1
        rows = observations[start + index : stop + index + 1], actions[start:stop], rewards[start:stop]
        tables.append(StepTable.from_episode(*rows, is_last & np.take(terminal, index), np.zeros_like(is_last)))
    return tables


def _require_key(arrays: Mapping[str, Any], column: str) -> str:
    if (key := find_key(arrays, column)) is None:
        expected = " or ".join(ARRAY_NAMES[column][:2])
        raise ValueError(f"it has no array {expected}, only {', '.join(map(str, arrays)):.200}")
    return key


def _read_required_columns(arrays: Mapping[str, Any], fields: ObservationFields) -> tuple[Floats32, Floats32, Floats32]:
    observation_key, action_key, reward_key = (
        _require_key(arrays, column) for column in ("observations", "actions", "rewards")
    )
    actions = _read_matrix(arrays[action_key], action_key)
    rewards = _read_vector(arrays[reward_key], reward_key, len(actions))
    return _read_observations(arrays, observation_key, fields), actions, rewards


def _read_observations(arrays: Mapping[str, Any], key: str, fields: ObservationFields) -> Floats32:
    leaves = list_leaves(arrays[key])
    if set(leaves) != set(fields):
        raise ValueError(f"its {key} have the keys {list(leaves)!s:.100}, expected {list(fields)!s:.100}")
    return np.hstack([_read_matrix(leaves[name], key) for name in fields])


def _read_next_observations(
    arrays: Mapping[str, Any], fields: ObservationFields, observations: Floats32
) -> Floats32 | None:
    if (key := find_key(arrays, "next_observations")) is None:
        return None
    if (next_observations := _read_observations(arrays, key, fields)).shape != observations.shape:
        shapes = f"{observations.shape}, and the next {next_observations.shape}"
        raise ValueError(f"its observations have the shape {shapes}")
    return next_observations


def _read_end_flags(
    arrays: Mapping[str, Any], step_count: int, repairs: Counter[Repair], *, is_one_episode: bool = False
) -> tuple[Flags, Flags]:
    """Return (terminated, truncated). `dones` covers both; only `terminations` may be true at a truncation."""
    dones, terminals, terminations, truncated = (
        _read_flags(arrays, column, step_count, is_one_episode=is_one_episode) for column in _END_FLAGS
    )
    if truncated is None:
        truncated = np.zeros(step_count, bool)
    if terminations is not None:
        terminated = terminations
    elif terminals is not None:
        repairs[Repair.BOTH_FLAGS] += int((terminals & truncated).sum())
        terminated = terminals & ~truncated
    elif dones is not None:
        terminated = dones & ~truncated
    else:  # an entry of a list of episodes is complete
        terminated = (np.arange(step_count) == step_count - 1) & (is_one_episode and not truncated.any())
    return terminated, truncated if dones is None else truncated | (dones & ~terminated)


def _read_flags(
    arrays: Mapping[str, Any], column: str, step_count: int, *, is_one_episode: bool = False
) -> Flags | None:
    if (key := find_key(arrays, column)) is None:
        return None
    values = np.asarray(arrays[key], np.float32)
    if is_one_episode and values.size == 1:
        values = np.append(np.zeros(step_count - 1), values)
    if not np.isin(values := _read_vector(values, key, step_count), (0, 1)).all():
        raise ValueError(f"its {key} are not all true or false")
    return values.astype(bool)


def _read_matrix(array: Any, key: str) -> Floats32:
    """Return `array` as float32 of shape (rows, values)."""
    values = np.asarray(array, np.float32)
    if not values.ndim or not values.size:
        raise ValueError(f"its array {key} is empty")
    return values.reshape(len(values), -1)


def _read_vector(array: Any, key: str, step_count: int) -> Floats32:
    _check_row_count(key, values := _read_matrix(array, key), step_count)
    if values.shape[1] != 1:
        raise ValueError(
            f"its {key} have {values.shape[1]} values a step, not one. If an axis counts episodes or parallel "
            "environments, save a list with one dictionary of arrays for each"
        )
    return values[:, 0]


def _check_row_count(key: str, values: np.ndarray, row_count: int) -> None:
    if len(values) != row_count:
        raise ValueError(f"it has {len(values)} rows of {key}, expected {row_count}")
