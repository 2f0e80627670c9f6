"""The `study` use case: train the teachers, train and evaluate every variant from every seed, write the results."""

import functools
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

import attrs
import structlog

from application.evaluation import Evaluation
from application.reporting.comparison import Comparison
from application.reporting.history import RunHistory
from application.settings.presets import Table
from application.settings.schema import Settings
from application.settings.training import TrainingSettings
from application.stop import Stop
from application.studies.plan import StudyCell, plan_study
from application.studies.results import Summary, VariantResults, build_outcome, compare_variants, summarize_variant
from application.studies.settings import StudySettings
from application.workers import RunExecutor, WorkerPool, convert_unexpected_errors
from domain.errors import InputError, NaocupError, RunError, StoppedError
from domain.ports import Progress

_log = structlog.get_logger()

_Run = tuple[Path, Settings]

_BUDGET_KEYS = ("episodes", "steps", "pass_rate")  # `resume` can change these keys of `[training]`


class StudyStore(Protocol):
    """The runs of all studies in one output directory. Must be picklable, because workers receive it."""

    def get_run_path(self, settings: Settings) -> Path:
        """Return a path that depends on `settings`, the input data and the code, so that only equal runs share it."""

    def read_training_settings(self, run_directory: Path) -> TrainingSettings | None:
        """Return the stored `[training]` section, or None if the run has not started."""

    def read_history(self, run_directory: Path) -> RunHistory: ...

    def load_evaluation(self, run_directory: Path, episode_count: int) -> Evaluation | None:
        """Return the evaluation on `episode_count` episodes, or None if the run is unfinished."""

    def save_evaluation(self, run_directory: Path, episode_count: int, evaluation: Evaluation) -> None: ...

    def find_demonstrations(self, run_directory: Path, episode_count: int) -> Path | None:
        """Return a teacher's demonstration file, or None if it is not complete."""

    def create_demonstrations(self, run_directory: Path, episode_count: int) -> AbstractContextManager[Path]:
        """Yield a temporary path that becomes the teacher's demonstration file if the block succeeds."""


@attrs.frozen
class StudyPorts:
    store: StudyStore
    executor: RunExecutor
    pool: WorkerPool
    write_results: Callable[[StudySettings, Sequence[VariantResults], Comparison], list[Path]]
    progress: Progress
    stop: Stop


@attrs.frozen
class StudyOutput:
    runs: int  # number of finished runs
    reused: int  # number of those that an earlier command finished
    failures: dict[str, str]  # error message by run directory
    summaries: list[Summary]
    comparison: Comparison
    files: list[Path]


def run_study(file_name: str, table: Table, changes: Sequence[Table], ports: StudyPorts) -> StudyOutput:
    """Run the study that `table` defines, reusing finished runs and resuming interrupted ones.

    `file_name` identifies `table` in error messages.
    """
    study, cells = _build_validated_plan(file_name, table, changes, ports)
    store, episode_count = ports.store, study.evaluation_episodes
    try:
        teacher_files, teacher_failures = _prepare_teacher_files(cells, study.demonstrations, ports)
        cells = [cell for cell in cells if cell.teacher in teacher_files]
        settings_by_cell = [
            [cell.build_run_settings(seed, teacher_files[cell.teacher]) for seed in study.seeds] for cell in cells
        ]
        runs_by_cell = [[(store.get_run_path(settings), settings) for settings in row] for row in settings_by_cell]
        # Seed-major order, so that a failing variant is noticed early.
        runs = dict(run for seed_runs in zip(*runs_by_cell, strict=True) for run in seed_runs)
        _check_budgets(runs, store)
        pending_runs = {path: run for path, run in runs.items() if not store.load_evaluation(path, episode_count)}
        evaluate_run = functools.partial(_train_and_evaluate, store, ports.executor, episode_count)
        failures = _execute_runs("Runs", evaluate_run, pending_runs, ports)
    except (StoppedError, RunError) as error:
        error.add_note("Completed work is saved. Run the same command to resume.")
        raise
    variants = [
        variant
        for cell, cell_runs in zip(cells, runs_by_cell, strict=True)
        if (variant := _collect_variant_results(cell, cell_runs, study, store)).outcomes
    ]
    comparison = compare_variants(variants, study)
    return StudyOutput(
        runs=len(runs) - len(failures),
        reused=len(runs) - len(pending_runs),
        failures=teacher_failures | failures,
        summaries=[summarize_variant(variant, study) for variant in variants],
        comparison=comparison,
        files=ports.write_results(study, variants, comparison) if variants else [],
    )


def _build_validated_plan(
    file_name: str, table: Table, changes: Sequence[Table], ports: StudyPorts
) -> tuple[StudySettings, list[StudyCell]]:
    if "study" not in table:
        raise InputError(f"{file_name} is not a study: it has no table [study]. See the examples in studies/.")
    try:
        study, cells = plan_study(table, changes)
    except InputError as error:
        raise InputError(f"{file_name}: {error}") from error
    for cell in cells:
        ports.stop.check()
        try:
            if cell.teacher:
                ports.executor.check_inputs(cell.teacher, ports.stop, has_teacher=False)
            ports.executor.check_inputs(cell.settings, ports.stop, has_teacher=cell.teacher is not None)
        except InputError as error:
            raise InputError(": ".join(filter(None, [file_name, cell.panel, cell.variant, str(error)]))) from error
    return study, cells


def _check_budgets(runs: Mapping[Path, Settings], store: StudyStore) -> None:
    """Reject a run that `resume` has continued with another budget, since it no longer matches its variant."""
    for path, settings in runs.items():
        stored = store.read_training_settings(path) or settings.training
        for key in _BUDGET_KEYS:
            if (actual := getattr(stored, key)) != (expected := getattr(settings.training, key)):
                raise InputError(
                    f"{path} was resumed with training.{key} = {actual}, but the study specifies {expected}. "
                    "Move that directory out of the study to train the run again."
                )


def _prepare_teacher_files(
    cells: Sequence[StudyCell], episode_count: int, ports: StudyPorts
) -> tuple[dict[Settings | None, str], dict[str, str]]:
    """Return the demonstration file of each successful teacher, and the error of each failed one by its run."""
    store = ports.store
    runs = {store.get_run_path(cell.teacher): cell.teacher for cell in cells if cell.teacher}
    pending_runs = {path: run for path, run in runs.items() if not store.find_demonstrations(path, episode_count)}
    _check_budgets(pending_runs, store)
    record_teacher = functools.partial(_train_and_record, store, ports.executor, episode_count)
    failures = _execute_runs("Teachers", record_teacher, pending_runs, ports)
    files: dict[Settings | None, str] = {None: ""}
    for teacher in {cell.teacher for cell in cells if cell.teacher}:
        if file := store.find_demonstrations(store.get_run_path(teacher), episode_count):
            files[teacher] = str(file)
    prefix = "This teacher failed, so its variants were skipped."
    return files, {path: f"{prefix} {message}" for path, message in failures.items()}


def _execute_runs(
    label: str, function: Callable[[_Run, Stop], None], runs: Mapping[Path, Settings], ports: StudyPorts
) -> dict[str, str]:
    """Return the error of each failed run by its directory. A failure does not stop the other runs."""
    failures: dict[str, str] = {}
    if runs:
        ports.progress.show(label, 0, len(runs))
    for done_count, ((path, _), error) in enumerate(ports.pool.map_items(function, runs.items(), ports.stop), 1):
        if isinstance(error, NaocupError):
            failures[str(path)] = str(error)
        _log.info(f"{label.lower()}: {done_count} of {len(runs)}", **{"failed" if error else "finished": path.name})
        ports.progress.show(label, done_count, len(runs))
    return failures


@convert_unexpected_errors()
def _train_and_record(store: StudyStore, executor: RunExecutor, episode_count: int, run: _Run, stop: Stop) -> None:
    path, settings = run
    _train_run(store, executor, settings, path, stop)
    with store.create_demonstrations(path, episode_count) as temporary_path:
        executor.record_run(path, {"env": settings.env}, episode_count, temporary_path, stop)


@convert_unexpected_errors()
def _train_and_evaluate(store: StudyStore, executor: RunExecutor, episode_count: int, run: _Run, stop: Stop) -> None:
    path, settings = run
    _train_run(store, executor, settings, path, stop)
    evaluation = executor.evaluate_run(
        path, {"env": settings.env, **settings.plugin.get_layer()}, episode_count, 0, stop
    )
    store.save_evaluation(path, episode_count, evaluation)


def _train_run(store: StudyStore, executor: RunExecutor, settings: Settings, path: Path, stop: Stop) -> None:
    # A worker imports the code and reads the data after the parent process has hashed them.
    if store.get_run_path(settings) != path:
        raise RunError("The code or the input data changed after the study started. Run the study again.")
    executor.train_run(settings, path, stop)


def _collect_variant_results(
    cell: StudyCell, runs: Sequence[_Run], study: StudySettings, store: StudyStore
) -> VariantResults:
    outcomes = [
        build_outcome(path, store.read_history(path), evaluation, study.measure)
        for path, _ in runs
        if (evaluation := store.load_evaluation(path, study.evaluation_episodes))
    ]
    return VariantResults(cell.panel, cell.variant, outcomes, cell.return_threshold)
