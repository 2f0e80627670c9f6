"""The parts that every step shows: Stop button, job status, alarms, the last fault, and the robot's question."""

import functools
import time

from nicegui import ui

from application.monitoring.alarms import Alarm
from application.monitoring.job import JobRequest
from application.monitoring.messages import ReplyCommand
from domain.errors import InputError
from entrypoints.web_ui.actions import preparation
from entrypoints.web_ui.state import WebUiState
from entrypoints.web_ui.widgets import (
    ORIGIN_LABELS,
    redraw_on_change,
    render_box,
    render_button,
    render_job_button,
    start_job,
    update_on_change,
)

_ANSWER_DELAY = 0.5  # s for which answer buttons are disabled, so that a double click cannot answer two prompts


def render_header(ui_state: WebUiState) -> None:
    board = ui_state.board

    def get_alarm_key() -> object:
        return [(alarm, alarm.postures) for alarm in board.alarm_registry.alarms]

    def show_alarms() -> None:
        for alarm in board.alarm_registry.alarms:
            _show_alarm(ui_state, alarm)

    with render_box("top"):
        with render_box("bar"):
            ui.label("naocup").classes("brand")
            redraw_on_change(ui_state, "state", lambda: _get_header_state(ui_state), lambda: _show_state(ui_state))
            _render_progress(ui_state)
            stop = render_button("Stop", ui_state.halt_job, "pan_tool").props("color=negative size=lg").classes("stop")
            stop.props["title"] = "Halts the arm at once. So does the Esc key."
        with render_box("banners"):
            redraw_on_change(ui_state, "", get_alarm_key, show_alarms)
            redraw_on_change(ui_state, "", lambda: board.faulted_job, lambda: _show_fault(ui_state))
    redraw_on_change(ui_state, "", lambda: ui_state.job and ui_state.job.prompt_event, lambda: _show_question(ui_state))
    ui.on("escape", lambda: ui_state.halt_job())  # emitted by page.js


def _get_header_state(ui_state: WebUiState) -> tuple[str, str, str]:
    """Return the origin, the status text, and the label of the action button (empty if there is none)."""
    job = ui_state.job
    if not job or not (job.running or ui_state.board.build_resume_request(ui_state.target)):
        return ui_state.choices.origin, "Idle", ""
    origin, title = job.request.target.origin, job.request.title
    if not job.running:
        return origin, f"{title}: {'paused' if job.paused else 'stopped'}", "Resume"
    if job.halt:
        has_robots = job.request.commands_robots
        pause_text = "Pausing after this episode" if has_robots else "Pausing"
        return origin, pause_text if job.halt.after_episode else "Stopping" + ", then resting" * has_robots, ""
    return origin, title, "Pause" * job.request.resumable


def _show_state(ui_state: WebUiState) -> None:
    def create_resume_request() -> JobRequest:
        if not (request := ui_state.board.build_resume_request(ui_state.get_valid_target())):
            raise InputError("There is no job to resume.")
        return request

    origin, text, button_label = _get_header_state(ui_state)
    with render_box("status"):
        ui.label(ORIGIN_LABELS[origin]).classes(f"badge {origin}")
        ui.label(text).classes("name").props("role=status")
    if button_label == "Pause":
        pause = functools.partial(ui_state.halt_job, after_episode=True)
        render_button(button_label, pause, "pause", primary=False).props("color=white")
    elif button_label:
        resume = functools.partial(start_job, ui_state, create_resume_request)
        render_button(button_label, resume, "play_arrow", primary=False).props("color=white")


def _render_progress(ui_state: WebUiState) -> None:
    with render_box("progress"):
        label, bar = ui.label(), ui.linear_progress(show_value=False, size="5px", color="light-blue-4")
        bar.props("rounded instant-feedback track-color=white")

    def get_progress() -> tuple[str, float] | None:
        if not ((job := ui_state.board.running_job) and (progress := job.progress)):
            return None
        task = progress.task * (progress.task != job.request.title)
        return ": ".join(filter(None, (task, progress.detail))), round(progress.fraction, 3)

    def update_progress() -> None:
        progress = get_progress()
        for element in (label, bar):
            element.set_visibility(bool(progress))
        label.text, bar.value = progress or ("", 0)

    update_on_change(ui_state.changed, bar, get_progress, update_progress)


def _show_alarm(ui_state: WebUiState, alarm: Alarm) -> None:
    def dismiss_alarm() -> None:
        ui_state.board.alarm_registry.dismiss_alarm(alarm)
        ui_state.changed.emit()

    def create_request() -> JobRequest:
        return JobRequest("Checks", "Resting", preparation.rest_robots, alarm.target, "recovery")

    states = " ".join(posture.format_state() for posture in alarm.postures) or "Reading the robots' state…"
    robots = " ".join([ORIGIN_LABELS[alarm.target.origin], *alarm.target.addresses.values()])
    with render_box("banner resolved" if alarm.is_resolved else "banner alarm").props("role=alert"):
        with ui.element():
            ui.label(f"{robots}: {'verified' if alarm.is_resolved else 'NOT known'} to be at rest.").classes("name")
            ui.label(states).classes("name")
            ui.label(f"The alarm was: {alarm.reason}" if alarm.is_resolved else alarm.reason).classes("reason")
        with render_box("buttons"):
            if not alarm.is_resolved:
                render_job_button(ui_state, "Rest the robots", "bedtime", create_request).props(
                    "color=white text-color=negative"
                )
            if alarm.is_dismissible:
                text = "Dismiss" if alarm.is_resolved else "I have switched them off"
                render_button(text, dismiss_alarm, primary=False).props("color=none")


def _show_fault(ui_state: WebUiState) -> None:
    def dismiss_fault() -> None:
        ui_state.board.faulted_job = None
        ui_state.changed.emit()

    if (job := ui_state.board.faulted_job) and job.outcome:
        with render_box("banner fault").props("role=alert"):
            with ui.element():
                ui.label(f"{job.request.title} has ended.").classes("name")
                ui.label(" ".join([job.outcome.headline, *job.outcome.lines])).classes("reason")
            with render_box("buttons"):
                render_button("Dismiss", dismiss_fault, primary=False).props("color=none")


def _show_question(ui_state: WebUiState) -> None:
    if not ((job := ui_state.job) and (prompt_event := job.prompt_event) and prompt_event.prompt):
        return
    with render_box("question").props("role=alert"):
        ui.label(prompt_event.prompt.text)
        with render_box("buttons"):
            for index, answer in enumerate(prompt_event.prompt.answers):
                reply = functools.partial(ui_state.send_command, ReplyCommand(prompt_event.prompt_id, answer.key))
                button = render_button(answer.word.capitalize(), reply, primary=not index).props("size=17px")
                button.disable()
                ui.timer(max(job.prompt_time + _ANSWER_DELAY - time.monotonic(), 0.01), button.enable, once=True)
