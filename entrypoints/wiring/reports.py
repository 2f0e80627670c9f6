"""Builds the ports of `report`, and gives read access to stored runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from domain.errors import InputError

if TYPE_CHECKING:
    from adapters.storage.run_archive import RunArchive
    from application.reporting.comparison import Comparison
    from application.reporting.findings import RunFindings
    from application.reporting.report import Reporter
    from domain.drawing import RobotVisualModel
    from domain.game.rig import Rig
    from domain.learning.policy import NetworkPolicy

_REPORT_SIGNATURE = b"<small>naocup report</small>"  # in report.html.jinja


def create_reporter() -> Reporter:
    from application.reporting.report import Reporter
    from entrypoints.wiring.backends import get_task_space

    return Reporter(_FileRunReader(), _HtmlReportWriter(), create_visual_model, get_task_space)


def open_archive(run_directory: Path) -> RunArchive:
    from adapters.storage.run_archive import RunArchive

    return RunArchive(run_directory)


def is_run(path: Path) -> bool:
    from adapters.storage.run_archive import is_run

    return is_run(path)


def list_runs(directory: Path) -> list[Path]:
    from adapters.storage.run_archive import list_runs

    return list_runs(directory)


def create_visual_model(rig: Rig) -> RobotVisualModel:
    from adapters.sim.visual_model import NaoVisualModel

    return NaoVisualModel(rig)


class _FileRunReader:
    is_run, has_path, open_archive = staticmethod(is_run), staticmethod(Path.exists), staticmethod(open_archive)

    def load_policy(self, run_directory: Path) -> NetworkPolicy:
        from adapters.storage.policy_file import load_policy

        return load_policy(run_directory)[0]


class _HtmlReportWriter:
    def check_path(self, report_path: Path) -> None:
        from adapters.storage.files import check_replaceable

        if report_path.is_dir():
            raise InputError(f"--out must be a file name that ends in .html, got the directory {report_path}.")
        check_replaceable(report_path, _REPORT_SIGNATURE, "report")

    def write_report(
        self,
        findings: Sequence[RunFindings],
        report_path: Path,
        footnote: str,
        *,
        comparisons: Sequence[Comparison] = (),
        curve_path: Path | None = None,
        export_directory: Path | None = None,
    ) -> list[Path]:
        from adapters.report.contents import Contents
        from adapters.report.figure import apply_style
        from adapters.report.page import render_page
        from adapters.storage.files import write_files
        from adapters.storage.output_directory import write_generated_files

        with apply_style():
            contents = Contents(findings, comparisons)
            files = {report_path: render_page(contents, footnote)}
            if curve_path:
                files[curve_path] = contents.learning_curves[0].render_image("png")
            exported_files = dict(contents.iterate_files()) if export_directory else {}
        exported_paths = write_generated_files(export_directory, exported_files) if export_directory else []
        write_files(files)
        return exported_paths
