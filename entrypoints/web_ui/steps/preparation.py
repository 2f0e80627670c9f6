"""The Place and Checks steps."""

import functools

from nicegui import ui

from application.monitoring.job import JobRequest
from application.settings.presets import RIGS
from entrypoints.web_ui.actions import preparation
from entrypoints.web_ui.state import WebUiState
from entrypoints.web_ui.steps.components import (
    bind_control,
    render_card_select,
    render_dynamic_hint,
    render_introduction,
    render_select,
    render_text_input,
)
from entrypoints.web_ui.widgets import ORIGIN_LABELS, redraw_on_change, render_box, render_hint, render_job_button

_ORIGIN_DESCRIPTIONS = {
    "simulated": "Fast and safe. It learns to catch in a few minutes.",
    "virtual": "A dry run of a day in the lab, in real time, with no robot.",
    "real": "One NAO holds the cup, and another NAO or a webcam watches the ball.",
}


def render_target_step(ui_state: WebUiState) -> None:
    choices = ui_state.choices

    def describe_virtual_robots() -> str:
        addresses = ui_state.virtual_robots.addresses
        return "The learner is at {learner}, and the observer at {observer}.".format_map(addresses) if addresses else ""

    def list_settings_files() -> list[str]:
        return sorted({*ui_state.workspace_index.settings_files, *choices.configs})

    def show_settings_files() -> None:
        select = ui.select(list_settings_files(), label="Settings files", multiple=True)
        select.props("outlined behavior=menu stack-label")
        bind_control(
            ui_state, select, lambda: list(choices.configs), lambda names: ui_state.set_choice("configs", tuple(names))
        )

    def describe_settings() -> str:
        order = " A later file overrides an earlier one." * (len(choices.configs) > 1)
        rig = ui_state.settings.rig
        sizes = f"{100 * rig.string_length:.1f} cm string, {200 * rig.cup_rim_radius:.1f} cm cup"
        return "" if ui_state.settings_error else f"In use: the {ui_state.settings.rig_name} rig, {sizes}.{order}"

    render_introduction("Where shall the robot learn?", "The steps are the same in all three. Start in the simulator.")
    cards = {origin: (ORIGIN_LABELS[origin], text) for origin, text in _ORIGIN_DESCRIPTIONS.items()}
    render_card_select(ui_state, "origin", cards)
    if choices.origin == "real":
        with render_box("pair"):
            render_text_input(ui_state, "Learner's address", "learner", "192.168.1.10")
            render_text_input(ui_state, "Observer's address", "observer", "192.168.1.11")
        render_hint("Press a robot's chest button to hear its address. Read docs/first-day.md before the first move.")
    elif choices.origin == "virtual":
        render_dynamic_hint(ui_state, describe_virtual_robots)
    rigs = {"": "As in the settings", **{name: name.capitalize() for name in RIGS}}
    render_select(ui_state, "Cup and ball", "rig_name", rigs)
    redraw_on_change(ui_state, "", list_settings_files, show_settings_files)
    render_dynamic_hint(ui_state, describe_settings)
    render_dynamic_hint(ui_state, lambda: ui_state.settings_error, "problem")


def render_checks_step(ui_state: WebUiState) -> None:
    def create_request(*, move: bool = False) -> JobRequest:
        action, target = functools.partial(preparation.check_rig, move=move), ui_state.get_valid_target()
        return JobRequest("Checks", "Checking", action, target, "play" if move else "recovery", is_target_specific=True)

    def create_rest_request() -> JobRequest:
        target = ui_state.get_valid_target()
        return JobRequest("Checks", "Resting", preparation.rest_robots, target, "recovery")

    if not ui_state.target.has_robots:
        render_introduction("Is the rig playable?", "This checks the sizes of cup, ball and string, and tries a catch.")
        render_job_button(ui_state, "Run the checks", "fact_check", create_request)
        return
    render_introduction(
        "Are the robots ready?", "This checks the link, posture, heat, batteries and the view. The observer crouches."
    )
    with render_box("buttons"):
        render_job_button(ui_state, "Run the checks", "fact_check", create_request)
        render_job_button(ui_state, "Also test the arm", "open_with", lambda: create_request(move=True), primary=False)
    render_hint(
        "Rest a learner after switching it on, with the cup off and its feet unclamped, and whenever it was left "
        "standing. In an emergency, hold its torso and the cup, and hold its chest button down for 8 s."
    )
    render_job_button(ui_state, "Rest the robots", "bedtime", create_rest_request, primary=False)
