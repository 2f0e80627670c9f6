"""The tables and interval plots of a comparison over seeds, for a study or a report."""

import math
import textwrap
from collections.abc import Collection, Iterator, Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from adapters.report.figure import COLORS, FIGURE_WIDTH, GRAY, ReportFigure
from application.reporting.comparison import METRICS, RATES, STEPS, Comparison
from application.reporting.comparison_tables import METRIC_TITLES, tabulate_aggregates, tabulate_improvements
from domain.explanation.intervals import Estimate

_Key = tuple[str, str, str]  # panel, row label, metric

_LINE_HEIGHT, _PANEL_MARGIN, _MAX_HEIGHT = 0.18, 0.7, 100  # inches
_LABEL_WIDTH = 34  # characters
_INTERVAL_COLUMNS = ("ci95_low", "ci95_high")


def iterate_comparison_figures(
    comparison: Comparison, label_columns: tuple[str, str], figure_names: Collection[str]
) -> Iterator[ReportFigure]:
    """Yield the tables "scores", "iqm" and, for several variants, "improvement". Plot those in `figure_names`.

    `label_columns` names the CSV columns of the panel and the variant.
    """
    origin = comparison.origin
    score_rows = [
        (group.panel, group.variant, seed, metric, score.value, int(score.is_censored))
        for group in comparison.groups
        for seed, scores in group.scores.items()
        for metric, score in scores.items()
    ]
    yield ReportFigure(
        "scores", origin, "", "", None, (*label_columns, "seed", "metric", "value", "censored"), score_rows
    )

    groups = {(group.panel, group.variant): group for group in comparison.groups}
    rows = []
    for item in comparison.aggregates:
        group = groups.get((item.panel, item.variant))
        basis = group and (group.threshold.label if group.threshold and item.metric == STEPS else group.source)
        counts = item.run_count, item.censored_count
        rows.append((item.panel, item.variant, item.metric, basis, *counts, *item.iqm, int(item.is_lower_bound)))
    columns = (*label_columns, "metric", "basis", "runs", "censored_runs", "iqm", *_INTERVAL_COLUMNS, "is_lower_bound")
    figure = _plot_aggregates(comparison) if "iqm" in figure_names else None
    table = tabulate_aggregates(comparison)
    yield ReportFigure("iqm", origin, "Interquartile means", table.note, figure, columns, rows, table)

    if comparison.improvements:
        figure = _plot_improvements(comparison) if "improvement" in figure_names else None
        table = tabulate_improvements(comparison)
        yield ReportFigure(
            *("improvement", origin, "Probability of improvement", table.note, figure),
            (*label_columns, "baseline", "metric", "probability", *_INTERVAL_COLUMNS),
            [(row.panel, row.variant, row.baseline, row.metric, *row.probability) for row in comparison.improvements],
            table,
        )


def _plot_aggregates(comparison: Comparison) -> Figure:
    aggregates = {(item.panel, item.variant, item.metric): item for item in comparison.aggregates}
    groups = {(group.panel, group.variant): group for group in comparison.groups}
    figure, positions = _create_grid(list(aggregates))
    for (panel, variant, metric), (axes, row) in positions.items():
        scores = groups[panel, variant].list_scores(metric) if (panel, variant) in groups else []
        for is_censored, marker in ((False, "."), (True, ">")):
            values = [score.value for score in scores if score.is_censored == is_censored]
            axes.plot(values, [row + 0.3] * len(values), marker, color=GRAY, markersize=4)
        if metric == STEPS:
            axes.update_datalim([(0, row)])
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        elif metric in RATES:
            axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.locator_params("x", nbins=3)
    _draw_estimates(
        positions,
        {key: item.iqm for key, item in aggregates.items()},
        [key for key, item in aggregates.items() if item.is_lower_bound],
    )
    caption = "Interquartile means with 95 % bootstrap intervals. Dots: runs. Triangles: lower bounds (censored)."
    figure.supxlabel(caption, x=0.01, horizontalalignment="left", fontsize=9)
    return figure


def _plot_improvements(comparison: Comparison) -> Figure:
    estimates = {
        (item.panel, f"{item.variant} over {item.baseline}", item.metric): item.probability
        for item in comparison.improvements
    }
    figure, positions = _create_grid(list(estimates))
    for axes in figure.axes:
        axes.set(xlim=(-0.05, 1.05), xticks=[0, 0.5, 1])
    _draw_estimates(positions, estimates, ())
    caption = "Probability of improvement, with 95 % bootstrap intervals. 0.5 means no difference."
    figure.supxlabel(caption, x=0.01, horizontalalignment="left", fontsize=9)
    return figure


def _create_grid(keys: Sequence[_Key]) -> tuple[Figure, dict[_Key, tuple[Axes, int]]]:
    """Create axes for each panel and metric. Return the axes and the y coordinate of each key."""
    metrics = sorted({metric for *_, metric in keys}, key=METRICS.index)
    rows_by_panel: dict[str, dict[str, int]] = {}
    for panel, label, _ in keys:
        rows = rows_by_panel.setdefault(panel, {})
        rows.setdefault(label, len(rows))
    row_counts = [len(rows) for rows in rows_by_panel.values()]
    wrapped = {label: textwrap.fill(label, _LABEL_WIDTH, max_lines=5, placeholder="…") for _, label, _ in keys}
    lines_per_row = max(2, *(text.count("\n") + 1 for text in wrapped.values()))
    height = _LINE_HEIGHT * lines_per_row * sum(row_counts) + _PANEL_MARGIN * (len(row_counts) + 1)
    figure = Figure(figsize=(FIGURE_WIDTH, min(height, _MAX_HEIGHT)), layout="constrained")
    grid = figure.add_gridspec(len(row_counts), len(metrics), height_ratios=row_counts)
    positions: dict[_Key, tuple[Axes, int]] = {}
    for panel_index, (panel, rows) in enumerate(rows_by_panel.items()):
        labels = [wrapped[label] for label in rows]
        heading = panel
        for column, metric in enumerate(metrics):
            if metric_keys := [key for key in keys if (key[0], key[2]) == (panel, metric)]:
                axes = figure.add_subplot(grid[panel_index, column])
                axes.set(title=f"{heading}\n{METRIC_TITLES[metric]}".strip(), ylim=(len(rows) - 0.4, -0.5))
                axes.set_yticks(range(len(rows)), labels, fontsize=9)
                axes.grid(visible=False, axis="y")
                positions |= {key: (axes, rows[key[1]]) for key in metric_keys}
                heading, labels = "", [""] * len(rows)  # only the first axes of a panel show them
    return figure, positions


def _draw_estimates(
    positions: Mapping[_Key, tuple[Axes, int]], estimates: Mapping[_Key, Estimate], lower_bounds: Collection[_Key]
) -> None:
    """Draw an unbounded interval up to the edge of its axes."""
    for key, (axes, row) in positions.items():
        axes.plot(estimates[key].mean, row, ">" if key in lower_bounds else "D", color=COLORS[0], markersize=5)
        axes.update_datalim([(value, row) for value in estimates[key] if math.isfinite(value)])
    for key, (axes, row) in positions.items():
        _, low, high = estimates[key]
        if not math.isnan(low):
            limits = axes.set_xlim(axes.get_xlim())
            axes.hlines(row, low, min(high, limits[1]), color=COLORS[0], alpha=0.35, linewidth=7)
