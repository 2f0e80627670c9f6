"""The Rig and Calibrate steps."""

import asyncio
import functools
from pathlib import Path

import attrs
from nicegui import ui

from application.monitoring.job import JobRequest
from application.monitoring.message_rewriting import MEASUREMENT_LABELS
from application.monitoring.rig_preview import RigPreview, parse_measurements, preview_rig
from application.settings.schema import Settings
from application.setup import compute_measurements
from application.setup_measurements import Measurements
from domain.errors import InputError
from entrypoints.jobs import workspace
from entrypoints.web_ui.actions import preparation
from entrypoints.web_ui.state import WebUiState
from entrypoints.web_ui.steps.components import Options, bind_control, render_introduction, render_select
from entrypoints.web_ui.steps.outcomes import render_job_progress
from entrypoints.web_ui.widgets import (
    redraw_on_change,
    render_box,
    render_card_title,
    render_hint,
    render_image,
    render_job_button,
)

_DRAWING_INTERVAL = 0.3  # s


def render_rig_step(ui_state: WebUiState) -> None:
    def create_request() -> JobRequest:
        file = workspace.find_unused_path(Path(), "rig", ".toml", ".png")
        measurements = parse_measurements(ui_state.choices.measurements)
        action = functools.partial(preparation.set_up_rig, measurements=measurements, file=file)
        target = ui_state.get_valid_target().switch_to_simulator()
        return JobRequest("Rig", "Setting up", action, target, output_file=file)

    def show_inputs(*, is_position: bool) -> None:
        fields, defaults = attrs.fields_dict(Measurements), compute_measurements(ui_state.settings.rig)
        for name in dict.fromkeys([*MEASUREMENT_LABELS, *fields]):
            if (fields[name].metadata["count"] > 1) == is_position:
                label = MEASUREMENT_LABELS.get(name, fields[name].metadata["question"])
                _render_measurement(ui_state, name, label, getattr(defaults, name))

    render_introduction(
        "Measure your rig",
        "A blank field keeps its grey value. Measure the cup inside, and the string up to the ball's surface.",
    )
    redraw_on_change(ui_state, "pair", lambda: ui_state.settings.rig, lambda: show_inputs(is_position=False))
    render_hint(
        "Hold the right forearm level, palm down. Type three numbers: forward, left and up from the wrist's centre. "
        "The observer's feet are measured from the learner's."
    )
    redraw_on_change(ui_state, "pair", lambda: ui_state.settings.rig, lambda: show_inputs(is_position=True))
    render_job_button(ui_state, "Save the rig", "straighten", create_request)


def render_drawing(ui_state: WebUiState) -> None:
    drawn_inputs: object = None

    async def update_drawing() -> None:
        nonlocal drawn_inputs
        inputs = (dict(ui_state.choices.measurements), ui_state.settings)
        # Drawing would compete with the control loop for the CPU.
        if inputs == drawn_inputs or ((job := ui_state.board.running_job) and job.request.commands_robots):
            return
        drawn_inputs, preview = inputs, await asyncio.to_thread(_create_preview, *inputs)
        if figure.is_deleted:
            return
        verdict.classes(replace="problem" if preview.problem else "quiet")
        verdict.text = preview.problem or "The ball fits, and the arm can carry the cup. Compare this with the robot."
        if preview.drawing:
            with figure.clear():
                render_image(preview.drawing, "The rig from the right, the front and above")

    with render_box("card"):
        render_card_title("The mount")
        figure, verdict = render_box("figure"), render_hint("Drawing…").props("aria-live=polite")
        ui.timer(_DRAWING_INTERVAL, update_drawing)


def render_calibrate_step(ui_state: WebUiState) -> None:
    def list_sources() -> Options:
        index = ui_state.workspace_index
        runs = {str(run.path): f"The run {run.path.name} ({run.origin})" for run in index.runs if not run.settings.env}
        return runs | {name: name for name in index.episode_files} or {"": "None yet"}

    def create_request() -> JobRequest:
        if not (source := ui_state.choices.get_option("calibration_source", list_sources())):
            raise InputError("There are no episodes yet. Record some first.")
        action = functools.partial(preparation.calibrate_model, source=Path(source))
        return JobRequest("Calibrate", "Calibrating", action, ui_state.get_valid_target().switch_to_simulator())

    render_introduction(
        "Fit the simulator", "This fits the rig to recorded episodes, and plots predicted against recorded paths."
    )
    render_select(ui_state, "Episodes", "calibration_source", list_sources)
    render_job_button(ui_state, "Calibrate", "tune", create_request)
    render_hint("A rehearsal calibrates by itself. Use this to see how well the simulator matches your rig.")
    render_job_progress(ui_state, "Calibrate")


def _render_measurement(ui_state: WebUiState, name: str, label: str, default: bool | float | tuple[float, ...]) -> None:
    def set_text(text: str) -> None:
        ui_state.set_choice("measurements", ui_state.choices.measurements | {name: text})

    control: ui.select | ui.input
    if isinstance(default, bool):
        options = {"": f"({'yes' if default else 'no'})", "yes": "Yes", "no": "No"}
        control = ui.select(options, label=label).props("behavior=menu")
    else:
        numbers = default if isinstance(default, tuple) else (default,)
        control = ui.input(label, placeholder=" ".join(f"{number:g}" for number in numbers))
    control.props("outlined dense stack-label")
    bind_control(ui_state, control, lambda: ui_state.choices.measurements.get(name, ""), set_text)


def _create_preview(measurements: dict[str, str], settings: Settings) -> RigPreview:
    from entrypoints.wiring.rigs import draw_rig  # deferred, because it imports matplotlib

    return preview_rig(measurements, settings, draw_rig)
