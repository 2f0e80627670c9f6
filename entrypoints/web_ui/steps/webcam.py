"""The Webcam step."""

import functools
from collections.abc import Callable
from pathlib import Path

import attrs
from nicegui import ui
from nicegui.events import MouseEventArguments

from application.monitoring.job import JobOutcome, JobRequest
from application.settings.camera import BOARD_POSITION_CM, COLORS, SQUARE_MM, VIRTUAL_SOURCE
from application.setup_measurements import parse_answer
from domain.errors import InputError
from entrypoints.jobs import workspace
from entrypoints.web_ui.actions import preparation
from entrypoints.web_ui.state import WebUiState
from entrypoints.web_ui.steps.components import Options, render_introduction, render_select, render_text_input
from entrypoints.web_ui.steps.outcomes import render_job_progress
from entrypoints.web_ui.widgets import (
    encode_data_url,
    redraw_on_change,
    render_box,
    render_card_title,
    render_hint,
    render_job_button,
    start_job,
)

_BOARD_POSITION = " ".join(f"{value:g}" for value in BOARD_POSITION_CM)


def render_webcam_step(ui_state: WebUiState) -> None:
    choices = ui_state.choices

    def list_colors() -> Options:
        options = {"": "As in the settings", **{name: name.capitalize() for name in COLORS}}
        return options | {color: f"Picked: {color}" for color in [choices.camera_color] if color not in options}

    def create_board_request() -> JobRequest:
        return JobRequest("Webcam", "Drawing", preparation.write_board, ui_state.target.switch_to_simulator())

    def create_setup_request() -> JobRequest:
        file = workspace.find_unused_path(Path(), "camera", ".toml", ".png")
        action = functools.partial(
            preparation.set_up_camera,
            file=file,
            board_cm=parse_answer(choices.board_position or _BOARD_POSITION, 3),
            square_mm=parse_answer(choices.board_square or str(SQUARE_MM), 1),
        )
        return attrs.evolve(_create_request(ui_state, "Locating the camera", action), output_file=file)

    render_introduction("Track with a webcam", "A camera named here replaces the observer robot. No robot moves.")
    example = VIRTUAL_SOURCE if choices.origin == "virtual" else "0, or /dev/video0"
    with render_box("pair"):
        render_text_input(ui_state, "Camera", "camera_source", ui_state.settings.nao.camera.source or example)
        render_select(ui_state, "Ball colour", "camera_color", list_colors)
    create_view_request = functools.partial(_create_request, ui_state, "Viewing", preparation.view_camera)
    render_job_button(ui_state, "Show the view", "videocam", create_view_request)
    render_hint(
        "Before robots play, locate the camera with the printed board. Its centre is measured forward, left and up "
        "from between the learner's feet."
    )
    with render_box("pair"):
        render_text_input(ui_state, "Board's centre, cm", "board_position", _BOARD_POSITION)
        render_text_input(ui_state, "Square's side, mm", "board_square", f"{SQUARE_MM:g}")
    with render_box("buttons"):
        render_job_button(ui_state, "Get the board", "print", create_board_request, primary=False)
        render_job_button(ui_state, "Locate the camera", "my_location", create_setup_request, primary=False)
    render_job_progress(ui_state, "Webcam")


def render_camera_view(ui_state: WebUiState) -> None:
    def pick_color(event: MouseEventArguments) -> None:
        action = functools.partial(preparation.view_camera, pixel=(round(event.image_x), round(event.image_y)))
        start_job(ui_state, functools.partial(_create_request, ui_state, "Viewing", action))

    def get_image() -> bytes | None:
        return job.outcome.image if (job := ui_state.find_result("Webcam")) and job.outcome else None

    def show_view() -> None:
        render_card_title("The camera's view")
        if image := get_image():
            ui.interactive_image(encode_data_url(image), on_mouse=pick_color, events=["click"]).classes("camera")
        render_hint("Click the ball to take its colour." if image else "It appears after “Show the view”.")

    redraw_on_change(ui_state, "card", get_image, show_view)


def _create_request(ui_state: WebUiState, title: str, action: Callable[..., JobOutcome]) -> JobRequest:
    if not (target := ui_state.get_valid_target()).uses_camera:
        raise InputError("Enter the camera's number or device under “Camera”.")
    return JobRequest("Webcam", title, action, target, "none")
