"""Writes a LeRobot dataset of version 3.0."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from adapters.storage import lerobot_format as names
from adapters.storage.files import create_directory_atomically
from application.demonstration_inspection import DatasetDescription
from domain.gym_trajectory import NO_VERDICT, GymTrajectory

_FIRST_FILE = "chunk-000/file-000.parquet"
_QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
# LeRobot reads the task descriptions from the index of a pandas data frame.
_TASK_COLUMN = {
    "name": "task",
    "field_name": "task",
    "pandas_type": "unicode",
    "numpy_type": "object",
    "metadata": None,
}
_TASKS_METADATA = {"pandas": json.dumps({"index_columns": ["task"], "columns": [_TASK_COLUMN]})}

type Frames = Mapping[str, np.ndarray]  # (frames, values), by feature


def write_dataset(path: Path, trajectories: Sequence[GymTrajectory], description: DatasetDescription) -> None:
    """Write the new directory `path` atomically."""
    frame_rate = round(description.frame_rate, 6)
    frame_rate = int(frame_rate) if frame_rate.is_integer() else frame_rate
    tasks = [trajectory.task or "unknown" for trajectory in trajectories]
    task_indices = {task: index for index, task in enumerate(dict.fromkeys(tasks))}
    lengths = np.array([len(trajectory.rewards) for trajectory in trajectories])
    frames = _build_frames(trajectories, lengths, frame_rate, [task_indices[task] for task in tasks])
    info = _build_info(frames, description) | {
        "fps": frame_rate,
        "total_episodes": len(trajectories),
        "total_tasks": len(task_indices),
        "splits": {"train": f"0:{len(trajectories)}"},
    }
    task_id = trajectories[0].task if all(trajectory.task for trajectory in trajectories) else ""
    tables = {
        f"data/{_FIRST_FILE}": pa.table(
            {name: _convert_to_column(values) for name, values in frames.items()}, metadata={names.TASK_KEY: task_id}
        ),
        f"meta/episodes/{_FIRST_FILE}": _build_episode_table(frames, lengths, tasks),
        "meta/tasks.parquet": pa.table(
            {"task_index": list(task_indices.values()), "task": list(task_indices)}, metadata=_TASKS_METADATA
        ),
    }
    statistics = {name: _compute_statistics(values) for name, values in frames.items()}
    with create_directory_atomically(path) as directory:
        for name, table in tables.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            with (directory / name).open("wb") as file:
                pq.write_table(table, file, write_page_checksum=True)
        for name, content in {names.INFO_PATH: info, "meta/stats.json": statistics}.items():
            (directory / name).write_text(json.dumps(content, indent=4), encoding="utf-8")


def _build_frames(
    trajectories: Sequence[GymTrajectory], lengths: np.ndarray, frame_rate: float, task_indices: Sequence[int]
) -> Frames:
    def flag_last_frames(flags: Sequence[bool]) -> np.ndarray:
        return np.asarray(np.repeat(flags, lengths) & (frame_indices == np.repeat(lengths - 1, lengths)))

    frame_indices = np.concatenate([np.arange(length) for length in lengths])
    columns = {
        names.STATE: np.concatenate([item.observations[:-1] for item in trajectories], dtype=np.float32),
        names.ACTION: np.concatenate([item.actions for item in trajectories], dtype=np.float32),
        names.NEXT_STATE: np.concatenate([item.observations[1:] for item in trajectories], dtype=np.float32),
        names.REWARD: np.concatenate([item.rewards for item in trajectories], dtype=np.float32),
        names.DONE: flag_last_frames([item.terminated or item.truncated for item in trajectories]),
        names.TRUNCATED: flag_last_frames([item.truncated and not item.terminated for item in trajectories]),
        names.SUCCESS: flag_last_frames([item.success for item in trajectories]),
        "timestamp": (frame_indices / frame_rate).astype(np.float32),
        names.FRAME_INDEX: frame_indices,
        names.EPISODE_INDEX: np.repeat(np.arange(len(lengths)), lengths),
        "index": np.arange(len(frame_indices)),
        "task_index": np.repeat(task_indices, lengths),
    }
    if all(NO_VERDICT in trajectory.notes for trajectory in trajectories):
        del columns[names.SUCCESS]
    return {name: values.reshape(len(values), -1) for name, values in columns.items()}


def _build_info(frames: Frames, description: DatasetDescription) -> dict[str, Any]:
    features: dict[str, dict[str, Any]] = {
        name: {"dtype": values.dtype.name, "shape": values.shape[1:], "names": None} for name, values in frames.items()
    }
    for name, labels in {names.STATE: description.observation_names, names.ACTION: description.action_names}.items():
        if len(labels) == frames[name].shape[1]:
            features[name]["names"] = list(labels)
    return {
        "codebase_version": "v3.0",
        "robot_type": description.robot_type,
        "total_frames": len(frames[names.ACTION]),
        "chunks_size": 1000,
        "data_files_size_in_mb": 100,
        "video_files_size_in_mb": 200,
        "data_path": "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
        "video_path": None,
        "features": features,
    }


def _build_episode_table(frames: Frames, lengths: np.ndarray, tasks: Sequence[str]) -> pa.Table:
    stops, zeros = lengths.cumsum(), np.zeros_like(lengths)
    columns: dict[str, Any] = {
        names.EPISODE_INDEX: np.arange(len(lengths)),
        "tasks": [[task] for task in tasks],
        "length": lengths,
        "dataset_from_index": stops - lengths,
        "dataset_to_index": stops,
        **{f"{table}/{key}": zeros for table in ("data", "meta/episodes") for key in ("chunk_index", "file_index")},
    }
    # LeRobot's tools that split and merge datasets aggregate the statistics of episodes.
    all_values = np.hstack(list(frames.values()), dtype=np.float64)
    statistics = [_compute_statistics(values) for values in np.split(all_values, stops[:-1])]
    edges = np.cumsum([0, *(values.shape[1] for values in frames.values())])
    for name, start, stop in zip(frames, edges[:-1], edges[1:], strict=True):
        for key in statistics[0]:
            columns[f"stats/{name}/{key}"] = [
                row[key] if key == "count" else row[key][start:stop] for row in statistics
            ]
    return pa.table(columns)


def _compute_statistics(values: np.ndarray) -> dict[str, list[float]]:
    """Return LeRobot's statistics of each column of `values` (frames, values)."""
    values = values.astype(np.float64)
    statistics = {"min": values.min(0), "max": values.max(0), "mean": values.mean(0), "std": values.std(0)}
    statistics |= dict(zip(_QUANTILES, np.quantile(values, list(_QUANTILES.values()), axis=0), strict=True))
    return {key: row.tolist() for key, row in statistics.items()} | {"count": [len(values)]}


def _convert_to_column(values: np.ndarray) -> pa.Array:
    """LeRobot stores a feature of shape (1,) as a scalar."""
    flat = pa.array(values.ravel())
    return flat if values.shape[1] == 1 else pa.FixedSizeListArray.from_arrays(flat, values.shape[1])
