"""Shows the outcome of a step's job."""

from nicegui import ui

from application.monitoring.job import Job
from entrypoints.web_ui.state import WebUiState
from entrypoints.web_ui.widgets import (
    format_duration,
    redraw_on_change,
    render_box,
    render_card_title,
    render_hint,
    render_image,
    render_table,
)


def render_outcome(ui_state: WebUiState, job: Job) -> None:
    assert job.outcome
    outcome = job.outcome
    with render_box(f"outcome {outcome.status}"):
        ui.label("Paused." if job.paused else outcome.headline).classes("name")
        for line in outcome.lines:
            ui.label(line)
        for check in sorted(outcome.checks, key=lambda check: check.ok):
            with render_box("check"):
                ui.icon("check_circle" if check.ok else "error", color="positive" if check.ok else "negative")
                with ui.element():
                    ui.label(check.name[:1].upper() + check.name[1:]).classes("name")
                    ui.label(check.detail)
        for text, file in outcome.files.items():
            ui.link(text, ui_state.register_file_url(file), new_tab=True)


def render_outcome_details(ui_state: WebUiState, step: str) -> None:
    """Render the image and the table of the step's outcome, which are too wide for the form."""

    def show_details() -> None:
        if (job := ui_state.find_result(step)) and (outcome := job.outcome) and (outcome.image or outcome.table):
            with render_box("card"):
                render_card_title("Result")
                if outcome.image:
                    with render_box("figure"):
                        render_image(outcome.image, outcome.headline)
                if outcome.table:
                    render_table(outcome.table[0], outcome.table[1:])

    redraw_on_change(ui_state, "", lambda: ui_state.find_result(step), show_details)


def render_job_progress(ui_state: WebUiState, step: str) -> None:
    """Render the progress and the time left while a job of `step` runs."""

    def get_progress() -> tuple[str, float, str] | None:
        if not ((job := ui_state.board.running_job) and job.request.step == step and (progress := job.progress)):
            return None
        time_left = "" if job.seconds_left is None else f"Time left: {format_duration(job.seconds_left)}."
        return f"{progress.task}: {progress.fraction:.0%}", progress.fraction, f"{progress.detail} {time_left}".strip()

    def show_progress() -> None:
        if progress := get_progress():
            with render_box("running"):
                ui.label(progress[0]).classes("name")
                ui.linear_progress(progress[1], show_value=False, size="8px").props("rounded instant-feedback")
                render_hint(progress[2])

    redraw_on_change(ui_state, "", get_progress, show_progress)
