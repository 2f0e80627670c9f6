"""Runs, episodes and settings on disk."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from application.settings.presets import Table
from application.settings.schema import Settings

if TYPE_CHECKING:
    from adapters.storage.episode_files import EpisodeFile
    from adapters.storage.evaluation_log import EvaluationLogDirectory
    from adapters.storage.run_directory import RunDirectory
    from domain.game.recording import Recording
    from domain.gym_trajectory import GymTrajectory
    from domain.learning.policy import NetworkPolicy


def open_evaluation_log(path: Path) -> AbstractContextManager[EvaluationLogDirectory]:
    from adapters.storage.evaluation_log import open_evaluation_log

    return open_evaluation_log(path)


def contains_evaluation_log(path: Path) -> bool:
    from adapters.storage.evaluation_log import contains_evaluation_log

    return contains_evaluation_log(path)


def read_settings(path: Path) -> Table:
    from adapters.storage.settings_file import read_table

    return read_table(path)


def read_recordings(path: Path) -> list[Recording]:
    from adapters.storage.episode_files import read_recordings

    return read_recordings(path)


def read_episodes(path: Path) -> Sequence[Recording | GymTrajectory]:
    from adapters.storage.episode_files import read_episodes

    return read_episodes(path)


def open_episode_file(path: Path, settings: Settings, origin: str) -> AbstractContextManager[EpisodeFile]:
    """Lock `path` for appending episodes that a backend of this `origin` plays under `settings`."""
    from adapters.storage.episode_files import open_episode_file
    from application.episode_source import EpisodeSource

    return open_episode_file(path, EpisodeSource(settings, origin))


def load_policy(run: Path) -> tuple[NetworkPolicy, Settings]:
    from adapters.storage.policy_file import load_policy

    return load_policy(run)


def check_vacant(run: Path) -> None:
    from adapters.storage.run_lock import check_vacant

    check_vacant(run)


def create_run(path: Path | None, settings: Settings) -> AbstractContextManager[RunDirectory]:
    from adapters.storage.run_directory import create_run

    return create_run(path, settings)


def open_run(path: Path) -> AbstractContextManager[RunDirectory]:
    from adapters.storage.run_directory import open_run

    return open_run(path)
