"""Renders the HTML report of a hyperparameter search."""

import json

from adapters.report import tuning_figures
from adapters.report.figure import apply_style
from adapters.report.page import render_template
from application.tuning.space import Choices, Interval, flatten_settings
from application.tuning.summary import TuningSummary
from application.tuning.trial import select_search_trials


def render_tuning(summary: TuningSummary, name: str) -> bytes:
    assert summary.best
    plan, start = summary.plan, flatten_settings(summary.plan.start)
    with apply_style():
        return render_template(
            "tuning.html.jinja",
            name=name,
            summary=summary,
            trials=select_search_trials(summary.trials),
            changes=[(key, start[key], value) for key, value in plan.find_changes(summary.best.point).items()],
            space={key: _format_extent(dimension) for key, dimension in plan.space.items()},
            figures=tuning_figures,
            format_value=json.dumps,
        )


def _format_extent(dimension: Interval | Choices) -> str:
    if isinstance(dimension, Choices):
        return " or ".join(map(json.dumps, dimension.choices))
    return f"{dimension.low:g} to {dimension.high:g}" + ", on a log scale" * dimension.log
