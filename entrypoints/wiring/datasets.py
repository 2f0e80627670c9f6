"""Builds the ports that read and write demonstration files and other libraries' datasets."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal

from adapters.storage import episode_files
from adapters.storage.lerobot_format import is_lerobot
from application.demonstration_import import DemonstrationImporter, FileContent
from application.demonstration_inspection import DatasetDescription
from application.settings.schema import Settings
from domain.gym_trajectory import GymTrajectory
from domain.ports import RawEpisode
from entrypoints.wiring.backends import get_task_space
from entrypoints.wiring.extras import require_extra

_HDF5_SUFFIXES = (".hdf5", ".h5", ".hdf")


def create_importer(settings: Settings) -> DemonstrationImporter:
    return DemonstrationImporter(_parse_file, get_task_space, settings.env, settings.demos, settings.rules)


def get_format(path: Path) -> Literal["episodes", "minari", "lerobot"]:
    """Any other directory than LeRobot's, or a nonexistent name without a suffix, is a Minari dataset."""
    if is_lerobot(path):
        return "lerobot"
    return "minari" if path.is_dir() or not (path.suffix or path.exists()) else "episodes"


def write_minari(path: Path, trajectories: Sequence[GymTrajectory], env_id: str) -> list[str]:
    """Return a message for each part of the task that the dataset cannot store."""
    from adapters.gym import tasks

    with require_extra("minari", f"Writing {path} as a Minari dataset"):
        from adapters.minari import datasets

    if not env_id:
        return datasets.write_dataset(path, trajectories, None)
    with closing(tasks.make_task(env_id)) as task:
        return datasets.write_dataset(path, trajectories, task)


class DemonstrationFileWriter:
    has_path, get_format = staticmethod(Path.exists), staticmethod(get_format)
    write_minari = staticmethod(write_minari)

    def get_frame_rate(self, env_id: str) -> float | None:
        from adapters.gym import tasks

        with closing(tasks.make_task(env_id)) as task:
            step_time = getattr(task.unwrapped, "dt", None)  # s; the classic control and MuJoCo tasks have it
            return 1 / step_time if isinstance(step_time, float) and step_time > 0 else task.metadata.get("render_fps")

    def write_lerobot(self, path: Path, trajectories: Sequence[GymTrajectory], description: DatasetDescription) -> None:
        with require_extra("lerobot", f"Writing {path} as a LeRobot dataset"):
            from adapters.storage import lerobot_writer

        lerobot_writer.write_dataset(path, trajectories, description)

    def write_episodes(self, path: Path, episodes: Sequence[RawEpisode]) -> None:
        episode_files.write_episodes(path, episodes, overwrite=False)


def _parse_file(path: Path) -> FileContent:
    if (file_format := get_format(path)) == "lerobot":
        with require_extra("lerobot", f"Reading {path} as a LeRobot dataset"):
            from adapters.storage import lerobot_reader

        return lerobot_reader.read_dataset(path)
    if file_format == "episodes" and path.suffix.lower() in _HDF5_SUFFIXES:
        with require_extra("hdf5", f"Reading {path}"):
            from adapters.storage import hdf5_layouts

        return hdf5_layouts.read_hdf5(path)
    if file_format == "episodes":
        return episode_files.read_any_layout(path)
    with require_extra("minari", f"Reading {path} as a Minari dataset"):
        from adapters.minari import datasets

    return datasets.read_dataset(path)
