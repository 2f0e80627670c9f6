"""Reads the status and the results of a run without its tables of training episodes."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import attrs

from adapters.storage import json_lines
from adapters.storage.files import translate_read_errors
from adapters.storage.record_formats import EPISODE_ROW
from adapters.storage.row_table import RowTable
from adapters.storage.run_archive import is_run
from adapters.storage.run_lock import is_locked
from adapters.storage.run_status import RunStatusReader
from adapters.storage.settings_file import RUN_SETTINGS
from application.reporting.history import RunHistory
from application.run_listing import RunScore, RunStatus
from application.settings.schema import Settings
from domain.errors import InputError
from domain.game.recording import ORIGINS

_RUN_FILES = frozenset(("checkpoint.pt", "updates.csv"))  # they identify a run that has lost its settings
_SEED_LINE = re.compile(rb"(?:\w+ = .*\n)*?seed = ([1-9]\d{0,8}|0)\n")  # among the keys before the first table
_MAX_DEPTH = 4  # levels of directories; a study's runs are at runs/studies/runs/NAME


class RunSummaryArchive(RunStatusReader):
    """Implements `RunSummaryReader`. Runs that share `identities` and differ only in their seed are parsed once."""

    def __init__(self, path: Path, identities: dict[bytes, tuple[Settings, str, str]]) -> None:
        super().__init__(path)
        self._identities = identities

    def read_identity(self) -> tuple[Settings, str, str]:
        with translate_read_errors(self._settings_file, max_megabytes=1):
            content = self._settings_file.read_bytes()
        if not (match := _SEED_LINE.match(content)):
            return super().read_identity()
        if (key := content[: match.start(1)] + content[match.end(1) :]) not in self._identities:
            self._identities[key] = super().read_identity()
        settings, origin, version = self._identities[key]
        return attrs.evolve(settings, seed=int(match[1])), origin, version

    def read_results(self) -> RunHistory:
        settings, origin, _ = self.read_identity()
        stored = [evaluation for evaluation, _ in self.read_dated_evaluations()]
        policy = self.compute_policy_fingerprint() if stored else ""
        robot_table = RowTable(self.path / "episodes.csv", EPISODE_ROW)
        return RunHistory(
            name=self.path.name,
            notes="",
            settings=settings,
            origin=origin,
            provenance=(),
            episodes=robot_table.read_rows() if settings.rehearsal.enabled else (),
            practice=(),
            updates=(),
            evaluations={origin: entries for origin in ORIGINS if (entries := self._read_evaluation_log(origin))},
            simulated_evaluations=[item for item in stored if item.policy == policy and not item.changes],
        )

    def read_status(self) -> RunStatus:
        if is_locked(self.path):
            return "running"
        return "stopped" if self.read_training_result() is None else "finished"

    def read_logged_test(self, *, is_best: bool) -> RunScore | None:
        for line in reversed(json_lines.read_lines(self.path / "log.jsonl")):
            with suppress(AttributeError, KeyError, TypeError, ValueError):
                event = json.loads(line)
                if event["event"] == "test" and (event["best"] or not is_best):
                    success_count, episode_count = map(int, event["successes"].split("/"))
                    return RunScore(episode_count, success_count / max(episode_count, 1), float(event["mean_return"]))
        return None


def find_runs(directories: Iterable[Path]) -> list[Path]:
    """Return the runs among and below `directories`, by the modification time of their settings, newest first."""
    runs: set[tuple[float, Path]] = set()
    for directory in directories:
        if not directory.is_dir():
            raise InputError(f"{directory} is not a directory. Name a run, or a directory that holds runs.")
        runs.update(_scan_directory(directory, _MAX_DEPTH))
    return [path for _, path in sorted(runs, reverse=True)]


def _scan_directory(directory: Path, max_depth: int) -> Iterator[tuple[float, Path]]:
    with suppress(OSError):  # unreadable, or deleted meanwhile
        if is_run(directory):
            yield (directory / RUN_SETTINGS).stat().st_mtime, directory
            return
        entries = list(os.scandir(directory))
        if _RUN_FILES.intersection(entry.name for entry in entries):
            yield directory.stat().st_mtime, directory
        elif max_depth:
            for entry in entries:
                if entry.is_dir() and not entry.name.startswith("."):
                    yield from _scan_directory(directory / entry.name, max_depth - 1)
