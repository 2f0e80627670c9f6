"""A study's figures and tables. Each panel is a task, and each colour a variant."""

import textwrap
from collections.abc import Callable, Iterator, Sequence

import attrs
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from adapters.report.comparison_figures import iterate_comparison_figures
from adapters.report.figure import ReportFigure, create_panels, get_color
from adapters.report.provenance_table import build_provenance_table
from application.reporting.comparison import Comparison
from application.studies.results import (
    RunOutcome,
    Summary,
    VariantResults,
    compute_iqm_curve,
    compute_moving_mean,
    extract_test_series,
    stack_series,
    summarize_variant,
)
from application.studies.settings import MEASURES, StudySettings
from domain.arrays import Floats

_Rows = list[tuple[object, ...]]

_PANEL_WIDTH, _HEIGHT = 5.2, 4.4  # inches
_LEGEND_WIDTH = 50  # characters that fit under a panel
_LINE_STYLES = ("-", "--", ":", "-.")
_ORIGIN = "simulated"
_EPISODE_LABEL, _STEP_LABEL = "Training episode", "Steps of training"


def render_files(
    study: StudySettings, variants: Sequence[VariantResults], comparison: Comparison
) -> Iterator[tuple[str, bytes]]:
    """Yield the name and content of each CSV, LaTeX, PNG and PDF file of `study`."""
    provenance = [(str(outcome.run), outcome.provenance) for result in variants for outcome in result.outcomes]
    for report_figure in (
        _build_summary_table(study, variants),
        _build_run_table(variants),
        build_provenance_table(_ORIGIN, dict(provenance).items()),
        *iterate_comparison_figures(comparison, ("panel", "variant"), study.figures),
        *(_build_figure(kind, study, variants) for kind in study.figures if kind in _FIGURE_KINDS),
    ):
        for extension, content in report_figure.iterate_files(("png", "pdf")):
            yield f"{report_figure.name}.{extension}", content


def _plot_curves(axes: Axes, study: StudySettings, variants: Sequence[VariantResults]) -> _Rows:
    return _plot_bands(
        axes,
        variants,
        [[compute_moving_mean(outcome.measured, study.window) for outcome in result.outcomes] for result in variants],
    )


def _plot_batches(axes: Axes, _study: StudySettings, variants: Sequence[VariantResults]) -> _Rows:
    rows = _plot_bands(
        axes, variants, [[outcome.demonstrations_per_batch for outcome in result.outcomes] for result in variants]
    )
    axes.set(ylabel="Demonstrated steps in a batch", ylim=(0, None))
    return rows


def _plot_bands(axes: Axes, variants: Sequence[VariantResults], series: Sequence[Sequence[Floats]]) -> _Rows:
    rows: _Rows = []
    for index, (result, seeds) in enumerate(zip(variants, map(stack_series, series), strict=True)):
        episodes, mean = np.arange(1, seeds.shape[1] + 1), seeds.mean(axis=0)
        deviation = seeds.std(axis=0, ddof=min(len(seeds) - 1, 1))
        axes.fill_between(episodes, mean - deviation, mean + deviation, color=get_color(index), alpha=0.16, linewidth=0)
        axes.plot(episodes, mean, color=get_color(index), label=result.variant)
        rows += [(result.variant, *point) for point in zip(episodes.tolist(), mean, deviation, strict=True)]
    _label_axes(axes, _EPISODE_LABEL)
    return rows


def _plot_tests(axes: Axes, study: StudySettings, variants: Sequence[VariantResults]) -> _Rows:
    rows: _Rows = []
    for index, result in enumerate(variants):
        curve = compute_iqm_curve(result.outcomes, study.measure)
        steps, iqm, low, high = curve.T
        axes.fill_between(steps, low, high, color=get_color(index), alpha=0.16, linewidth=0)
        axes.plot(steps, iqm, color=get_color(index), label=result.variant, marker="." if len(steps) == 1 else "")
        rows += [(result.variant, *point) for point in curve.tolist()]
    _label_axes(axes, _STEP_LABEL)
    return rows


def _plot_training_by_seed(axes: Axes, study: StudySettings, variants: Sequence[VariantResults]) -> _Rows:
    def compute_series(outcome: RunOutcome) -> tuple[Sequence[int], Floats]:
        return range(1, len(outcome.measured) + 1), compute_moving_mean(outcome.measured, study.window)

    return _plot_seeds(axes, variants, compute_series, _EPISODE_LABEL)


def _plot_tests_by_seed(axes: Axes, study: StudySettings, variants: Sequence[VariantResults]) -> _Rows:
    return _plot_seeds(axes, variants, lambda outcome: extract_test_series(outcome, study.measure), _STEP_LABEL)


def _plot_seeds(
    axes: Axes,
    variants: Sequence[VariantResults],
    get_series: Callable[[RunOutcome], tuple[Sequence[int], Floats]],
    x_label: str,
) -> _Rows:
    rows: _Rows = []
    for index, result in enumerate(variants):
        for seed_index, outcome in enumerate(result.outcomes):
            color = get_color(index if len(variants) > 1 else seed_index)
            line_style = _LINE_STYLES[seed_index % len(_LINE_STYLES)] if len(variants) > 1 else "-"
            positions, values = get_series(outcome)
            label = f"{result.variant} seed {outcome.seed}".strip()
            axes.plot(positions, values, color=color, linestyle=line_style, label=label)
            rows += [(result.variant, outcome.seed, *point) for point in zip(positions, values, strict=True)]
    _label_axes(axes, x_label)
    return rows


def _plot_boxes(axes: Axes, _study: StudySettings, variants: Sequence[VariantResults]) -> _Rows:
    means = [stack_series([outcome.measured for outcome in result.outcomes]).mean(axis=0) for result in variants]
    labels = [textwrap.fill(result.variant, max(56 // len(variants), 8), break_long_words=False) for result in variants]
    artists = axes.boxplot(
        means, tick_labels=labels, patch_artist=True, medianprops={"color": "black"}, flierprops={"markersize": 3}
    )
    for index, box in enumerate(artists["boxes"]):
        box.set_facecolor((get_color(index), 0.5))
    axes.grid(visible=False, axis="x")
    axes.tick_params("x", labelsize=9)
    return [
        (result.variant, *point)
        for result, values in zip(variants, means, strict=True)
        for point in enumerate(values, 1)
    ]


def _label_axes(axes: Axes, x_label: str) -> None:
    axes.set(xlabel=x_label, xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    handles, names = axes.get_legend_handles_labels()
    if names:
        columns = 2 if max(map(len, names)) <= _LEGEND_WIDTH // 2 else 1
        names = [textwrap.fill(name, _LEGEND_WIDTH) for name in names]
        axes.legend(handles, names, loc="upper center", bbox_to_anchor=(0.5, -0.18), ncols=columns, fontsize=9)


@attrs.frozen
class _FigureKind:
    draw: Callable[[Axes, StudySettings, Sequence[VariantResults]], _Rows]
    columns: tuple[str, ...]
    caption: str


_BAND_COLUMNS = ("episode", "mean", "deviation")
_FIGURE_KINDS = {
    "curves": _FigureKind(
        _plot_curves, _BAND_COLUMNS, "Moving mean of {window} episodes; mean ± standard deviation over {seeds}."
    ),
    "seeds": _FigureKind(
        _plot_training_by_seed, ("seed", "episode", "moving_mean"), "Moving mean of {window} episodes."
    ),
    "boxes": _FigureKind(_plot_boxes, ("episode", "mean"), "The training episodes, each as its mean over {seeds}."),
    "batches": _FigureKind(_plot_batches, _BAND_COLUMNS, "Mean ± standard deviation over {seeds}."),
    "tests": _FigureKind(
        _plot_tests,
        ("training_steps", "iqm", "ci95_low", "ci95_high"),
        "Tests: interquartile mean over {seeds}. Bands: 95 % bootstrap intervals.",
    ),
}
# Replacements for a study whose runs store tests but no training episodes.
_TEST_ONLY_KINDS = {
    "curves": _FIGURE_KINDS["tests"],
    "seeds": _FigureKind(_plot_tests_by_seed, ("seed", "training_steps", "mean"), "The mean of each test."),
}


def _build_figure(name: str, study: StudySettings, variants: Sequence[VariantResults]) -> ReportFigure:
    outcomes = [outcome for result in variants for outcome in result.outcomes]
    is_test_only = any(outcome.tests and not len(outcome.measured) for outcome in outcomes)
    kind = (_FIGURE_KINDS | _TEST_ONLY_KINDS if is_test_only else _FIGURE_KINDS)[name]
    titles = list(dict.fromkeys(result.panel for result in variants))
    figure, panels = create_panels(len(titles), _HEIGHT)
    figure.set_figwidth(_PANEL_WIDTH * max(len(titles), 1.4))
    rows: _Rows = []
    for axes, title in zip(panels, titles, strict=True):
        axes.set(title=title, ylabel=MEASURES[study.measure])
        rows += [
            (title, *cells)
            for cells in kind.draw(axes, study, [result for result in variants if result.panel == title])
        ]
    counts = sorted({len(result.outcomes) for result in variants})
    seeds = " or ".join(map(str, counts)) + (" seed" if counts == [1] else " seeds")
    caption = kind.caption.format(window=study.window, seeds=seeds)
    figure.suptitle(study.title, x=0.01, horizontalalignment="left", fontweight="bold", wrap=True)
    figure.supxlabel(caption, x=0.01, horizontalalignment="left", fontsize=9)
    return ReportFigure(name, _ORIGIN, study.title, caption, figure, ("panel", "variant", *kind.columns), rows)


def _build_summary_table(study: StudySettings, variants: Sequence[VariantResults]) -> ReportFigure:
    fields = list(attrs.fields_dict(Summary))
    labels, estimates = fields[:3], fields[3:]
    columns = [*labels, *(name + part for name in estimates for part in ("", "_ci95_low", "_ci95_high"))]
    rows = []
    for summary in (summarize_variant(result, study) for result in variants):
        cells = [getattr(summary, name) or ("", "", "") for name in estimates]
        rows.append([summary.panel, summary.variant, summary.runs, *(cell for triple in cells for cell in triple)])
    return ReportFigure("summary", _ORIGIN, "", "", None, columns, rows)


def _build_run_table(variants: Sequence[VariantResults]) -> ReportFigure:
    columns = (
        *("panel", "variant", "seed", "episodes", "first_success", "evaluated_return", "evaluated_success", "run"),
        "first_attempt_rate",
    )
    rows = [
        (
            *(result.panel, result.variant, outcome.seed, len(outcome.measured), outcome.first_success),
            *(outcome.evaluation.mean_return, outcome.evaluation.success_rate, str(outcome.run)),
            outcome.evaluation.first_attempt_rate,
        )
        for result in variants
        for outcome in result.outcomes
    ]
    return ReportFigure("runs", _ORIGIN, "", "", None, columns, rows)
