"""Writes an HTML report on one or more runs."""

import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

import attrs
import structlog

from application.reporting.actor_critic_snapshot import ActorCriticSnapshot, create_snapshot
from application.reporting.comparison import Comparison
from application.reporting.findings import RunFindings, add_details, summarize_run
from application.reporting.history import Archive, RunHistory
from application.reporting.run_comparison import compare_runs
from application.reporting.thresholds import ThresholdOptions
from application.settings.layers import find_foreign_module
from application.stop import Stop
from domain.drawing import RobotVisualModel
from domain.errors import InputError
from domain.game.derivation import derive_episode
from domain.game.rig import Rig
from domain.gym_trajectory import TaskSpace
from domain.learning.policy import NetworkPolicy
from domain.plugin import GAME_FUNCTIONS, SOURCE_COPY, PluginCode
from domain.ports import Progress

MAX_RUNS, MAX_DETAILED_RUNS = 100, 3

_log = structlog.get_logger()


class ReportRunReader(Protocol):
    def is_run(self, path: Path, /) -> bool: ...

    def has_path(self, path: Path, /) -> bool: ...

    def open_archive(self, run_directory: Path, /) -> Archive:
        """Raise `InputError` if `run_directory` is not a run."""

    def load_policy(self, run_directory: Path, /) -> NetworkPolicy: ...


class ReportWriter(Protocol):
    def check_path(self, report_path: Path, /) -> None:
        """Raise `InputError` if `report_path` exists and is not an earlier report."""

    def write_report(
        self,
        findings: Sequence[RunFindings],
        report_path: Path,
        footnote: str,
        /,
        *,
        comparisons: Sequence[Comparison] = (),
        curve_path: Path | None = None,
        export_directory: Path | None = None,
    ) -> list[Path]:
        """Return the files written to `export_directory`. `curve_path` receives the first learning curve as PNG."""


@attrs.frozen
class ReportOutput:
    report: Path
    runs: int
    exported: list[Path]
    comparisons: Sequence[Comparison]  # one per origin


@attrs.frozen
class Reporter:
    """Reads runs without modifying or locking them, so they may still be training."""

    reader: ReportRunReader
    writer: ReportWriter
    create_visual_model: Callable[[Rig], RobotVisualModel]
    get_task_space: Callable[[str], TaskSpace]
    plugin_code: PluginCode | None = None  # for the runs that were trained with it

    def write_report(
        self,
        paths: Sequence[Path],
        report_path: Path,
        export_directory: Path | None,
        progress: Progress,
        stop: Stop,
        thresholds: ThresholdOptions,
    ) -> ReportOutput:
        """Report on the runs among `paths`. `export_directory` receives the figures and tables as separate files."""
        paths = self._select_runs(paths)
        if not 1 <= len(paths) <= MAX_RUNS:
            raise InputError(f"A report takes from 1 to {MAX_RUNS} runs, got {len(paths)}.")
        if report_path.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"--out must be a file name that ends in .html, got {report_path}.")
        self.writer.check_path(report_path)
        archives = {path: self.reader.open_archive(path) for path in paths}
        name_counts = Counter(path.resolve().name for path in paths)
        all_findings: list[RunFindings] = []
        for index, (path, archive) in enumerate(archives.items()):
            stop.check()
            progress.show("Reporting", index, len(paths) + 1)
            run = archive.read_history()
            findings = summarize_run(attrs.evolve(run, name=str(path)) if name_counts[run.name] > 1 else run, archive)
            if index < MAX_DETAILED_RUNS:
                visual_model = self.create_visual_model(run.settings.rules.rig)
                findings = add_details(findings, archive, visual_model, self._load_snapshot(path, run, archive))
            all_findings.append(findings)
        progress.show("Reporting", len(paths), len(paths) + 1, "drawing")
        footnote = f"Only the first {MAX_DETAILED_RUNS} runs get a close-up." if len(paths) > MAX_DETAILED_RUNS else ""
        comparisons = compare_runs([findings.run for findings in all_findings], thresholds)
        exported = self.writer.write_report(
            all_findings, report_path, footnote, comparisons=comparisons, export_directory=export_directory
        )
        return ReportOutput(report_path, len(paths), exported, comparisons)

    def write_training_report(self, run_directory: Path) -> tuple[Path, Path]:
        """Write a report without statistics or explanations into `run_directory`. Return the PNG and HTML paths."""
        archive = self.reader.open_archive(run_directory)
        run = archive.read_history()
        visual_model = self.create_visual_model(run.settings.rules.rig)
        findings = add_details(summarize_run(run, archive), archive, visual_model, None)
        curve_path, report_path = run_directory / "learning_curve.png", run_directory / "report.html"
        command = f"naocup report {shlex.quote(str(run_directory))} --out report.html"
        footnote = f"For statistics and explanations of the policy, run: {command}"
        self.writer.write_report([findings], report_path, footnote, curve_path=curve_path)
        return curve_path, report_path

    def _select_runs(self, paths: Sequence[Path]) -> list[Path]:
        """Drop duplicates, and the existing entries other than runs that a glob such as `runs/*` also matches."""
        paths = list({path.resolve(): path for path in paths}.values())
        other_paths = [path for path in paths if self.reader.has_path(path) and not self.reader.is_run(path)]
        if len(other_paths) == len(paths):
            return paths  # opening the first one raises the error
        for path in other_paths:
            _log.warning(f"{path} is not a run, and is skipped.")
        return [path for path in paths if path not in other_paths]

    def _load_snapshot(self, run_directory: Path, run: RunHistory, archive: Archive) -> ActorCriticSnapshot | None:
        """Return None if creating the run's task would import a module that only the run names."""
        settings = run.settings
        if find_foreign_module(settings.env):
            return None
        has_networks, plugin = not settings.search.enabled, settings.plugin
        if self.plugin_code and self.plugin_code.sha256 == plugin.sha256:
            settings = attrs.evolve(settings, plugin=attrs.evolve(plugin, code=self.plugin_code))
        elif plugin.list_enabled(GAME_FUNCTIONS):
            has_networks = False
            _log.warning(
                f"The networks of {run_directory} are not explained, because that needs its plugin. "
                f"If you trust it, add --plugin {shlex.quote(str(run_directory / SOURCE_COPY))}"
            )
        return create_snapshot(
            settings.learner,
            (lambda recording: derive_episode(recording, settings.rules).episode)
            if run.plays_game
            else self.get_task_space(run.task).derive_episode,
            self.reader.load_policy(run_directory) if has_networks and archive.has_policy() else None,
            archive.read_checkpoint() if has_networks else None,
        )
