"""Lists the runs and files of a working directory, without importing torch."""

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol

import attrs

from application.monitoring.rehearsal_status import RehearsalStatus, build_rehearsal_status
from application.monitoring.training_budget import Continuation, plan_continuation
from application.reporting.curves import Curve, compute_test_curve, compute_training_curve
from application.reporting.history import Archive
from application.settings.presets import Table
from application.settings.schema import Settings
from domain.errors import InputError

MAX_LISTED_RUNS = 100

_MAX_NAME_BYTES = 120


@attrs.frozen
class EvaluationListing:
    time: datetime | None  # None for a simulated evaluation of version 0.2.0 or earlier
    origin: str
    episode_count: int  # scored
    planned_count: int
    success_count: int | None  # None if the task defines no success
    mean_return: float
    is_outdated: bool  # whether the run has saved a policy since
    changes: Mapping[str, str] = attrs.field(factory=dict)  # settings that differ from the run's
    directory: Path | None = None  # of a robot evaluation's log


class WorkspaceRun(Archive, Protocol):
    """Read access to a run that may still be training. Methods raise InputError if it is unreadable."""

    def read_identity(self) -> tuple[Settings, str, str]:
        """Return the run's settings, origin and naocup version."""

    def read_training_result(self) -> Mapping[str, Any] | None:
        """Return the fields of the `TrainingResult`, or None if the last training did not finish."""

    def list_evaluations(self) -> Sequence[EvaluationListing]: ...


@attrs.frozen
class RunListing:
    path: Path
    origin: str
    settings: Settings
    has_policy: bool


@attrs.frozen
class WorkspaceIndex:
    runs: Sequence[RunListing] = ()  # newest first
    episode_files: Sequence[str] = ()
    settings_files: Sequence[str] = ()
    study_files: Sequence[Path] = ()
    outputs: Sequence[Path] = ()  # reports and exports, newest first


@attrs.frozen(eq=False)
class RunDetails:
    run: Path
    is_success_rate: bool  # False if the task defines no success, in which case the curves hold returns
    origin: str  # of the curves
    training: Curve
    tests: Curve
    continuation: Continuation
    evaluations: Sequence[EvaluationListing]  # newest first
    rehearsal: RehearsalStatus | None


def index_workspace(
    run_directories: Iterable[Path],
    files: Collection[Path],
    open_run: Callable[[Path], WorkspaceRun],
    read_table: Callable[[Path], Table],
) -> WorkspaceIndex:
    """List the first `MAX_LISTED_RUNS` readable runs in the given order, and `files` by their kind."""

    def list_files(*suffixes: str) -> list[Path]:
        return sorted(path for path in files if path.suffix.lower() in suffixes)

    def is_study(path: Path) -> bool:
        with suppress(InputError):  # selecting the file reports the error
            return bool(read_table(path).keys() & {"study", "variant"})
        return False

    def iterate_runs() -> Iterator[RunListing]:
        for path in run_directories:
            with suppress(InputError):  # `report` explains why a run is unreadable
                reader = open_run(path)
                settings, origin, _ = reader.read_identity()
                yield RunListing(path, origin, settings, reader.has_policy())

    study_files = list(filter(is_study, list_files(".toml")))
    return WorkspaceIndex(
        list(itertools.islice(iterate_runs(), MAX_LISTED_RUNS)),
        list(map(str, list_files(".csv", ".pkl"))),
        [str(path) for path in list_files(".toml") if path not in study_files],
        study_files,
    )


def read_run_details(path: Path, reader: WorkspaceRun, previous: RunDetails | None = None) -> RunDetails:
    """`previous` is an earlier result for the same run."""
    run, result, rehearsal = reader.read_history(), reader.read_training_result(), None
    measure = "success" if run.knows_success else "total_reward"
    if run.settings.rehearsal.enabled:
        rehearsal = build_rehearsal_status(run, reader, result, previous.rehearsal if previous else None)
    evaluations = sorted(reader.list_evaluations(), key=lambda listing: listing.time.timestamp() if listing.time else 0)
    return RunDetails(
        path,
        run.knows_success,
        run.learning_origin,
        compute_training_curve(run.learning, measure),
        compute_test_curve(run, measure),
        plan_continuation(run, is_finished=result is not None),
        evaluations[::-1],
        rehearsal,
    )


def parse_file_name(text: str) -> str:
    """Return `text` stripped of whitespace. Raise InputError unless it is a single, non-hidden path component."""
    name = text.strip()
    if not 1 <= len(name.encode()) <= _MAX_NAME_BYTES or name.startswith(".") or "/" in name or not name.isprintable():
        raise InputError(
            f"The name {name!r:.60} must have 1 to {_MAX_NAME_BYTES} bytes of printable text, "
            "with no slash and no leading dot. Choose another."
        )
    return name
