"""Directory of a robot evaluation: ledger.jsonl, whose first line is the plan, and the raw episodes.csv."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from adapters.storage import json_lines
from adapters.storage.episode_store import EpisodeStore
from adapters.storage.files import check_format, make_directory
from adapters.storage.record_formats import EVALUATION_LOG_ENTRY
from adapters.storage.run_lock import check_vacant, lock_directory
from domain.errors import InputError
from domain.evaluation_log import EvaluationLogEntry, get_final_entries
from domain.game.recording import Recording

FORMAT = 1
_EVALUATION_LOG = "ledger.jsonl"


class EvaluationLogDirectory:
    """Implements `EvaluationLog`. `plan` is empty until `save_plan`."""

    def __init__(self, path: Path) -> None:
        self.path, self._log_path, self._episodes = path, path / _EVALUATION_LOG, get_episode_store(path)
        self.plan, self._entries = read_evaluation_log(path)
        self._episodes.drop_unfinished_episode()

    def save_plan(self, plan: Mapping[str, Any]) -> None:
        self.plan = dict(plan)
        json_lines.append_record(self._log_path, {"format": FORMAT, **plan, "time": datetime.now(UTC).isoformat()})

    def get_entries(self) -> Sequence[EvaluationLogEntry]:
        return self._entries

    def add_entry(self, entry: EvaluationLogEntry) -> None:
        json_lines.append_record(self._log_path, EVALUATION_LOG_ENTRY.serialize(entry))
        self._entries.append(entry)

    def save_recording(self, recording: Recording) -> None:
        self._episodes.append_episode(self._entries[-1].attempt, recording)


def read_evaluation_log(directory: Path) -> tuple[dict[str, Any], list[EvaluationLogEntry]]:
    """Return the plan and the entries, both empty if there is no log. No lock is needed."""
    if not (lines := json_lines.read_lines(path := directory / _EVALUATION_LOG)):
        return {}, []
    try:
        plan, *records = map(json.loads, lines)
        check_format(path, plan.pop("format"), FORMAT)
        return plan | {"episodes": int(plan["episodes"])}, list(map(EVALUATION_LOG_ENTRY.deserialize, records))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"Cannot parse {path}. Undo any manual edit, and change verdicts with --correct.") from error


def read_start_time(directory: Path) -> datetime:
    """Return when the evaluation began. For a plan without that time, return the log's modification time."""
    try:
        return datetime.fromisoformat(read_evaluation_log(directory)[0]["time"]).astimezone()
    except KeyError, TypeError, ValueError:
        return datetime.fromtimestamp((directory / _EVALUATION_LOG).stat().st_mtime).astimezone()


def list_evaluation_directories(run_directory: Path, origin: str) -> list[Path]:
    """Return those of evaluation-ORIGIN, evaluation-ORIGIN-2, ... that contain a log, in that order."""
    numbers = {
        path: int(match[1] or 1)
        for path in run_directory.glob(f"evaluation-{origin}*")
        if (match := re.fullmatch(rf"evaluation-{origin}(?:-([0-9]+))?", path.name)) and contains_evaluation_log(path)
    }
    return sorted(numbers, key=numbers.__getitem__)


def find_latest_evaluation(run_directory: Path, origin: str) -> Path:
    """Return the directory of the last complete evaluation of `origin`, or else that of the first, if any."""
    directories = list_evaluation_directories(run_directory, origin)
    for directory in reversed(directories):
        plan, entries = read_evaluation_log(directory)
        if plan and sum(entry.scored for entry in get_final_entries(entries)) >= plan["episodes"]:
            return directory
    return directories[0] if directories else run_directory / f"evaluation-{origin}"


def get_episode_store(directory: Path) -> EpisodeStore:
    """Return the evaluation's recordings, which are numbered by attempt."""
    return EpisodeStore(directory / "episodes.csv")


def contains_evaluation_log(path: Path) -> bool:
    return (path / _EVALUATION_LOG).is_file()


@contextmanager
def open_evaluation_log(path: Path) -> Iterator[EvaluationLogDirectory]:
    if not contains_evaluation_log(path):
        try:
            check_vacant(path)
        except InputError as error:
            raise InputError(
                f"{path} is not empty and is not an evaluation directory. Choose another --out."
            ) from error
        make_directory(path)
    with lock_directory(path):
        yield EvaluationLogDirectory(path)
