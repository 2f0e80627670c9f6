"""Reads a run directory without its lock, so the run may be training. Writes only evaluation scores."""

import errno
import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import structlog

from adapters.storage import json_lines
from adapters.storage.episode_store import EpisodeStore
from adapters.storage.evaluation_log import find_latest_evaluation, get_episode_store, read_evaluation_log
from adapters.storage.notes_file import read_notes
from adapters.storage.record_formats import EPISODE_ROW, STORED_EVALUATION, UPDATE_ROW
from adapters.storage.row_table import RowTable
from adapters.storage.run_provenance import read_provenance
from adapters.storage.settings_file import RUN_SETTINGS, get_settings_path, read_with_provenance
from application.reporting.history import RunHistory, StoredEvaluation
from application.settings.layers import resolve
from application.settings.schema import Settings
from domain.errors import InputError
from domain.evaluation_log import EvaluationLogEntry, get_final_entries
from domain.game.recording import ORIGINS
from domain.ports import RawEpisode

_EVALUATIONS = "evaluations.jsonl"

_log = structlog.get_logger()


class RunArchive:
    """Implements `Archive`."""

    def __init__(self, path: Path) -> None:
        self.path, self._settings_file = path, get_settings_path(path)
        self._experience = EpisodeStore(path / "experience.csv")

    def read_identity(self) -> tuple[Settings, str, str]:
        """Return the run's settings, its origin, and the naocup version that trained it."""
        table, provenance = read_with_provenance(self._settings_file)
        if provenance.get("origin") not in ORIGINS:
            raise InputError(f"{self._settings_file} has no valid run.origin: expected one of {', '.join(ORIGINS)}.")
        return resolve(table), provenance["origin"], str(provenance.get("naocup_version", ""))

    def read_history(self) -> RunHistory:
        (settings, origin, _), policy = self.read_identity(), self.compute_policy_fingerprint()
        return RunHistory(
            name=self.path.resolve().name,
            notes=read_notes(self.path),
            settings=settings,
            origin=origin,
            provenance=read_provenance(self.path),
            episodes=RowTable(self.path / "episodes.csv", EPISODE_ROW).read_rows(),
            practice=RowTable(self.path / "practice.csv", EPISODE_ROW).read_rows(),
            updates=RowTable(self.path / "updates.csv", UPDATE_ROW).read_rows(),
            evaluations={origin: entries for origin in ORIGINS if (entries := self._read_evaluation_log(origin))},
            simulated_evaluations=[stored for stored, _ in self.read_dated_evaluations() if stored.policy == policy],
        )

    def has_policy(self) -> bool:
        return (self.path / "policy.pt").exists()

    def compute_policy_fingerprint(self) -> str:
        return hashlib.sha256((self.path / "policy.pt").read_bytes()).hexdigest()[:16] if self.has_policy() else ""

    def append_evaluation(self, evaluation: StoredEvaluation) -> None:
        path = self.path / _EVALUATIONS
        record = STORED_EVALUATION.serialize(evaluation) | {"time": datetime.now(UTC).isoformat()}
        try:
            json_lines.append_record(path, record)
        except OSError as error:
            if isinstance(error, PermissionError) or error.errno == errno.EROFS:
                _log.warning(f"The score is not stored, because {path} is read-only.")
                return
            score = {key: record[key] for key in ("episodes", "success_rate", "mean_return")}
            error.add_note(f"The score was not stored in {path}: {json.dumps(score)}")
            raise

    def read_checkpoint(self) -> dict[str, Any] | None:
        from adapters.storage.checkpoints import Checkpoints  # deferred, because it imports torch

        return Checkpoints(self.path).read_checkpoint()

    def read_conditions(self) -> Mapping[int, Mapping[str, float]]:
        return self._experience.read_notes()

    def read_episodes(self, numbers: Iterable[int]) -> Mapping[int, RawEpisode]:
        return self._experience.read_numbered(numbers)

    def read_newest_episodes(self, count: int) -> Sequence[RawEpisode]:
        return self._experience.read_newest(count)

    def read_evaluation_episodes(self, origin: str, attempts: Iterable[int]) -> Mapping[int, RawEpisode]:
        return get_episode_store(find_latest_evaluation(self.path, origin)).read_numbered(attempts)

    def read_evaluation_digest(self, origin: str) -> str:
        """Return the settings digest in the plan of the robot evaluation of `origin`, or "" if it has none."""
        return str(read_evaluation_log(find_latest_evaluation(self.path, origin))[0].get("settings", ""))

    def read_demonstrations(self, max_count: int) -> Sequence[RawEpisode]:
        return list(EpisodeStore(self.path / "demonstrations.csv").read_numbered(range(1, max_count + 1)).values())

    def read_dated_evaluations(self) -> list[tuple[StoredEvaluation, datetime | None]]:
        """Return every simulated evaluation, oldest first, with its time. Records of version 0.2.0 have no time."""
        path = self.path / _EVALUATIONS
        # Version 0.1.0 appended to a truncated record on the same line, so a line's last record is the complete one.
        lines = [line[max(line.rfind('{"policy": "'), 0) :] for line in json_lines.read_lines(path)]
        try:
            records = [json.loads(line) for line in lines if line.rstrip().endswith("}")]
            return [
                (
                    STORED_EVALUATION.deserialize(record),
                    datetime.fromisoformat(record["time"]) if "time" in record else None,
                )
                for record in records
            ]
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"Cannot parse {path}. Undo any manual edit, or delete the file.") from error

    def _read_evaluation_log(self, origin: str) -> list[EvaluationLogEntry]:
        return get_final_entries(read_evaluation_log(find_latest_evaluation(self.path, origin))[1])


def is_run(path: Path) -> bool:
    return (path / RUN_SETTINGS).is_file()


def list_runs(directory: Path) -> list[Path]:
    """Return the run directories in `directory`, newest first."""
    return [path.parent for path in sorted(directory.glob(f"*/{RUN_SETTINGS}"), key=lambda path: -path.stat().st_mtime)]
