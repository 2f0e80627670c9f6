"""The learning curve chart."""

from typing import Any

from nicegui import ui

from application.workspace import RunDetails
from entrypoints.web_ui.state import WebUiState
from entrypoints.web_ui.widgets import redraw_on_change, render_card_title, render_hint

_BLUE, _GRID = "#1f66c1", {"stroke": "#e8ebf0", "width": 1}


def render_curve(ui_state: WebUiState) -> None:
    def get_key() -> object:
        details = ui_state.curve_details
        return details and (details.run, details.is_success_rate, _build_table(details))

    redraw_on_change(ui_state, "card", get_key, lambda: _show_curve(ui_state.curve_details))


def _show_curve(details: RunDetails | None) -> None:
    render_card_title("Learning curve", details.origin if details else "")
    if not details or not (table := _build_table(details))[0]:
        render_hint("It appears once a run has trained.")
        return
    ui.uplot(_build_chart_options(details.is_success_rate), table).classes("curve")
    measure_name = "Successes" if details.is_success_rate else "Return"
    render_hint(f"{measure_name} of “{details.run.name}” by training step. Line: with exploration noise. Rings: tests.")


def _build_table(details: RunDetails) -> list[list[float | None]]:
    """Return uPlot's columns: steps, training mean, lower bound, upper bound, and test mean."""
    training_points, test_points = (
        dict(zip(curve.steps.tolist(), curve.estimates.tolist(), strict=True))
        for curve in (details.training, details.tests)
    )
    steps = sorted({*training_points, *test_points})
    columns = ((training_points, 0), (training_points, 1), (training_points, 2), (test_points, 0))
    return [
        [*steps],
        *([points[step][index] if step in points else None for step in steps] for points, index in columns),
    ]


def _build_chart_options(is_success_rate: bool) -> dict[str, Any]:
    axis = {"stroke": "#5b6676", "grid": _GRID, "ticks": {"show": False}, "font": "12px system-ui"}
    step_formatter = "(_, values) => values.map((v) => (v < 1000 ? v : `${v / 1000}k`))"
    percent_formatter = (
        {":values": "(_, values) => values.map((v) => `${Math.round(100 * v)}%`)"} if is_success_rate else {}
    )
    band_edge = {"width": 0, "spanGaps": True, "points": {"show": False}}
    return {
        "legend": {"show": False},
        "cursor": {"show": False},
        "scales": {
            "x": {"time": False, ":range": "(plot) => [0, 1.02 * plot.data[0].at(-1)]"},
            "y": {"range": [0, 1.04]} if is_success_rate else {},
        },
        "axes": [{**axis, "size": 26, ":values": step_formatter}, {**axis, "size": 46, **percent_formatter}],
        "series": [
            {},
            {"stroke": _BLUE, "width": 2, "spanGaps": True, "points": {"size": 4, "fill": _BLUE}},
            band_edge,
            band_edge,
            {"stroke": _BLUE, ":paths": "() => null", "points": {"show": True, "size": 8, "width": 1.5}},
        ],
        "bands": [{"series": [3, 2], "fill": _BLUE + "2e"}],
    }
