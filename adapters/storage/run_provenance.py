"""`provenance.jsonl`: the code, library versions and demonstrations that trained a run, one line per change."""

import functools
import json
import platform
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import attrs
import structlog

from adapters.storage import json_lines
from adapters.storage.digests import PACKAGES, SOURCE_ROOT, compute_data_digest, get_library_versions, hash_source
from adapters.storage.record_formats import RecordFormat
from adapters.storage.settings_file import RUN_SETTINGS, read_with_provenance
from application.reporting.history import RunProvenance
from domain.errors import InputError

_FILE_NAME = "provenance.jsonl"
_GIT_TIMEOUT = 10  # s
_FORMAT = RecordFormat(
    RunProvenance,
    {
        "naocup_version": "version",
        "commit": "commit",
        "source_sha256": "source_digest",
        "libraries": "libraries",
        "demonstrations_sha256": "demonstrations_digest",
    },
)

_log = structlog.get_logger()


@contextmanager
def record_provenance(run_directory: Path, version: str) -> Iterator[None]:
    """Enclose the replacement of settings.toml, then append this process's provenance if it is new.

    A run that was trained without a record has its version only in the settings.toml that is about to be replaced.
    """
    path, demonstrations = run_directory / _FILE_NAME, run_directory / "demonstrations.csv"
    records = _read_records(path)
    if not records and any((run_directory / name).exists() for name in ("episodes.csv", "policy.pt")):
        json_lines.append_record(path, _FORMAT.serialize(RunProvenance(_read_stored_version(run_directory))))
    yield
    current = RunProvenance(
        version=version,
        commit=_find_commit(),
        source_digest=_hash_imported_source(),
        libraries={"python": platform.python_version(), **get_library_versions()},
        demonstrations_digest=compute_data_digest(str(demonstrations)) if demonstrations.exists() else "",
    )
    # A commit that leaves the source unchanged does not count as a change.
    if not records or attrs.evolve(records[-1], commit=current.commit) != current:
        json_lines.append_record(path, _FORMAT.serialize(current))


def read_provenance(run_directory: Path) -> list[RunProvenance]:
    """Return the records, oldest first. A run without any yields one with only the version from its settings."""
    return _read_records(run_directory / _FILE_NAME) or [RunProvenance(_read_stored_version(run_directory))]


def _read_stored_version(run_directory: Path) -> str:
    return str(read_with_provenance(run_directory / RUN_SETTINGS)[1].get("naocup_version", ""))


def _read_records(path: Path) -> list[RunProvenance]:
    """Skip what cannot be parsed, since neither training nor a report depends on it."""
    try:
        lines = json_lines.read_lines(path)
    except InputError as error:
        _log.warning(str(error))
        return []
    records = []
    for number, line in enumerate(lines, 1):
        try:
            records.append(_FORMAT.deserialize(json.loads(line)))
        except AttributeError, KeyError, TypeError, ValueError:
            _log.warning(f"Cannot parse record {number} of {path}, so it is skipped.")
    return records


@functools.cache  # a process keeps executing the code that it has imported
def _hash_imported_source() -> str:
    return hash_source(SOURCE_ROOT)


@functools.cache
def _find_commit() -> str:
    """Return the Git commit of the source, with "-dirty" if it is modified, or "" outside a checkout."""

    def run_git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", "-C", str(SOURCE_ROOT), *arguments]
        return subprocess.check_output(
            command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=_GIT_TIMEOUT
        ).decode(errors="replace")

    if not (SOURCE_ROOT / ".git").exists():  # Git would report an enclosing repository
        return ""
    try:
        return run_git("rev-parse", "HEAD").strip() + "-dirty" * bool(run_git("status", "--porcelain", *PACKAGES))
    except OSError, subprocess.SubprocessError:
        return ""
