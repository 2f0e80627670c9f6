"""Read-write access to a run directory."""

import heapq
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import structlog

from adapters.storage import episode_csv, file_tails, policy_file, settings_file
from adapters.storage.checkpoints import Checkpoints
from adapters.storage.episode_store import EpisodeStore
from adapters.storage.episode_table import require_recordings
from adapters.storage.files import create_file
from adapters.storage.record_formats import EPISODE_ROW, UPDATE_ROW
from adapters.storage.row_table import RowTable
from adapters.storage.run_lock import claim_directory, lock_directory
from adapters.storage.run_provenance import record_provenance
from adapters.storage.tensorboard_log import Tables, TensorBoardLog
from application.settings.layers import resolve
from application.settings.schema import Settings
from domain.game.recording import Recording
from domain.plugin import SOURCE_COPY
from domain.ports import RawEpisode
from domain.reports import EpisodeRow, UpdateRow

_APPEND_ONLY_FILES = ("episodes.csv", "updates.csv", "practice.csv", "experience.csv")
_TAILS_KEY = "file_tails"

_log = structlog.get_logger()


class RunDirectory:
    """Implements the run store ports. Create it with `create_run` or `open_run`, which hold its lock."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self.path, self.settings = path, settings
        self.episodes = RowTable(path / "episodes.csv", EPISODE_ROW)
        self.updates = RowTable(path / "updates.csv", UPDATE_ROW)
        self.practice = RowTable(path / "practice.csv", EPISODE_ROW)
        self.log = path / "log.jsonl"
        self._experience = EpisodeStore(path / "experience.csv")
        self._demonstrations = EpisodeStore(path / "demonstrations.csv")
        self._staged_demonstrations = path / ".demonstrations.part"
        self._checkpoints = Checkpoints(path)
        self._events = TensorBoardLog(path, self._read_tables)

    def close(self) -> None:
        self._events.close()

    def save_settings(self, settings: Settings, version: str, origin: str) -> None:
        """Write settings.toml, which marks the directory as a run. A directory without it counts as vacant."""
        self.settings, self._provenance = settings, (version, origin)
        with record_provenance(self.path, version):
            settings_file.write_settings(self.path / settings_file.RUN_SETTINGS, settings, version, origin)
            if self._staged_demonstrations.exists():
                self._staged_demonstrations.replace(self._demonstrations.path)
        if settings.plugin.code and not (self.path / SOURCE_COPY).exists():
            create_file(self.path / SOURCE_COPY, settings.plugin.code.source)

    @property
    def origin(self) -> str:
        """The origin that was passed to `save_settings`."""
        return self._provenance[1]

    def update_settings(self, settings: Settings) -> None:
        self.save_settings(settings, *self._provenance)

    def count_episodes(self) -> int:
        return len(self.episodes.read_rows())

    def load_recordings(self) -> list[Recording]:
        return require_recordings(self._experience.path, self._experience.read_all())

    def append_practice(self, row: EpisodeRow) -> None:
        self.practice.append_row(row)
        if self.settings.rehearsal.enabled or row.kind == "train":  # as in `RunHistory.learning`
            self._events.add_row(row)

    def truncate_practice_table(self, episodes: int) -> None:
        self.practice.truncate_after(episodes)
        self._events.invalidate()

    def save_demonstrations(self, recordings: Sequence[RawEpisode]) -> None:
        """Stage the demonstrations of a new run. `save_settings` commits them."""
        self._staged_demonstrations.unlink(missing_ok=True)
        if recordings:
            episode_csv.write_episodes(self._staged_demonstrations, recordings)

    def load_demonstrations(self) -> Sequence[RawEpisode]:
        return self._demonstrations.read_all()

    def load_game_demonstrations(self) -> list[Recording]:
        return require_recordings(self._demonstrations.path, self.load_demonstrations())

    def append_recording(self, index: int, recording: RawEpisode) -> None:
        self._experience.append_episode(index, recording)

    def append_episode(self, row: EpisodeRow) -> None:
        self.episodes.append_row(row)
        self._events.add_row(row, is_robot_trial=self.settings.rehearsal.enabled)

    def append_updates(self, row: UpdateRow) -> None:
        self.updates.append_row(row)
        self._events.add_row(row)

    def save_checkpoint(self, state: dict[str, Any]) -> None:
        tails = {name: file_tails.read_tail(path) for name in _APPEND_ONLY_FILES if (path := self.path / name).exists()}
        self._checkpoints.save_checkpoint({**state, _TAILS_KEY: tails})

    def load_checkpoint(self) -> dict[str, Any] | None:
        """Return the newest usable checkpoint, and restore the rows that were truncated after it was saved."""
        return self._checkpoints.load_for_writer(self._restore_rows)

    def load_policy(self) -> dict[str, Any] | None:
        """Return None if policy.pt is missing or damaged."""
        return policy_file.read_policy_state(self.path / policy_file.NAME)

    def save_policy(self, policy: dict[str, Any]) -> None:
        policy_file.save_policy(self.path / policy_file.NAME, policy, self.settings)

    def truncate_tables(self, episodes: int, updates: int) -> Sequence[RawEpisode]:
        self._experience.drop_unfinished_episode()
        later_episodes = self._experience.read_from(episodes + 1)
        self.episodes.truncate_after(episodes)
        self.updates.truncate_after(updates)
        self._events.invalidate()
        return later_episodes

    def _read_tables(self) -> Tables:
        episodes, practice, updates = self.episodes.read_rows(), self.practice.read_rows(), self.updates.read_rows()
        if self.settings.rehearsal.enabled:
            return episodes, practice, updates
        training_rows = (row for row in practice if row.kind == "train")
        return [], list(heapq.merge(training_rows, episodes, key=lambda row: row.total_steps)), updates

    def _restore_rows(self, checkpoint: dict[str, Any]) -> str | None:
        """Return a problem if `checkpoint` counts a truncated episode that only an earlier one can reproduce."""
        tails = checkpoint.pop(_TAILS_KEY, {})
        for name in _APPEND_ONLY_FILES:
            if name in tails and file_tails.restore_tail(self.path / name, tails[name]):
                _log.warning(f"{self.path / name} lacked rows, which were restored from the checkpoint.")
        episode_count = checkpoint.get("rehearsal", checkpoint.get("tally", {})).get("episodes")
        if episode_count and self.episodes.find_truncated_row() == episode_count:
            return f"counts episode {episode_count}, which is truncated in episodes.csv"
        # A rehearsal replays a lost robot episode by itself, and keeps its practice.
        if "tally" in checkpoint and self._experience.find_truncated_episode() == episode_count:
            return f"counts episode {episode_count}, which is truncated in experience.csv"
        return None


@contextmanager
def create_run(path: Path | None, settings: Settings) -> Iterator[RunDirectory]:
    with claim_directory(path, settings.backend) as directory, closing(RunDirectory(directory, settings)) as run:
        yield run


@contextmanager
def open_run(path: Path) -> Iterator[RunDirectory]:
    file = settings_file.get_settings_path(path)
    with lock_directory(path), closing(RunDirectory(path, resolve(settings_file.read_table(file)))) as run:
        yield run
