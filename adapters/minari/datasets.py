"""Reads and writes Minari datasets. A dataset's environment is never created, since its spec can name any code."""

import json
import os
import re
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs
import gymnasium
import minari
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import FlattenObservation
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

from adapters.minari.spaces import flatten_rows, is_storable, unflatten_rows
from application.episode_boundaries import Repair, StepTable, describe_repairs, split_episodes
from application.importing import ParsedEpisodes
from domain.arrays import Floats32
from domain.errors import InputError
from domain.gym_trajectory import MAX_OBSERVATION_SIZE, NO_VERDICT, SUCCESS_KEYS, GymTrajectory, parse_success

_MAX_MEGABYTES = 2000
_TASK_KEY = "task_id"  # a metadata key that only naocup writes


def read_dataset(path: Path) -> ParsedEpisodes:
    """Read the dataset at `path`, a directory or the id of a locally installed dataset."""
    root = Path(os.environ.get("MINARI_DATASETS_PATH", "~/.minari/datasets")).expanduser()
    directories = [
        directory
        for directory in (path / "data", path, root / path / "data")
        if (directory / "metadata.json").is_file()
    ]
    if not directories:
        raise InputError(f"There is no Minari dataset at {path} or in {root}. Other files end in .csv, .pkl or .npz.")
    if sum(file.stat().st_size for file in directories[0].rglob("*") if file.is_file()) > _MAX_MEGABYTES * 1e6:
        raise InputError(f"{path} is larger than the limit of {_MAX_MEGABYTES} MB for a Minari dataset.")
    try:
        return _read_directory(directories[0])
    except Exception as error:  # a damaged dataset can raise any exception type
        raise InputError(f"Cannot read the Minari dataset {path}: {error}".rstrip(".") + ".") from error


def write_dataset(path: Path, trajectories: Sequence[GymTrajectory], task: gymnasium.Env[Any, Any] | None) -> list[str]:
    """Write a dataset atomically, with the spaces and spec of `task` if given. Return notes on missing metadata."""
    if not re.fullmatch(r"[-\w]+-v\d+", path.name):
        raise InputError(f"{path}: end the name in .csv or .pkl, or for a Minari dataset in a version, as in mine-v0.")
    first = trajectories[0]
    observation_space: spaces.Space[Any] = spaces.Box(-np.inf, np.inf, first.observations.shape[1:])
    action_space: spaces.Space[Any] = spaces.Box(-np.inf, np.inf, first.actions.shape[1:])
    if task:
        task = task if is_storable(task.observation_space) else FlattenObservation(task)
        observation_space, action_space = task.observation_space, task.action_space
    assert isinstance(action_space, spaces.Box)
    spec = task.spec if task and task.spec and _is_serializable(task.spec) else None
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as temporary_directory:
        (directory := Path(temporary_directory, path.name).resolve()).mkdir()
        storage = MinariStorage.new(directory / "data", observation_space, action_space, spec, jpeg_encoding=False)
        storage.update_metadata({"dataset_id": path.name, "minari_version": minari.__version__, _TASK_KEY: first.task})
        storage.update_episodes(
            _create_buffer(trajectory, observation_space, action_space) for trajectory in trajectories
        )
        if path.exists():
            raise InputError(f"{path} exists already. Choose another --out.")
        directory.rename(path)
    if task and not spec:
        return [
            "The dataset has no env_spec, so recover_environment() is unavailable. For one, register the task with "
            'the entry point as a string, "MODULE:CLASS", and with kwargs that JSON can hold.'
        ]
    return []


def _is_serializable(spec: EnvSpec) -> bool:
    try:
        spec.to_json()
    except TypeError, ValueError:
        return False
    return True


def _read_directory(directory: Path) -> ParsedEpisodes:
    metadata = MinariStorage.read_raw_metadata(directory)
    if not {"observation_space", "action_space"} <= set(metadata):  # Minari would create the environment to get them
        raise ValueError("it does not state its spaces, and naocup runs no code from a file")
    storage = MinariStorage.read(directory)
    observation_space, action_space = storage.observation_space, storage.action_space
    if not isinstance(action_space, spaces.Box):
        raise ValueError(f"its actions are {action_space}, and the learner needs continuous ones")
    if (size := spaces.flatdim(observation_space)) > MAX_OBSERVATION_SIZE:
        raise ValueError(f"an observation has {size} values, and the learner reads at most {MAX_OBSERVATION_SIZE}")
    is_foreign = not metadata.get(_TASK_KEY)
    task = str(metadata.get(_TASK_KEY) or json.loads(metadata.get("env_spec") or "{}").get("id") or "")
    repairs: Counter[Repair] = Counter()
    trajectories: list[GymTrajectory] = []
    for episode in storage.get_episodes(range(storage.total_episodes)):
        observations, fields = flatten_rows(observation_space, episode["observations"])
        actions, _ = flatten_rows(action_space, episode["actions"])
        table = _create_table(episode, observations, actions)
        parts = split_episodes(table, repairs) if is_foreign else [_convert_whole_table(table, observations)]
        trajectories += _add_verdicts([attrs.evolve(part, task=task) for part in parts], episode)
    if not trajectories:
        raise ValueError("it holds no episodes")
    low, high = action_space.low.ravel().astype(np.float32), action_space.high.ravel().astype(np.float32)
    scaled = None if is_foreign else False
    if is_bounded := action_space.is_bounded():
        scaled = bool((low == -1).all() and (high == 1).all())
    return ParsedEpisodes(
        trajectories,
        marks_time_outs=True,
        scaled=scaled,
        is_foreign=is_foreign,
        observation_fields=fields,
        action_bounds=(low, high) if is_bounded else None,
        assumptions=describe_repairs(repairs),
    )


def _create_table(episode: dict[str, Any], observations: Floats32, actions: Floats32) -> StepTable:
    rewards = np.asarray(episode["rewards"], np.float32).ravel()
    terminated, truncated = (np.asarray(episode[key], bool).ravel() for key in ("terminations", "truncations"))
    step_count = len(actions)
    if {len(rewards), len(terminated), len(truncated)} != {step_count} or len(observations) - step_count not in (0, 1):
        raise ValueError(f"the arrays of episode {episode['id'] + 1} differ in length")
    return StepTable.from_episode(observations, actions, rewards, terminated, truncated)


def _convert_whole_table(table: StepTable, observations: Floats32) -> GymTrajectory:
    ending = bool(table.terminated[-1]), bool(table.truncated[-1])
    return GymTrajectory(observations, table.actions, table.rewards, *ending, notes={NO_VERDICT: 1.0})


def _add_verdicts(parts: list[GymTrajectory], episode: dict[str, Any]) -> list[GymTrajectory]:
    """Set `success` from the info of the last retained step. Rows after the end flag may have been dropped."""
    if len(parts) != 1:
        return parts
    infos, index = episode["infos"] or {}, len(parts[0].rewards) - len(episode["rewards"]) - 1
    columns = {key: infos[key] for key in SUCCESS_KEYS if np.ndim(infos.get(key, 0)) and len(infos[key]) >= -index}
    success = parse_success({key: column[index] for key, column in columns.items()})
    return parts if success is None else [attrs.evolve(parts[0], success=success, notes={})]


def _create_buffer(
    trajectory: GymTrajectory, observation_space: spaces.Space[Any], action_space: spaces.Box
) -> EpisodeBuffer:
    def flag_last_row(flag: bool, row_count: int = len(trajectory.rewards)) -> list[bool]:
        return [False] * (row_count - 1) + [flag]

    try:
        observations = unflatten_rows(observation_space, trajectory.observations)
    except ValueError as error:
        raise InputError(f"The observations do not fit the task's space, {observation_space!s:.200}.") from error
    verdicts = {"is_success": flag_last_row(trajectory.success, len(trajectory.observations))}
    return EpisodeBuffer(
        observations=observations,
        actions=unflatten_rows(action_space, trajectory.actions).clip(action_space.low, action_space.high),
        rewards=trajectory.rewards.tolist(),
        terminations=flag_last_row(trajectory.terminated),
        truncations=flag_last_row(trajectory.truncated),
        infos=None if NO_VERDICT in trajectory.notes else verdicts,
    )
