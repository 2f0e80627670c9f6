"""The live panel: 3D view, spoken messages, learning curve and joint temperatures."""

import math

import attrs
from nicegui import ui

from application.monitoring.messages import EndDemonstrationCommand, TemperatureEvent
from domain.game.joints import JOINT_NAMES
from entrypoints.web_ui.curve import render_curve
from entrypoints.web_ui.scene import Scene
from entrypoints.web_ui.state import WebUiState
from entrypoints.web_ui.widgets import (
    redraw_on_change,
    render_badge,
    render_box,
    render_button,
    render_card_title,
    render_hint,
    render_image,
)

_SCALE_MIN, _SCALE_MAX = 20.0, 80.0  # °C


def render_live_panel(ui_state: WebUiState) -> None:
    def get_camera_image() -> bytes | None:
        return ui_state.job.camera_image if ui_state.job else None

    def show_camera_image() -> None:
        if image := get_camera_image():
            render_image(image, "The webcam's view")

    with render_box("card view"):
        Scene(ui_state)
        redraw_on_change(ui_state, "caption", lambda: _get_caption(ui_state), lambda: _show_caption(ui_state))
        redraw_on_change(ui_state, "said", lambda: _get_messages(ui_state), lambda: ui.label(_get_messages(ui_state)))
        redraw_on_change(ui_state, "inset", get_camera_image, show_camera_image)
    with render_box("gauges"):
        render_curve(ui_state)
        redraw_on_change(ui_state, "card", lambda: _get_temperatures(ui_state), lambda: _show_temperatures(ui_state))


def _get_caption(ui_state: WebUiState) -> tuple[str, str, bool]:
    """Return the scene's origin, its caption, and whether the user is demonstrating."""
    origin, draggable, is_clip, replay_label = ui_state.scene_state.kind
    if replay_label:
        return origin, f"A replay of {replay_label}, from the recorded measurements.", False
    if not (origin and ui_state.job):
        return "", "Drag to look around.", False
    if draggable:
        return origin, "Hold and drag: keep the orange dot in the green ring. Letting go freezes time.", True
    if origin != "simulated":
        is_demonstrating = ui_state.job.request.step == "Record"
        return (
            origin,
            "From the encoders and the ball measurements. The legs are always drawn standing.",
            is_demonstrating,
        )
    return (
        origin,
        "An episode at its true speed." + " The work runs far faster, so most are not shown." * is_clip,
        False,
    )


def _show_caption(ui_state: WebUiState) -> None:
    origin, text, is_demonstrating = _get_caption(ui_state)
    if origin:
        render_badge(origin)
    render_hint(text)
    if is_demonstrating:
        render_button("End this try", lambda: ui_state.send_command(EndDemonstrationCommand()), primary=False).props(
            "dense padding='0 10px'"
        )


def _get_messages(ui_state: WebUiState) -> str:
    return ui_state.job.messages if ui_state.job else ""


def _get_temperatures(ui_state: WebUiState) -> TemperatureEvent | None:
    """Return the rounded temperatures of the arm joints, plus the hottest other joint if it exceeds them."""
    if not (ui_state.job and (temperature_event := ui_state.job.temperature_event)):
        return None
    hottest_joint = max(temperature_event.temperatures, key=temperature_event.temperatures.__getitem__)
    temperatures = {joint: round(temperature_event.temperatures[joint]) for joint in (*JOINT_NAMES, hottest_joint)}
    if temperatures[hottest_joint] == max(temperatures[joint] for joint in JOINT_NAMES):
        temperatures = {joint: temperatures[joint] for joint in JOINT_NAMES}
    cooling_seconds = (
        math.ceil(temperature_event.cooling_seconds) if temperature_event.cooling_seconds and ui_state.busy else None
    )
    return attrs.evolve(temperature_event, temperatures=temperatures, cooling_seconds=cooling_seconds)


def _show_temperatures(ui_state: WebUiState) -> None:
    event = _get_temperatures(ui_state)
    render_card_title("Joint temperatures", event.origin if event else "")
    if not event:
        render_hint("They appear while the robot plays.")
        return
    if event.cooling_seconds:
        minutes, seconds = divmod(int(event.cooling_seconds), 60)
        ui.label(f"Cooling: about {minutes}:{seconds:02} to go").classes("cooling").props("role=timer")
    with render_box("heat"):
        for joint, degrees in event.temperatures.items():
            level = (
                "negative"
                if degrees >= event.stop_temperature
                else "warning"
                if degrees > event.start_temperature
                else "primary"
            )
            ui.label(joint)
            fraction = (degrees - _SCALE_MIN) / (_SCALE_MAX - _SCALE_MIN)
            ui.linear_progress(fraction, show_value=False, size="8px", color=level).props("rounded instant-feedback")
            ui.label(f"{degrees} °C").classes("number")
    render_hint(f"Above {event.start_temperature:g} °C it rests between episodes.")
