"""Builds the ports of the `tune` use case."""

import functools
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from adapters.optuna.database import SqliteDatabase
from adapters.optuna.study import open_study
from adapters.processes.pool import ProcessPool
from adapters.storage.digests import compute_data_digest
from adapters.storage.tuning_directory import REPORT_SUFFIX, TuningDirectory
from application.settings.schema import Settings
from application.stop import Stop
from application.tuning.space import Space
from application.tuning.study import Study
from application.tuning.summary import TuningSummary
from application.tuning.tune import TuningPorts, TuningRequest
from application.workers import RunExecutor
from domain.ports import Progress, RawEpisode
from entrypoints import wiring
from entrypoints.wiring.digests import compute_code_digest
from entrypoints.wiring.extras import require_extra
from entrypoints.wiring.rigs import ConfigFile


def create_tuning_ports(
    output_path: Path,
    request: TuningRequest,
    input_paths: Sequence[Path],
    executor: RunExecutor,
    load_demonstrations: Callable[[Settings], Sequence[RawEpisode]],
    progress: Progress,
    stop: Stop,
) -> TuningPorts:
    input_paths = [*input_paths, *filter(None, [request.space])]
    return TuningPorts(
        open_study=functools.partial(open_tuning_study, output_path, request.storage),
        workspace=TuningDirectory(output_path),
        output=ConfigFile(output_path, input_paths, overwrite=True, figure_suffix=REPORT_SUFFIX),
        render_report=functools.partial(_render_report, output_path.stem),
        executor=executor,
        pool=ProcessPool(request.jobs),  # also for one job, so that a trial that kills its process ends no study
        create_backend=wiring.create_backend,
        read_table=wiring.read_settings,
        load_demonstrations=load_demonstrations,
        compute_code_digest=compute_code_digest,
        compute_data_digest=compute_data_digest,
        log_to_file=wiring.configure_logging,
        progress=progress,
        stop=stop,
    )


def open_tuning_study(output_path: Path, storage_url: str | None, space: Space) -> AbstractContextManager[Study]:
    """Open the local study of `output_path`, or the study named after it on the server at `storage_url`."""
    if storage_url is None:
        return open_study(SqliteDatabase(TuningDirectory(output_path).path), space)
    with require_extra("postgres", "--storage"):
        from adapters.optuna.postgres import PostgresDatabase

    return open_study(PostgresDatabase(storage_url, output_path.stem), space)


def _render_report(name: str, summary: TuningSummary) -> bytes:
    from adapters.report.tuning_page import render_tuning

    return render_tuning(summary, name)
