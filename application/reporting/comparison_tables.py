"""Formats a `Comparison` as tables of text, for the terminal, HTML and LaTeX."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import attrs

from application.reporting.comparison import METRICS, RATES, STEPS, Aggregate, Comparison
from domain.explanation.intervals import Estimate
from domain.seed_statistics import MIN_SEED_COUNT

METRIC_TITLES = dict(zip(METRICS, ("Success", "First attempt", "Return", "Steps to threshold"), strict=True))

_INTERVAL_NOTE = f"Brackets: 95 % stratified bootstrap intervals, given from {MIN_SEED_COUNT} seeds."


class Cell(NamedTuple):
    value: str
    interval: str = ""  # in parentheses


@attrs.frozen
class TextRow:
    labels: Sequence[str]  # may hold the user's text
    cells: Sequence[Cell]


@attrs.frozen
class TextTable:
    headings: Sequence[str]  # of the labels, then of the cells
    rows: Sequence[TextRow]
    note: str


def tabulate_aggregates(comparison: Comparison) -> TextTable:
    """Return one row per variant, with its interquartile means."""
    rows: dict[tuple[str, str], dict[str, Aggregate]] = {}
    for aggregate in comparison.aggregates:
        rows.setdefault((aggregate.panel, aggregate.variant), {})[aggregate.metric] = aggregate
    metrics = [metric for metric in METRICS if any(metric in row for row in rows.values())]
    sources = {(group.panel, group.variant): group.source for group in comparison.groups}
    has_one_source = len(set(sources.values())) == 1
    headings = [
        *("", *["Scored by"] * (not has_one_source), "Runs"),
        *(METRIC_TITLES[metric] + ", %" * (metric in RATES) for metric in metrics),
        *["Reached"] * (STEPS in metrics),
    ]
    text_rows = [
        TextRow(
            [_label_row(comparison, *key), *[sources.get(key, "")] * (not has_one_source)], _format_cells(row, metrics)
        )
        for key, row in rows.items()
    ]
    scored_by = f" Scored by: {comparison.groups[0].source}." if has_one_source else ""
    note = f"Interquartile means over the seeds. {_INTERVAL_NOTE}{scored_by}{_describe_thresholds(comparison)}"
    return TextTable(headings, text_rows, note)


def tabulate_improvements(comparison: Comparison) -> TextTable:
    """Return one row per pair of variants, with the probabilities that the first is better."""
    rows: dict[tuple[str, str], dict[str, Cell]] = {}
    for item in comparison.improvements:
        row = rows.setdefault((_label_row(comparison, item.panel, item.variant), item.baseline), {})
        row[item.metric] = _format_estimate(item.probability, "{:.2f}".format)
    metrics = [metric for metric in METRICS if any(metric in row for row in rows.values())]
    return TextTable(
        ["X", "Y", *(METRIC_TITLES[metric] for metric in metrics)],
        [TextRow(labels, [row.get(metric, Cell("-")) for metric in metrics]) for labels, row in rows.items()],
        f"The probability that a run of X is better than a run of Y; a tie counts half. {_INTERVAL_NOTE}",
    )


def join_labels(panel: str, variant: str) -> str:
    return ": ".join(filter(None, (panel, variant)))


def _label_row(comparison: Comparison, panel: str, variant: str) -> str:
    """Omit the name of the only panel."""
    has_other_panels = any(group.panel != panel for group in comparison.groups)
    return join_labels(panel, variant) if has_other_panels else variant or panel


def _describe_thresholds(comparison: Comparison) -> str:
    labels = {group.panel: group.threshold.label for group in comparison.groups if group.threshold}
    if not labels:
        return ""
    is_uniform = len(set(labels.values())) == 1
    thresholds = dict.fromkeys(label if is_uniform else f"{label} on {panel}" for panel, label in labels.items())
    return (
        f" Threshold: {', '.join(thresholds)} in a test. A run that has not reached it is censored at its last test, "
        "and > marks a lower bound."
    )


def _format_cells(aggregates: Mapping[str, Aggregate], metrics: Sequence[str]) -> list[Cell]:
    run_count = max(aggregate.run_count for aggregate in aggregates.values())
    cells = [Cell(str(run_count))]
    cells += (
        _format_aggregate(aggregates[metric], run_count) if metric in aggregates else Cell("-") for metric in metrics
    )
    if STEPS in metrics:
        steps = aggregates.get(STEPS)
        cells.append(Cell(f"{steps.run_count - steps.censored_count} of {steps.run_count}" if steps else "-"))
    return cells


def _format_aggregate(aggregate: Aggregate, row_run_count: int) -> Cell:
    def format_number(value: float) -> str:
        if aggregate.metric in RATES:
            return f"{100 * value:.1f}"
        return f"{value:,.0f}" if aggregate.metric == STEPS or abs(value) >= 1000 else f"{value:.4g}"

    value, interval = _format_estimate(aggregate.iqm, format_number)
    count_note = f", n = {aggregate.run_count}" * (aggregate.run_count < row_run_count)
    return Cell("> " * aggregate.is_lower_bound + value + count_note, interval)


def _format_estimate(estimate: Estimate, format_number: Callable[[float], str]) -> Cell:
    value, low, high = ("∞" if math.isinf(number) else format_number(number) for number in estimate)
    return Cell(value, "" if math.isnan(estimate.low) else f"({low} to {high})")
