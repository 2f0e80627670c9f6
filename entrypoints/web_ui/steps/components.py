"""Form controls. Each shows the server's value, so all tabs agree."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from nicegui import ui
from nicegui.elements.mixins.value_element import ValueElement
from nicegui.events import ValueChangeEventArguments

from application.monitoring.message_rewriting import rewrite_message
from domain.errors import InputError
from entrypoints.jobs import workspace
from entrypoints.web_ui.state import WebUiState
from entrypoints.web_ui.widgets import redraw_on_change, render_box, render_heading, render_hint, update_on_change
from entrypoints.wiring.web_ui import read_notes

type Options = Mapping[Any, str]  # labels by value; the first value is the default


def render_introduction(title: str, text: str) -> None:
    render_heading(title, 2)
    ui.label(text).classes("lead")


def render_dynamic_hint(ui_state: WebUiState, get_text: Callable[[], str], classes: str = "quiet") -> None:
    label = ui.label().classes(classes)
    update_on_change(ui_state.changed, label, get_text, lambda: label.set_text(get_text()))


def bind_control(
    ui_state: WebUiState, control: ValueElement[Any], get_value: Callable[[], Any], set_value: Callable[[Any], None]
) -> None:
    """Show `get_value()` in `control`, and call `set_value` only for the user's changes."""
    update_on_change(ui_state.changed, control, get_value, lambda: control.set_value(get_value()))
    control.on_value_change(lambda event: None if event.value == get_value() else set_value(event.value))


def render_select(ui_state: WebUiState, label: str, field: str, options: Options | Callable[[], Options]) -> None:
    """Render a dropdown for the form's `field`. `options` may be a function, if they can change."""

    def get_options() -> Options:
        return options() if callable(options) else options

    def show_select() -> None:
        current_options = dict(get_options())
        select = ui.select(current_options, label=label).props("outlined behavior=menu")
        get_value = functools.partial(ui_state.choices.get_option, field, current_options)
        bind_control(ui_state, select, get_value, functools.partial(ui_state.set_choice, field))

    redraw_on_change(ui_state, "", lambda: list(get_options().items()), show_select)


def render_card_select(ui_state: WebUiState, field: str, options: Mapping[str, tuple[str, str]]) -> None:
    """Render radio cards for the form's `field`. `options` maps each value to its name and description."""
    get_value = functools.partial(ui_state.choices.get_option, field, options)

    def show_cards() -> None:
        for value, (name, description) in options.items():
            card = ui.element("button").props(f"role=radio aria-checked={str(get_value() == value).lower()}")
            with card.on("click", functools.partial(ui_state.set_choice, field, value)):
                ui.label(name).classes("name")
                render_hint(description)

    redraw_on_change(ui_state, "options", get_value, show_cards).props("role=radiogroup")


def render_text_input(ui_state: WebUiState, label: str, field: str, placeholder: str) -> ui.input:
    text_input = ui.input(label, placeholder=placeholder).props("outlined stack-label")
    get_value = functools.partial(getattr, ui_state.choices, field)
    bind_control(ui_state, text_input, get_value, functools.partial(ui_state.set_choice, field))
    return text_input


def render_run_form(ui_state: WebUiState, render_actions: Callable[[], None]) -> None:
    """Render the run selector and the run's notes, and call `render_actions` for a run that has a policy."""

    def get_run_path() -> Path | None:
        return run.path if (run := ui_state.run) else None

    def show_run() -> None:
        if not (run_path := get_run_path()):
            render_hint("There is no run yet. Train one first.")
            return
        render_run_select(ui_state)
        _render_notes(ui_state, run_path)
        redraw_on_change(ui_state, "form", lambda: ui_state.run and ui_state.run.has_policy, show_actions)

    def show_actions() -> None:
        if ui_state.run and ui_state.run.has_policy:
            render_actions()
        else:
            render_hint("It has no policy yet.")

    redraw_on_change(ui_state, "form", get_run_path, show_run)


def render_run_select(ui_state: WebUiState, label: str = "Run") -> None:
    def get_options() -> Options:
        return {run.path.name: f"{run.path.name} ({run.origin})" for run in ui_state.workspace_index.runs}

    render_select(ui_state, label, "run", lambda: get_options() or {"": "None"})
    render_dynamic_hint(ui_state, lambda: ui_state.details_error, "problem")


def _render_notes(ui_state: WebUiState, run: Path) -> None:
    """Every keystroke is saved at once, and shown in the other tabs."""
    base = ""  # the stored text that this tab last showed

    def save_edit(event: ValueChangeEventArguments[Any]) -> None:
        nonlocal base
        edited = event.value or ""
        if edited == base:
            return
        try:
            merged = workspace.save_notes_edit(run, base, edited)
        except (InputError, OSError) as error:
            problem.text = f"Not saved: {rewrite_message(str(error))}"
            return
        base, problem.text = merged, ""
        notes.value = merged
        ui_state.notes_changed.emit()

    def show_stored_notes() -> None:
        nonlocal base
        try:
            if (notes.value or "") == base:  # else an edit could not be saved, and the next one retries
                base = read_notes(run)
                notes.value = base
        except InputError as error:
            problem.text = rewrite_message(str(error))

    with render_box(""):
        notes, problem = ui.textarea("Your notes on it").props("outlined autogrow"), ui.label().classes("problem")
    update_on_change(ui_state.notes_changed, notes, object, show_stored_notes)  # a new key at every event
    notes.on_value_change(save_edit)
