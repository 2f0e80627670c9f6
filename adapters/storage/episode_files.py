"""Demonstration files. The suffix selects CSV or pickle."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from adapters.storage import episode_csv, episode_pickle, foreign_layouts, safe_pickle
from adapters.storage.episode_store import EpisodeStore
from adapters.storage.episode_table import get_columns, require_recordings
from adapters.storage.files import make_directory, translate_read_errors
from adapters.storage.locks import lock_output
from application.importing import ParsedEpisodes
from domain.errors import InputError
from domain.game.recording import Recording
from domain.gym_trajectory import GymTrajectory
from domain.ports import RawEpisode

if TYPE_CHECKING:
    from application.episode_source import EpisodeSource

_MAX_MEGABYTES = 200  # about 12,000 demonstrations
_TEXT_SUFFIXES, _PICKLE_SUFFIXES = (".csv", ".tsv", ".txt"), (".pkl", ".pickle")


def read_any_layout(path: Path) -> ParsedEpisodes | list[Recording]:
    """Return the Gymnasium episodes of a native or foreign file, or the game recordings of a native file."""
    with translate_read_errors(path, _MAX_MEGABYTES):
        if path.suffix.lower() == ".npz":
            return foreign_layouts.read_npz(path)
        content = safe_pickle.load_data(path) if _is_pickle(path) else None
        if _is_pickle(path) and not episode_pickle.is_table(content):
            return foreign_layouts.find_episodes(path, content)
        episodes = _read_native_episodes(path, content)
    if trajectories := [episode for episode in episodes if isinstance(episode, GymTrajectory)]:
        return ParsedEpisodes(trajectories, marks_time_outs=True, scaled=False if trajectories[0].task else None)
    return require_recordings(path, episodes)


def read_episodes(path: Path) -> Sequence[RawEpisode]:
    """Read a native file, which holds either game recordings or Gymnasium trajectories."""
    with translate_read_errors(path, _MAX_MEGABYTES):
        return _read_native_episodes(path, safe_pickle.load_data(path) if _is_pickle(path) else None)


def read_recordings(path: Path) -> list[Recording]:
    return require_recordings(path, read_episodes(path))


def write_episodes(path: Path, episodes: Sequence[RawEpisode], *, overwrite: bool = True) -> None:
    """Write `episodes` to `path` atomically."""
    write = episode_pickle.write_episodes if _is_pickle(path) else episode_csv.write_episodes
    make_directory(path.parent)
    with lock_output(path):
        write(path, episodes, overwrite=overwrite)


class EpisodeFile:
    """Appends episodes of one task, origin and rig. Create it with `open_episode_file`, which holds its lock."""

    def __init__(self, path: Path, source: EpisodeSource | None = None) -> None:
        self._path, self._is_pickle, self._source = path, _is_pickle(path), source
        if path.exists() and not self._is_pickle:
            with translate_read_errors(path, _MAX_MEGABYTES):
                EpisodeStore(path).prepare_to_append()
        self.recordings: list[RawEpisode] = list(read_episodes(path)) if path.exists() and path.stat().st_size else []
        if source and (mismatch := source.find_mismatch(self.recordings)):
            raise InputError(f"{path} holds {mismatch}. Choose another --out.")

    def append_episode(self, recording: RawEpisode) -> None:
        self.append_episodes([recording])

    def append_episodes(self, recordings: Iterable[RawEpisode]) -> None:
        for recording in recordings:
            if self.recordings:
                self._check_compatible(recording, self.recordings[-1])
            episode = self._source.annotate_episode(recording) if self._source else recording
            if self._is_pickle:
                episode_pickle.write_episodes(self._path.resolve(), [*self.recordings, episode])
            else:
                episode_csv.append_episode(self._path, len(self.recordings) + 1, episode)
            self.recordings.append(episode)

    def _check_compatible(self, new: RawEpisode, stored: RawEpisode) -> None:
        tasks = {
            episode.task.lower() for episode in (new, stored) if isinstance(episode, GymTrajectory) and episode.task
        }
        if get_columns(new) != get_columns(stored) or len(tasks) > 1:
            raise InputError(f"{self._path} holds episodes of another task. Choose another --out.")
        if isinstance(new, Recording) and isinstance(stored, Recording) and new.origin != stored.origin:
            raise InputError(f"{self._path} holds {stored.origin} episodes, not {new.origin}. Choose another --out.")


@contextmanager
def open_episode_file(path: Path, source: EpisodeSource) -> Iterator[EpisodeFile]:
    """Raise InputError if `path` has another writer, or holds episodes that `source` would not produce."""
    _is_pickle(path)  # validate the suffix before creating a directory
    make_directory(path.parent)
    with lock_output(path):
        yield EpisodeFile(path, source)


def _read_native_episodes(path: Path, unpickled: object) -> Sequence[RawEpisode]:
    episodes = (
        episode_pickle.parse_pickled_episodes(path, unpickled) if _is_pickle(path) else EpisodeStore(path).read_all()
    )
    if not episodes:
        raise InputError(f"{path} holds no episodes.")
    return episodes


def _is_pickle(path: Path) -> bool:
    if path.suffix.lower() not in _TEXT_SUFFIXES + _PICKLE_SUFFIXES:
        raise InputError(
            f"{path}: the name of an episode file ends in .csv or .pkl. An .npz or .hdf5 file can only be read."
        )
    return path.suffix.lower() in _PICKLE_SUFFIXES
