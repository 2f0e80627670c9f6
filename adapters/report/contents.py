"""Selects and orders the figures, tables and animations of a report."""

import itertools
import json
from collections.abc import Callable, Iterator, Sequence

import attrs

from adapters.report import run_figures
from adapters.report.animation import render_animation
from adapters.report.comparison_figures import iterate_comparison_figures
from adapters.report.explanation_figures import plot_explanations
from adapters.report.figure import ReportFigure, get_color
from adapters.report.provenance_table import build_provenance_table
from application.reporting.comparison import Comparison
from application.reporting.curves import group_by_settings
from application.reporting.episode_sampling import StoredEpisode
from application.reporting.findings import RunDetail, RunFindings
from application.reporting.history import RunHistory
from application.reporting.scores import Score
from application.settings.structuring import iterate_leaves
from domain.explanation.flight import SAMPLE_RATE, ReconstructedFlight
from domain.explanation.misses import classify_miss
from domain.game.recording import ORIGINS, Recording

_MAX_ANIMATION_SAMPLES = round(4.5 * SAMPLE_RATE)
_SCORE_COLUMNS = (
    *("run", "what", "episodes", "successes", "success_rate", "success_ci95_low", "success_ci95_high"),
    *("mean_return", "return_ci95_low", "return_ci95_high", "median_steps", "first_attempt_rate"),
)


@attrs.frozen
class Animation:
    title: str
    caption: str
    svg: bytes


@attrs.frozen
class Chapter:
    """The animations and explanations of one run and one origin."""

    run: RunHistory
    origin: str
    animations: Sequence[Animation]
    report_figures: Sequence[ReportFigure]


class Contents:
    def __init__(self, findings: Sequence[RunFindings], comparisons: Sequence[Comparison] = ()) -> None:
        self.findings, runs = findings, [item.run for item in findings]
        self.colors = {run: get_color(index) for index, group in enumerate(group_by_settings(runs)) for run in group}

        def group_comparable_runs(selected_runs: Sequence[RunHistory]) -> list[list[RunHistory]]:
            return _group_by_key(selected_runs, lambda run: (run.learning_origin, run.task_label))

        rehearsals = [run for run in runs if run.settings.rehearsal.enabled and run.episodes]
        wear_groups = _group_by_key([item for item in findings if item.wear], lambda item: (item.run.origin, ""))
        self.learning_curves = [
            run_figures.plot_learning_curves(group, self.colors) for group in group_comparable_runs(runs)
        ]
        self.overview = [
            *self.learning_curves,
            *map(run_figures.plot_robot_episodes, rehearsals),
            *(
                run_figures.plot_losses(group, self.colors)
                for group in group_comparable_runs([run for run in runs if run.updates])
            ),
            *(run_figures.plot_heat_and_time(group, self.colors) for group in wear_groups),
        ]
        self.chapters = [_build_chapter(item, detail) for item in findings for detail in item.details]
        self.scores = {
            origin: run_scores
            for origin in ORIGINS
            if (
                run_scores := [
                    (item.run, score) for item in findings for score in item.scores if score.origin == origin
                ]
            )
        }
        self.statistics = [figure for comparison in comparisons for figure in _build_statistics(comparison)]
        self.provenance_groups = _group_by_key(runs, lambda run: ("", repr(run.provenance)))
        records = [record for run in runs for record in run.provenance]
        self.has_mixed_code = len({(item.version, item.source_digest, repr(item.libraries)) for item in records}) > 1
        self.settings: dict[str, list[str]] = {}  # each key's value in each run
        for key, _, value in itertools.chain.from_iterable(iterate_leaves(run.settings) for run in runs):
            self.settings.setdefault(key, []).append(_format_value(value))

    def iterate_files(self) -> Iterator[tuple[str, bytes]]:
        """Yield the relative path and content of each exported file, in one directory per origin."""
        run_numbers = {item.run: number for number, item in enumerate(self.findings, 1)}
        chapter_figures = [
            attrs.evolve(
                report_figure, name=f"run{run_numbers[chapter.run]}-" * (len(run_numbers) > 1) + report_figure.name
            )
            for chapter in self.chapters
            for report_figure in chapter.report_figures
        ]
        for same_name_figures in _group_by_key(
            [*self._iterate_tables(), *self.statistics, *self.overview, *chapter_figures],
            lambda item: (item.origin, item.name),
        ):
            for number, report_figure in enumerate(same_name_figures, 1):
                stem = f"{report_figure.origin}/{report_figure.name}" + f"-{number}" * (len(same_name_figures) > 1)
                for extension, content in report_figure.iterate_files(("svg", "pdf")):
                    yield f"{stem}.{extension}", content

    def _iterate_tables(self) -> Iterator[ReportFigure]:
        for origin, run_scores in self.scores.items():
            rows = [(run.name, *_tabulate_score(score)) for run, score in run_scores]
            yield ReportFigure("results", origin, "", "", None, _SCORE_COLUMNS, rows)
        for group in _group_by_key([item.run for item in self.findings], lambda run: (run.origin, "")):
            values = [(run.name, key, value) for run in group for key, _, value in iterate_leaves(run.settings)]
            yield ReportFigure("settings", group[0].origin, "", "", None, ("run", "key", "value"), values)
            yield build_provenance_table(group[0].origin, [(run.name, run.provenance) for run in group])


def _build_statistics(comparison: Comparison) -> Iterator[ReportFigure]:
    has_multiple_runs = sum(len(group.scores) for group in comparison.groups) > 1
    return iterate_comparison_figures(comparison, ("task", "run"), ("iqm", "improvement") if has_multiple_runs else ())


def _tabulate_score(score: Score) -> tuple[object, ...]:
    estimates = *score.success_rate, *score.mean_return
    return score.label, score.episodes, score.successes, *estimates, score.median_steps, score.first_attempt_rate


def _format_value(value: object) -> str:
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_format_value, value))}]"
    return value if isinstance(value, str) else f"{value:.6g}" if isinstance(value, float) else json.dumps(value)


def _group_by_key[Item](items: Sequence[Item], key: Callable[[Item], tuple[str, str]]) -> list[list[Item]]:
    return [list(group) for _, group in itertools.groupby(sorted(items, key=key), key)]


def _build_chapter(findings: RunFindings, detail: RunDetail) -> Chapter:
    run, sample, explanation = findings.run, detail.sample, detail.explanation
    animations = [animation for episode in sample.examples if (animation := _build_animation(findings, episode))]
    return Chapter(
        run, sample.origin, animations, list(plot_explanations(run, sample.origin, explanation)) if explanation else []
    )


def _build_animation(findings: RunFindings, episode: StoredEpisode) -> Animation | None:
    """Animate `episode`. A long catch is cropped to its end, and a long miss to its beginning."""
    rules = findings.run.settings.rules
    if not findings.visual_model or not isinstance(episode.raw, Recording):
        return None
    snapshots = ReconstructedFlight.from_recording(episode.raw, rules).create_snapshots()
    frames = snapshots[-_MAX_ANIMATION_SAMPLES:] if episode.success else snapshots[:_MAX_ANIMATION_SAMPLES]
    title = "A catch" if episode.success else f"A miss: {classify_miss(episode.raw, rules)}"
    excerpt = f", its {'last' if episode.success else 'first'} {len(frames) / SAMPLE_RATE:g} s" * (
        len(frames) < len(snapshots)
    )
    return Animation(
        title,
        f"{episode.label.capitalize()}{excerpt}, at half speed.",
        render_animation(findings.visual_model, frames[::2]),
    )
