"""Provides the ports of `runs`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from adapters.storage.run_summary import RunSummaryArchive, find_runs

__all__ = ["create_run_opener", "find_runs"]


def create_run_opener() -> Callable[[Path], RunSummaryArchive]:
    return partial(RunSummaryArchive, identities={})
