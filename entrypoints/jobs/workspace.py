"""Access to the runs and files in the current working directory."""

import functools
import itertools
from pathlib import Path

import attrs

from application import workspace as use_case
from application.monitoring.notes import save_edit
from entrypoints import wiring
from entrypoints.wiring.web_ui import RunStatusReader, read_notes, write_notes

RUNS_DIRECTORY, REPORTS_DIRECTORY, EXPORTS_DIRECTORY = Path("runs"), Path("reports"), Path("exports")

_STUDY_DIRECTORIES = (Path("studies"), Path(__file__).parents[2] / "studies")  # the second exists in a source tree
_MAX_LISTED_OUTPUTS = 30


def index_workspace() -> use_case.WorkspaceIndex:
    files = [path for path in Path().iterdir() if path.is_file()]
    index = use_case.index_workspace(wiring.list_runs(RUNS_DIRECTORY), files, RunStatusReader, wiring.read_settings)
    studies = {path.resolve(): path for directory in _STUDY_DIRECTORIES for path in sorted(directory.glob("*.toml"))}
    outputs = [path for directory in (REPORTS_DIRECTORY, EXPORTS_DIRECTORY) for path in directory.glob("[!.]*")]
    outputs = sorted((path for path in outputs if not path.is_symlink()), key=lambda path: -path.stat().st_mtime)
    return attrs.evolve(
        index, study_files=[*index.study_files, *studies.values()], outputs=outputs[:_MAX_LISTED_OUTPUTS]
    )


def read_run_details(run: Path, previous: use_case.RunDetails | None = None) -> use_case.RunDetails:
    return use_case.read_run_details(run, RunStatusReader(run), previous)


def save_notes_edit(run: Path, base: str, edited: str) -> str:
    """Apply the edit from `base` to `edited` to the notes of `run`, and return them."""
    return save_edit(functools.partial(read_notes, run), functools.partial(write_notes, run), base, edited)


def find_unused_path(directory: Path, stem: str, *suffixes: str) -> Path:
    """Return the first of `stem`, `stem-2`, ... that exists with none of `suffixes`, with the first suffix."""
    suffixes = suffixes or ("",)
    names = (f"{stem}{f'-{number}' * (number > 1)}" for number in itertools.count(1))
    name = next(name for name in names if not any((directory / f"{name}{suffix}").exists() for suffix in suffixes))
    return directory / f"{name}{suffixes[0]}"
