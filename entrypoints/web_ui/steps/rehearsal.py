"""The panel in which the operator follows a rehearsal."""

import asyncio
import functools

from nicegui import ui

from application.monitoring.rehearsal_status import STAGES, DiagnosedMiss, RehearsalStatus
from entrypoints.web_ui.state import WebUiState
from entrypoints.web_ui.widgets import (
    Cell,
    format_duration,
    redraw_on_change,
    render_box,
    render_button,
    render_card_title,
    render_hint,
    render_table,
)


def render_rehearsal_panel(ui_state: WebUiState) -> None:
    def get_key() -> object:
        return (details := ui_state.curve_details) and details.rehearsal and (details.run, details.rehearsal)

    def show_panel() -> None:
        if not ((details := ui_state.curve_details) and (status := details.rehearsal)):
            return
        with render_box("card rehearsal"):
            render_card_title(f"Rehearsal “{details.run.name}”", status.origin)
            get_progress = functools.partial(_get_progress, ui_state, status)
            redraw_on_change(ui_state, "form", get_progress, lambda: _show_progress(status, *get_progress()))
            if status.misses:
                render_table(("Miss", "Diagnosis", ""), (_build_row(ui_state, status, miss) for miss in status.misses))

    redraw_on_change(ui_state, "", get_key, show_panel)


def _get_progress(ui_state: WebUiState, status: RehearsalStatus) -> tuple[str, str]:
    """Return the stage and the time left. Both are empty unless the rehearsal is running."""
    if not ((job := ui_state.board.running_job) and job.request.training_run):
        return "", ""
    stage = status.infer_stage(job.progress.task if job.progress else "", is_connected=job.is_connected)
    parts = []
    if stage == "Practice" and job.seconds_left is not None:
        parts.append(f"{format_duration(job.seconds_left)} of practice")
    if status.robot_seconds_left:
        parts.append(f"{format_duration(status.robot_seconds_left)} on the robot")
    return stage, f"Time left, at most: {', then '.join(parts)}." if parts else "Time left: known after an episode."


def _show_progress(status: RehearsalStatus, stage: str, time_left: str) -> None:
    if stage:
        with render_box("stages"):
            for name in STAGES:
                ui.label(name).props("aria-current=step" if name == stage else "")
    elif status.verdict:
        ui.label(status.verdict).classes("verdict proven" if status.is_proven else "verdict")
    ui.label(
        f"Robot episodes left: {status.remaining_count}. Trials caught: {status.catch_count} of {status.trial_count}."
    )
    render_hint(time_left or "It is unfinished, so there is no verdict yet." * (not status.verdict))


def _build_row(ui_state: WebUiState, status: RehearsalStatus, miss: DiagnosedMiss) -> list[Cell]:
    async def replay_miss() -> None:
        ui_state.show_frames(await asyncio.to_thread(status.build_replay, miss), miss.label)
        ui.run_javascript("document.querySelector('.view').scrollIntoView({block: 'center'})")

    def render_diagnosis() -> None:
        ui.label(miss.cause.capitalize()).classes("name")
        render_hint(miss.explanation)

    def render_replay_button() -> None:
        render_button("Replay", replay_miss, primary=False).props["aria-label"] = f"Replay {miss.label}"

    return [miss.label.capitalize(), render_diagnosis, render_replay_button]
