"""Episode layouts of other libraries. See docs/datasets.md."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.lib.npyio import NpzFile

from adapters.storage import foreign_arrays
from adapters.storage.foreign_arrays import (
    ARRAY_NAMES,
    END_FLAG_NAMES,
    MAX_ARRAY_MEGABYTES,
    find_key,
    get_observation_fields,
    list_leaves,
)
from application.episode_boundaries import Repair, StepTable, describe_repairs, drop_rows_after_end, split_episodes
from application.importing import ParsedEpisodes
from domain.errors import InputError
from domain.gym_trajectory import ObservationFields

_TUPLE_COLUMNS = ("observations", "actions", "rewards", "next_observations", "dones", "timeouts")

type Tables = tuple[list[StepTable], ObservationFields]


@contextmanager
def translate_parse_errors(path: Path, format_name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # a damaged file can raise any exception type
        reason = " ".join(str(error).split()).rstrip(".")
        raise InputError(f"Cannot read the {format_name} {path}: {reason:.300}.") from error


def read_npz(path: Path) -> ParsedEpisodes:
    with path.open("rb") as file:
        try:
            with NpzFile(file, allow_pickle=False) as arrays:  # members load lazily, so `infos` is never read
                assert arrays.zip is not None
                if sum(member.file_size for member in arrays.zip.infolist()) > MAX_ARRAY_MEGABYTES * 1e6:
                    raise InputError(f"{path} unpacks to more than the limit of {MAX_ARRAY_MEGABYTES} MB.")
                return find_episodes(path, arrays)
        except InputError:
            raise
        except Exception as error:  # a damaged archive can raise any exception type
            raise InputError(f"{path} is damaged, or not an .npz file: {error!s:.200}.") from error


def find_episodes(path: Path, content: object) -> ParsedEpisodes:
    """Parse `content`: named arrays, a list of steps, or a list of episodes in either layout."""
    if not isinstance(content, Mapping) and not _is_list(content):
        raise InputError(f"{path} holds no episodes: neither a list of steps or episodes, nor named arrays.")
    return _split_tables(path, lambda repairs: _read_tables(content, repairs))


def parse_delimited_episodes(path: Path, episodes: Sequence[Mapping[str, Any]]) -> ParsedEpisodes:
    """Parse a format that stores exactly one episode in each entry, so that rows after an end flag start no other.

    An entry may lack `rewards`, and may have `successes`, with a flag for each step.
    """
    if not episodes:
        raise InputError(f"{path} holds no episodes.")
    if not (has_rewards := any("rewards" in arrays for arrays in episodes)):
        episodes = [{**arrays, "rewards": np.zeros(len(arrays.get("actions", ())))} for arrays in episodes]

    def read_tables(repairs: Counter[Repair]) -> Tables:
        tables, fields = _read_episode_tables(episodes, repairs)
        for index, arrays in enumerate(episodes):
            success = bool(arrays["successes"].any()) if "successes" in arrays else None
            tables[index] = attrs.evolve(drop_rows_after_end(tables[index], repairs), success=success)
        return tables, fields

    return attrs.evolve(_split_tables(path, read_tables), has_rewards=has_rewards)


def _split_tables(path: Path, read_tables: Callable[[Counter[Repair]], Tables]) -> ParsedEpisodes:
    repairs: Counter[Repair] = Counter()
    try:
        with np.errstate(over="ignore"):  # float32 overflow gives inf, which validation rejects
            tables, fields = read_tables(repairs)
            episodes = [episode for table in tables for episode in split_episodes(table, repairs)]
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"Cannot read the episodes of {path}: {error}.") from error
    has_time_outs = any(table.truncated.any() for table in tables)
    return ParsedEpisodes(
        episodes,
        marks_time_outs=has_time_outs or tables[0].has_time_out_column,
        is_foreign=True,
        marks_resets=has_time_outs or tables[0].starts is not None or tables[0].next_observations is not None,
        observation_fields=fields,
        assumptions=describe_repairs(repairs),
    )


def _read_tables(content: Any, repairs: Counter[Repair]) -> Tables:
    if isinstance(content, Mapping) or not _is_episode(content[0]):
        arrays = _convert_to_arrays(content)
        fields = get_observation_fields(arrays)
        if "indices" in arrays:
            return foreign_arrays.split_by_indices(arrays, fields), fields
        return [foreign_arrays.read_steps(arrays, fields, repairs)], fields
    return _read_episode_tables(content, repairs)


def _read_episode_tables(content: Any, repairs: Counter[Repair]) -> Tables:
    tables: list[StepTable] = []
    fields: ObservationFields = {}
    for number, episode in enumerate(content, 1):
        if not (episode and isinstance(episode, Mapping | list | tuple | deque)):
            raise ValueError(f"episode {number} is neither a list of steps nor named arrays")
        arrays = _convert_to_arrays(episode, number)
        try:
            fields = fields or get_observation_fields(arrays)
            tables.append(foreign_arrays.read_episode(arrays, fields, repairs))
        except ValueError as error:
            raise ValueError(f"in episode {number}, {error}") from error
    return tables, fields


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple | deque) and len(value) > 0


def _is_step(value: Any) -> bool:
    """Return whether `value` has a scalar reward. An episode has an array of rewards or a list of steps."""
    if isinstance(value, Mapping):
        key = find_key(value, "rewards")
        return key is not None and np.asarray(value[key]).ndim == 0
    return _is_list(value) and len(value) in (5, 6) and not (_is_list(value[2]) and len(value[2]) > 1)


def _is_episode(value: Any) -> bool:
    if isinstance(value, Mapping):
        return not _is_step(value)
    return _is_list(value) and all(map(_is_step, value))


def _convert_to_arrays(content: Any, episode_number: int = 1) -> Mapping[str, Any]:
    return content if isinstance(content, Mapping) else _stack_steps(content, episode_number)


def _stack_steps(steps: Sequence[Any], episode_number: int) -> dict[str, Any]:
    """Stack steps, given as tuples or dictionaries, into named arrays."""
    rows: list[dict[tuple[str, str], np.ndarray]] = []  # keyed by column and observation field
    first_index = 0
    for index, step in enumerate(steps):
        location = f"episode {episode_number}, step {index - first_index}"
        if isinstance(step, Mapping):
            columns = {key: step[key] for column in ARRAY_NAMES if (key := find_key(step, column))}
        elif isinstance(step, list | tuple) and len(step) in (5, 6):
            columns = dict(zip(_TUPLE_COLUMNS, step, strict=False))
        else:
            raise ValueError(f"{location} is not (observation, action, reward, next observation, done[, truncated])")
        row = {
            (key, name): np.asarray(leaf, np.float32)
            for key, value in columns.items()
            for name, leaf in list_leaves(value).items()
        }
        first_row = rows[0] if rows else row
        if row.keys() != first_row.keys():
            raise ValueError(f"{location} has other columns than the first step")
        for (key, name), value in row.items():
            if value.size != (size := first_row[key, name].size):
                raise ValueError(f"{location}, column {key} has {value.size} values, and the first step {size}")
        rows.append({key: value.reshape(first_row[key].shape) for key, value in row.items()})
        if any(value.any() for (key, _), value in row.items() if key in END_FLAG_NAMES):
            episode_number, first_index = episode_number + 1, index + 1
    arrays: dict[str, Any] = {}
    for key, name in rows[0]:
        stacked = np.array([row[key, name] for row in rows])
        arrays[key] = {**arrays.get(key, {}), name: stacked} if name else stacked
    return arrays
