"""Python API of `runs`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from application import run_listing as use_case
from application.run_listing import RunFilter, RunOrder, RunSummary
from entrypoints.jobs.workspace import RUNS_DIRECTORY
from entrypoints.wiring.run_listing import create_run_opener, find_runs


def list_runs(
    directories: Sequence[Path] = (), run_filter: RunFilter | None = None, order: RunOrder = "newest"
) -> list[RunSummary]:
    """Summarize the runs in and below `directories`, by default `runs`."""
    directories = directories or [RUNS_DIRECTORY] * RUNS_DIRECTORY.exists()
    return use_case.list_runs(find_runs(directories), create_run_opener(), run_filter or RunFilter(), order)


def compare_runs(first: Path, second: Path) -> dict[str, tuple[Any, Any]]:
    """Return both values of each setting in which the two runs differ, by dotted key."""
    open_run = create_run_opener()
    return use_case.compare_settings(*(open_run(run).read_identity()[0] for run in (first, second)))
