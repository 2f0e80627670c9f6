"""The storage ports of training."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from application.settings.schema import Settings
from application.training.agent import State
from domain.game.recording import Recording
from domain.policies import AnyPolicy
from domain.ports import RawEpisode
from domain.reports import EpisodeRow, UpdateRow


class TrainingLog(Protocol):
    """The output of the training loop."""

    def append_recording(self, index: int, recording: RawEpisode, /) -> None: ...

    def append_episode(self, row: EpisodeRow, /) -> None: ...

    def append_practice(self, row: EpisodeRow, /) -> None: ...

    def append_updates(self, row: UpdateRow, /) -> None: ...

    def save_checkpoint(self, checkpoint: State, /) -> None: ...

    def save_policy(self, policy: State, /) -> None: ...


class RehearsalStore(TrainingLog, Protocol):
    """Its episode table holds the robot's episodes. Simulated episodes go to the practice table."""

    def load_checkpoint(self) -> State | None: ...

    def truncate_tables(self, episode_count: int, update_count: int, /) -> Sequence[RawEpisode]:
        """Truncate the tables to these counts. Return the later recordings, which remain stored."""

    def load_recordings(self) -> list[Recording]: ...

    def truncate_practice_table(self, episode_count: int, /) -> None: ...

    def update_settings(self, settings: Settings, /) -> None: ...


class Run(RehearsalStore, Protocol):
    """A run that is locked for writing. Every write is an append or an atomic replacement."""

    path: Path
    log: Path
    settings: Settings

    def save_settings(self, settings: Settings, version: str, origin: str, /) -> None: ...

    def save_demonstrations(self, recordings: Sequence[RawEpisode], /) -> None: ...

    def load_demonstrations(self) -> Sequence[RawEpisode]: ...

    def load_game_demonstrations(self) -> list[Recording]: ...

    def load_policy(self) -> State | None:
        """Return None if the policy file is missing or damaged."""

    def count_episodes(self) -> int: ...


class RunReader(Protocol):
    """Reads a run without a lock, so the run can be read-only or still training."""

    def read_identity(self) -> tuple[Settings, str, str]:
        """Return the settings, the origin, and the version that trained the run."""

    def read_checkpoint(self) -> State | None: ...

    def read_newest_episodes(self, count: int, /) -> Sequence[RawEpisode]: ...


class RunRepository(Protocol):
    def is_run(self, path: Path, /) -> bool: ...

    def check_vacant(self, path: Path, /) -> None:
        """Raise `InputError` unless a new run can be created at `path`."""

    def create_run(self, path: Path | None, settings: Settings, /) -> AbstractContextManager[Run]:
        """Create and lock a run. Without `path`, choose a new one."""

    def open_run(self, path: Path, /) -> AbstractContextManager[Run]: ...

    def open_reader(self, path: Path, /) -> RunReader: ...

    def load_policy(self, path: Path, /) -> tuple[AnyPolicy, Settings]:
        """Load the policy of a run directory, or a policy file."""
