"""The HDF5 layouts of D4RL and robomimic. See docs/datasets.md."""

import json
import re
from contextlib import suppress
from pathlib import Path

import attrs
import h5py

from adapters.storage.files import translate_read_errors
from adapters.storage.foreign_arrays import ARRAY_NAMES, find_key
from adapters.storage.foreign_layouts import find_episodes, parse_delimited_episodes, translate_parse_errors
from adapters.storage.hdf5_file import ArrayReader, open_member
from application.importing import ParsedEpisodes

_DEMONSTRATION_NAME = re.compile(r"demo_(\d+)")
_ROBOMIMIC_ARRAYS = ("obs", "next_obs", "actions", "rewards", "dones")  # `states` is the simulator's, not the policy's


def read_hdf5(path: Path) -> ParsedEpisodes:
    with (
        translate_read_errors(path),
        path.open("rb"),  # h5py's errors have no short `strerror`
        translate_parse_errors(path, "HDF5 file"),
        h5py.File(path, "r", locking="best-effort") as file,
    ):
        is_robomimic = "data" in list(file) and isinstance(open_member(file, "data"), h5py.Group)
        return _read_robomimic(path, file["data"]) if is_robomimic else _read_d4rl(path, file)


def _read_d4rl(path: Path, file: h5py.File) -> ParsedEpisodes:
    reader, members = ArrayReader(), dict.fromkeys(file)
    if not find_key(members, "observations"):
        raise ValueError(f"it has neither D4RL's observations nor robomimic's data, only {list(members)!s:.200}")
    arrays = reader.read_members(file, filter(None, (find_key(members, column) for column in ARRAY_NAMES)))
    return find_episodes(path, arrays).note_skipped_images(reader.skipped_images)


def _read_robomimic(path: Path, data: h5py.Group) -> ParsedEpisodes:
    reader, episodes = ArrayReader(), []
    for _, name in sorted((int(match[1]), match[0]) for match in map(_DEMONSTRATION_NAME.fullmatch, data) if match):
        group = open_member(data, name)
        if "obs" not in (members := set(group)):
            raise ValueError(f"{name} has no obs. Add them with robomimic's dataset_states_to_obs.py")
        arrays = reader.read_members(group, (key for key in _ROBOMIMIC_ARRAYS if key in members))
        for key in ("obs", "next_obs"):  # robomimic stores a Gym task's vector under the key "flat"
            if isinstance(arrays.get(key), dict) and list(arrays[key]) == ["flat"]:
                arrays[key] = arrays[key]["flat"]
        episodes.append(arrays)
    parsed, task = parse_delimited_episodes(path, episodes), _read_task_name(data)
    trajectories = [attrs.evolve(trajectory, task=task) for trajectory in parsed.episodes]
    return attrs.evolve(parsed, episodes=trajectories).note_skipped_images(reader.skipped_images)


def _read_task_name(data: h5py.Group) -> str:
    with suppress(KeyError, TypeError, ValueError):
        return str(json.loads(data.attrs["env_args"])["env_name"])
    return ""
