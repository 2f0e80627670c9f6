"""The Watch, Evaluate, Compare and Export steps."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path

from nicegui import ui

from application.monitoring.job import JobOutcome, JobRequest
from application.monitoring.target import ExecutionTarget
from application.rates import format_rate
from application.workspace import EvaluationListing, RunListing
from domain.errors import InputError
from domain.game.recording import ORIGINS
from domain.statistics import compute_wilson_interval
from entrypoints.web_ui.actions import results
from entrypoints.web_ui.state import WebUiState
from entrypoints.web_ui.steps.components import bind_control, render_introduction, render_run_form, render_select
from entrypoints.web_ui.widgets import (
    Cell,
    redraw_on_change,
    render_badge,
    render_box,
    render_card_title,
    render_hint,
    render_job_button,
    render_table,
)
from entrypoints.wiring.web_ui import RunStatusReader

_WATCH_EPISODE_COUNT = 5
_ROBOT_EPISODE_COUNTS, _SIMULATED_EPISODE_COUNTS = (50, 1, 10, 20), (500, 20, 100)
_ORIGIN_PHRASES = {
    "simulated": "in the simulator, on its own rig",
    "virtual": "on the virtual NAO",
    "real": "on the real robots",
}


def render_watch_step(ui_state: WebUiState) -> None:
    def render_actions() -> None:
        assert ui_state.run
        text = "Film an episode" if ui_state.run.settings.env else f"Play {_WATCH_EPISODE_COUNT} episodes"
        action = functools.partial(results.play_policy, episodes=_WATCH_EPISODE_COUNT)
        _render_run_button(ui_state, "Watch", "Playing", text, "play_arrow", action)

    render_introduction("See what it has learned", "Its policy plays in the simulator, at true speed. No robot moves.")
    render_run_form(ui_state, render_actions)


def render_evaluate_step(ui_state: WebUiState) -> None:
    def render_actions() -> None:
        assert ui_state.run
        run, env = ui_state.run.path, ui_state.run.settings.env
        is_on_robots = ui_state.target.has_robots and not env
        counts = _ROBOT_EPISODE_COUNTS if is_on_robots else _SIMULATED_EPISODE_COUNTS

        def create_request() -> JobRequest:
            target = ui_state.get_valid_target() if is_on_robots else ExecutionTarget()
            directories = {origin: RunStatusReader(run).find_next_evaluation_directory(origin) for origin in ORIGINS}
            episode_count = ui_state.choices.get_option("evaluation_episodes", counts)
            return _create_evaluation_request(target, run, episode_count, directories)

        render_select(ui_state, "Episodes", "evaluation_episodes", {count: str(count) for count in counts})
        render_job_button(ui_state, "Evaluate", "straighten", create_request)
        render_hint(f"It plays {env or _ORIGIN_PHRASES[ui_state.choices.origin]}.")

    render_introduction("How good is it?", "It plays new episodes without exploration. This is the figure to quote.")
    render_run_form(ui_state, render_actions)


def render_evaluation_list(ui_state: WebUiState) -> None:
    def show_evaluations() -> None:
        if (details := ui_state.run_details) and details.evaluations:
            with render_box("card evaluations"):
                render_card_title(f"Evaluations of “{details.run.name}”")
                rows = (_build_evaluation_row(ui_state, details.run, listing) for listing in details.evaluations)
                render_table(("Date", "Where", "Result", "Remarks"), rows)

    def get_key() -> object:
        return (details := ui_state.run_details) and (details.run, details.evaluations)

    redraw_on_change(ui_state, "", get_key, show_evaluations)


def render_compare_step(ui_state: WebUiState) -> None:
    def list_compared_runs() -> list[RunListing]:
        runs = [run for run in ui_state.workspace_index.runs if run.path.name in ui_state.choices.compared]
        return runs or ([ui_state.run] if ui_state.run else [])

    def toggle_run(name: str, is_checked: bool) -> None:
        other_names = [run.path.name for run in list_compared_runs() if run.path.name != name]
        ui_state.set_choice("compared", (*other_names, name) if is_checked else tuple(other_names))

    def is_compared(name: str) -> bool:
        return any(run.path.name == name for run in list_compared_runs())

    def create_request() -> JobRequest:
        if not (runs := list_compared_runs()):
            raise InputError("There is no run yet. Train one first.")
        action = functools.partial(results.create_report, runs=[run.path for run in runs])
        return JobRequest("Compare", "Reporting", action, ExecutionTarget())

    def show_runs() -> None:
        for run in ui_state.workspace_index.runs:
            name, settings = run.path.name, run.settings
            with render_box("run"):
                get_value, set_value = functools.partial(is_compared, name), functools.partial(toggle_run, name)
                bind_control(ui_state, ui.checkbox(name), get_value, set_value)
                with render_box("heading"):
                    render_badge(run.origin)
                    render_hint(
                        f"{settings.env or settings.rig_name + ' rig'}, {settings.preset}, seed {settings.seed}"
                    )

    render_introduction(
        "Understand and compare", "A report shows curves, films and why it misses. Tick several runs to compare them."
    )
    redraw_on_change(ui_state, "runs", lambda: [run.path for run in ui_state.workspace_index.runs], show_runs)
    render_job_button(ui_state, "Make the report", "insights", create_request)


def render_export_step(ui_state: WebUiState) -> None:
    def render_actions() -> None:
        with render_box("buttons"):
            for text, icon, action in (
                ("The policy", "memory", results.export_policy),
                ("Figures and tables", "table_chart", results.export_figures),
                ("Demonstrations", "dataset", results.export_demonstrations),
            ):
                _render_run_button(ui_state, "Export", "Exporting", text, icon, action)

    render_introduction(
        "Take it with you", "The policy as ONNX, figures as SVG and PDF, tables as CSV, demonstrations for LeRobot."
    )
    render_run_form(ui_state, render_actions)


def render_output_list(ui_state: WebUiState) -> None:
    def show_outputs() -> None:
        if outputs := ui_state.workspace_index.outputs:
            with render_box("card downloads"):
                render_card_title("Downloads")
                for path in outputs:
                    ui.link(
                        f"{path}{'.zip' * path.is_dir()}", f"{ui_state.register_file_url(path)}?download=true", True
                    )

    redraw_on_change(ui_state, "", lambda: ui_state.workspace_index.outputs, show_outputs)


def _render_run_button(
    ui_state: WebUiState, step: str, title: str, text: str, icon: str, action: Callable[..., JobOutcome]
) -> None:
    """Render a button that calls `action` with the selected run, and without robots."""
    assert ui_state.run
    run = ui_state.run.path
    request = JobRequest(step, title, functools.partial(action, run=run), ExecutionTarget(), scored_run=run)
    render_job_button(ui_state, text, icon, lambda: request)


def _create_evaluation_request(
    target: ExecutionTarget, run: Path, episode_count: int, directories: Mapping[str, Path]
) -> JobRequest:
    action = functools.partial(results.evaluate_policy, run=run, episodes=episode_count, directories=directories)
    return JobRequest("Evaluate", "Evaluating", action, target, resumable=target.has_robots, scored_run=run)


def _build_evaluation_row(ui_state: WebUiState, run: Path, listing: EvaluationListing) -> list[Cell]:
    count, success_count = listing.episode_count, listing.success_count

    def create_request() -> JobRequest:
        assert listing.directory
        directories = dict.fromkeys(ORIGINS, listing.directory)
        return _create_evaluation_request(ui_state.get_valid_target(), run, listing.planned_count, directories)

    def render_result() -> None:
        if success_count is None:
            ui.label(f"Mean return {listing.mean_return:.1f} in {count}")
        elif count:
            low, high = map(format_rate, compute_wilson_interval(success_count, count))
            ui.label(f"{success_count} of {count}: {format_rate(success_count / count)}").classes("name")
            render_hint(f"95%: {low} to {high}")

    def render_remarks() -> None:
        is_unfinished = count < listing.planned_count
        remarks = [f"{key} = {value}" for key, value in listing.changes.items()]
        remarks += [f"unfinished: {listing.planned_count} planned"] * is_unfinished
        render_hint(", ".join(remarks + ["trained since"] * listing.is_outdated))
        if is_unfinished and not listing.is_outdated and listing.origin == ui_state.choices.origin:
            render_job_button(ui_state, "Finish it", None, create_request, primary=False)

    def render_date() -> None:
        ui.label(f"{listing.time.astimezone():%Y-%m-%d}" if listing.time else "Unknown").classes("number")
        render_hint(f"{listing.time.astimezone():%H:%M}" if listing.time else "")

    return [render_date, functools.partial(render_badge, listing.origin), render_result, render_remarks]
