"""Builds the ports of the `study` use case."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path

from adapters.processes.pool import ProcessPool
from adapters.storage.output_directory import write_generated_files
from adapters.storage.study_runs import StudyDirectory
from application.reporting.comparison import Comparison
from application.stop import Stop
from application.studies.results import VariantResults
from application.studies.settings import StudySettings
from application.studies.study import StudyPorts
from application.workers import RunExecutor, SerialPool
from domain.ports import Progress
from entrypoints.wiring.digests import compute_code_digest


def create_study_ports(
    output_directory: Path, name: str, worker_count: int | None, executor: RunExecutor, progress: Progress, stop: Stop
) -> StudyPorts:
    """Use all cores if `worker_count` is None, and the calling process if it is 1."""
    worker_count = worker_count or os.process_cpu_count() or 1
    return StudyPorts(
        store=StudyDirectory(output_directory, compute_code_digest),
        executor=executor,
        pool=ProcessPool(worker_count) if worker_count > 1 else SerialPool(),
        write_results=functools.partial(_write_results, output_directory / name),
        progress=progress,
        stop=stop,
    )


def _write_results(
    directory: Path, study: StudySettings, variants: Sequence[VariantResults], comparison: Comparison
) -> list[Path]:
    from adapters.report.figure import apply_style
    from adapters.report.study_figures import render_files

    with apply_style():
        contents = dict(render_files(study, variants, comparison))
    return write_generated_files(directory, contents)
