"""Reads the state observations of a LeRobot dataset. Versions 2 and 3 differ only in how files group the frames."""

import itertools
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from adapters.storage import lerobot_format as names
from adapters.storage.files import translate_read_errors
from adapters.storage.foreign_arrays import MAX_ARRAY_MEGABYTES, is_image_shape
from adapters.storage.foreign_layouts import parse_delimited_episodes, translate_parse_errors
from application.importing import ParsedEpisodes
from domain.gym_trajectory import NO_VERDICT, GymTrajectory

_VERSIONS = ("v2.0", "v2.1", "v3.0")
_MAX_INFO_MEGABYTES = 10
_REQUIRED_FEATURES = (names.ACTION, names.EPISODE_INDEX, names.FRAME_INDEX)
_ARRAY_KEYS = {
    names.ACTION: "actions",
    names.REWARD: "rewards",
    names.DONE: "dones",
    names.TRUNCATED: "truncated",
    names.SUCCESS: "successes",
}

type Shapes = Mapping[str, tuple[int, ...]]  # of one frame, by feature
type Frames = Mapping[str, np.ndarray]  # (frames, *shape), by feature


def read_dataset(path: Path) -> ParsedEpisodes:
    with translate_parse_errors(path, "LeRobot dataset"):
        with translate_read_errors(info_path := path / names.INFO_PATH, _MAX_INFO_MEGABYTES):
            info = _parse_info(info_path.read_text(encoding="utf-8-sig"))
        shapes, images = _select_features(info["features"])
        frames, task = _read_frames(path, shapes, info["total_frames"])
        episodes = _split_frames(frames, info["total_episodes"])
        if task:
            trajectories = [_convert_own_episode(episode, task) for episode in episodes]
            return ParsedEpisodes(trajectories, marks_time_outs=True, scaled=False)
        return parse_delimited_episodes(path, list(map(_convert_to_arrays, episodes))).note_skipped_images(images)


def _parse_info(text: str) -> dict[str, Any]:
    try:
        info: dict[str, Any] = json.loads(text)
    except ValueError as error:
        raise ValueError(f"{names.INFO_PATH} is not valid JSON: {error}") from error
    for key, expected_type in {"features": dict, "total_frames": int, "total_episodes": int}.items():
        if not (isinstance(info, dict) and isinstance(info.get(key), expected_type)):
            raise ValueError(f"{names.INFO_PATH} has no valid {key}")
    if (version := info.get("codebase_version")) not in _VERSIONS:
        raise ValueError(f"it has the version {version!r:.20}, expected one of {', '.join(_VERSIONS)}")
    return info


def _select_features(features: Mapping[str, Any]) -> tuple[Shapes, list[str]]:
    """Return the features to read, and the names of the images."""
    shapes, images = {}, []
    for name, feature in features.items():
        is_observation = name.startswith(names.OBSERVATION_PREFIX)
        if not (is_observation or name in (*_REQUIRED_FEATURES, *_ARRAY_KEYS, names.NEXT_STATE)):
            continue
        shape = feature.get("shape") if isinstance(feature, dict) else None
        if not (isinstance(shape, list) and all(isinstance(size, int) and size > 0 for size in shape)):
            raise ValueError(f"the feature {name} in {names.INFO_PATH} has no valid shape")
        if is_observation and (feature.get("dtype") in ("image", "video") or is_image_shape(shape)):
            images.append(name.removeprefix(names.OBSERVATION_PREFIX))
        elif feature.get("dtype") not in ("string", "language"):
            shapes[name] = tuple(shape)
    has_state = any(name.startswith(names.OBSERVATION_PREFIX) for name in shapes)
    for name in _REQUIRED_FEATURES if has_state else (names.STATE,):
        if name not in shapes:
            raise ValueError(f"it has no feature {name}, only {', '.join(features):.200}")
    return shapes, images


def _read_frames(path: Path, shapes: Shapes, frame_count: int) -> tuple[Frames, str]:
    """Return all frames, and the task id if naocup wrote them for a task."""
    if frame_count * sum(map(math.prod, shapes.values())) * 4 > MAX_ARRAY_MEGABYTES * 1e6:
        raise ValueError(f"its {frame_count} frames exceed the limit of {MAX_ARRAY_MEGABYTES} MB")
    parts, tasks, row_count = [], set(), 0
    # The path template in info.json is not used, since it can name any file.
    for file_path in sorted(path.glob("data/*/[!.]*.parquet")):
        try:
            if not file_path.is_file():
                raise ValueError("it is not a file")
            with pq.ParquetFile(file_path, page_checksum_verification=True) as file:
                row_count += file.metadata.num_rows
                if row_count <= frame_count:
                    parts.append(_read_file(file, shapes))
                    tasks.add((file.schema_arrow.metadata or {}).get(names.TASK_KEY, b"").decode())
        except (OSError, ValueError, pa.ArrowException) as error:
            raise ValueError(f"{file_path.relative_to(path)}: {error}") from error
    if row_count != frame_count or not row_count:
        raise ValueError(f"its Parquet files hold {row_count} frames, and {names.INFO_PATH} states {frame_count}")
    is_own = len(tasks) == 1 and shapes.keys() >= {names.NEXT_STATE, *_ARRAY_KEYS} - {names.SUCCESS}
    return {name: np.concatenate([part[name] for part in parts]) for name in shapes}, tasks.pop() if is_own else ""


def _read_file(file: pq.ParquetFile, shapes: Shapes) -> Frames:
    metadata = file.metadata
    if missing := shapes.keys() - set(file.schema_arrow.names):
        raise ValueError(f"it has no column {min(missing)}")
    # A compressed file can unpack to far more values than info.json declares.
    prefixes = tuple(f"{name}." for name in shapes)
    columns = [index for index, column in enumerate(file.schema) if f"{column.path}.".startswith(prefixes)]
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    if sum(group.column(index).num_values for group in groups for index in columns) * 4 > MAX_ARRAY_MEGABYTES * 1e6:
        raise ValueError(f"it unpacks to more than the limit of {MAX_ARRAY_MEGABYTES} MB")
    for name in shapes:
        _check_numeric(name, file.schema_arrow.field(name).type)
    table = file.read(list(shapes), use_threads=False)
    return {name: _convert_column(name, table[name].combine_chunks(), shape) for name, shape in shapes.items()}


def _check_numeric(name: str, data_type: pa.DataType) -> None:
    data_type = getattr(data_type, "storage_type", data_type)
    if data_type.num_fields == 1 and not pa.types.is_struct(data_type):
        _check_numeric(name, data_type.value_type)
    elif not (pa.types.is_floating(data_type) or pa.types.is_integer(data_type) or pa.types.is_boolean(data_type)):
        raise ValueError(f"its column {name} has the type {data_type}, expected numbers")


def _convert_column(name: str, column: pa.Array, shape: tuple[int, ...]) -> np.ndarray:
    """Return (rows, *shape), or (rows,) for the shape (1,)."""
    values, is_regular = getattr(column, "storage", column), True
    while is_regular and values.type.num_fields:
        is_regular = not values.null_count and len(pc.unique(pc.list_value_length(values))) <= 1
        values = values.flatten()
    if not is_regular or values.null_count or len(values) != len(column) * math.prod(shape):
        raise ValueError(f"its column {name} does not hold {math.prod(shape)} values in every frame")
    array: np.ndarray = values.to_numpy(zero_copy_only=False)
    return array if shape == (1,) else array.reshape(len(column), *shape)


def _split_frames(frames: Frames, episode_count: int) -> list[Frames]:
    order = np.lexsort((frames[names.FRAME_INDEX], frames[names.EPISODE_INDEX]))
    episode_indices, starts = np.unique(frames[names.EPISODE_INDEX][order], return_index=True)
    if len(starts) != episode_count:
        raise ValueError(f"its Parquet files hold {len(starts)} episodes, and {names.INFO_PATH} states {episode_count}")
    episodes: list[Frames] = []
    for episode_index, (start, stop) in zip(episode_indices, itertools.pairwise([*starts, len(order)]), strict=True):
        episodes.append({name: values[order[start:stop]] for name, values in frames.items()})
        if (np.diff(episodes[-1][names.FRAME_INDEX]) != 1).any():
            raise ValueError(f"the frame_index of episode_index {episode_index} has gaps or duplicates")
    return episodes


def _convert_to_arrays(episode: Frames) -> dict[str, Any]:
    arrays: dict[str, Any] = {key: episode[name] for name, key in _ARRAY_KEYS.items() if name in episode}
    prefix = names.OBSERVATION_PREFIX
    observations = {name.removeprefix(prefix): values for name, values in episode.items() if name.startswith(prefix)}
    if list(observations) != ["state"]:
        return arrays | {"obs": observations}
    next_observations = {"next_obs": episode[names.NEXT_STATE]} if names.NEXT_STATE in episode else {}
    return arrays | {"obs": episode[names.STATE]} | next_observations


def _convert_own_episode(episode: Frames, task: str) -> GymTrajectory:
    observations = np.concatenate([episode[names.STATE], episode[names.NEXT_STATE][-1:]], dtype=np.float32)
    actions, is_truncated = episode[names.ACTION].astype(np.float32), bool(episode[names.TRUNCATED][-1])
    return GymTrajectory(
        observations.reshape(len(observations), -1),
        actions.reshape(len(actions), -1),
        episode[names.REWARD].astype(np.float32),
        terminated=bool(episode[names.DONE][-1]) and not is_truncated,
        truncated=is_truncated,
        success=names.SUCCESS in episode and bool(episode[names.SUCCESS][-1]),
        notes={} if names.SUCCESS in episode else {NO_VERDICT: 1.0},
        task=task,
    )
