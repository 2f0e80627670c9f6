"""Python API of `report`."""

from collections.abc import Sequence
from pathlib import Path

import attrs

from application.reporting.report import ReportOutput
from application.reporting.thresholds import DEFAULT_SUCCESS_THRESHOLD, ThresholdOptions
from application.settings.layers import resolve
from application.settings.presets import Table
from entrypoints.jobs.session import Session
from entrypoints.wiring.reports import create_reporter


def write_report(
    runs: Sequence[Path],
    out: Path,
    export: Path | None = None,
    session: Session | None = None,
    *,
    success_threshold: float = DEFAULT_SUCCESS_THRESHOLD,
    return_threshold: float | None = None,
    plugin: Table | None = None,
) -> ReportOutput:
    """Write the HTML report `out` on `runs`, and its figures and tables to the directory `export`.

    Steps are counted until a test reaches `return_threshold` if that is given, and otherwise `success_threshold`.
    `plugin`, a result of `load_plugin`, is needed to explain the networks of a run that was trained with it.
    """
    session, thresholds = session or Session(), ThresholdOptions(success_threshold, return_threshold)
    reporter = attrs.evolve(create_reporter(), plugin_code=resolve(plugin).plugin.code if plugin else None)
    return reporter.write_report(runs, out, export, session.progress, session.stop, thresholds)


def write_training_report(run_directory: Path) -> tuple[Path, Path]:
    """Write the learning curve and a report without explanations into `run_directory`, and return their paths."""
    return create_reporter().write_training_report(run_directory)
