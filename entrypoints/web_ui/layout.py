"""The page layout: a sticky header above the step forms and the live panel."""

import functools
from collections.abc import Callable
from pathlib import Path

import attrs
from nicegui import ui

from entrypoints.web_ui.header import render_header
from entrypoints.web_ui.live import render_live_panel
from entrypoints.web_ui.state import WebUiState
from entrypoints.web_ui.steps import experiments, preparation, rehearsal, results, rig, training, webcam
from entrypoints.web_ui.steps.outcomes import render_outcome, render_outcome_details
from entrypoints.web_ui.widgets import redraw_on_change, render_box, render_button, update_on_change


@attrs.frozen
class _Step:
    render_form: Callable[[WebUiState], None]
    render_panel: Callable[[WebUiState], None] | None = None  # by default, the outcome's image and table
    is_panel_first: bool = True  # whether the panel precedes the 3D view


_WORKFLOW_STEPS = {
    "Place": _Step(preparation.render_target_step),
    "Rig": _Step(rig.render_rig_step, rig.render_drawing),
    "Checks": _Step(preparation.render_checks_step),
    "Record": _Step(training.render_record_step),
    "Train": _Step(training.render_train_step, rehearsal.render_rehearsal_panel, is_panel_first=False),
    "Watch": _Step(results.render_watch_step),
    "Evaluate": _Step(results.render_evaluate_step, results.render_evaluation_list, is_panel_first=False),
    "Compare": _Step(results.render_compare_step),
    "Export": _Step(results.render_export_step, results.render_output_list),
}
_STEPS = {
    **_WORKFLOW_STEPS,
    "Webcam": _Step(webcam.render_webcam_step, webcam.render_camera_view),
    "Calibrate": _Step(rig.render_calibrate_step),
    "Tune": _Step(experiments.render_tune_step),
    "Study": _Step(experiments.render_study_step),
}


async def render_page(ui_state: WebUiState) -> None:
    await ui_state.refresh_workspace()
    ui.colors(primary="#1f66c1", negative="#c9302c", positive="#23926b", warning="#e0781f")
    ui.add_css(Path(__file__).with_name("page.css").read_text(encoding="utf-8"))
    ui.add_head_html(f"<script>{Path(__file__).with_name('page.js').read_text(encoding='utf-8')}</script>")
    render_header(ui_state)
    _Sheet(ui_state).render_sheet()


class _Sheet:
    """The part below the header. The open step is the only state that belongs to one browser tab."""

    def __init__(self, ui_state: WebUiState) -> None:
        self._ui_state, self._step = ui_state, ui_state.choices.get_option("step", _STEPS)

    def render_sheet(self) -> None:
        ui_state = self._ui_state

        def get_form_key() -> object:
            return self._step, ui_state.choices.origin

        def get_tabs_key() -> object:
            return self._step, list(map(ui_state.find_result, _WORKFLOW_STEPS))

        with render_box("sheet"):
            redraw_on_change(ui_state, "steps", get_tabs_key, self._render_tabs).props("role=tablist")
            with render_box("card step"):
                redraw_on_change(ui_state, "form", get_form_key, lambda: _STEPS[self._step].render_form(ui_state))
                redraw_on_change(
                    ui_state, "ending", lambda: (self._step, ui_state.find_result(self._step)), self._render_ending
                )
            with render_box("live"):
                panel = redraw_on_change(ui_state, "panel", get_form_key, self._render_panel)
                render_live_panel(ui_state)

        def update_order() -> None:
            panel.classes(replace="panel" if _STEPS[self._step].is_panel_first else "panel after")

        update_on_change(ui_state.changed, panel, get_form_key, update_order)

    def _render_tabs(self) -> None:
        for number, step in enumerate(_STEPS, 1):
            is_selected = str(step == self._step).lower()
            tab = ui.element("button").props(f"role=tab aria-label={step} aria-selected={is_selected}")
            with tab.on("click", functools.partial(self._select_step, step)):
                if step in _WORKFLOW_STEPS:
                    job = self._ui_state.find_result(step)
                    is_done = bool(job and job.outcome and job.outcome.status == "done")
                    ui.label("✓" if is_done else str(number)).classes("dot done" if is_done else "dot")
                else:
                    tab.classes("tool")
                ui.label(step)

    def _render_panel(self) -> None:
        if render_panel := _STEPS[self._step].render_panel:
            render_panel(self._ui_state)
        else:
            render_outcome_details(self._ui_state, self._step)

    def _render_ending(self) -> None:
        if job := self._ui_state.find_result(self._step):
            render_outcome(self._ui_state, job)
        if self._step in (steps := list(_WORKFLOW_STEPS))[:-1]:
            next_step = steps[steps.index(self._step) + 1]
            select_next_step = functools.partial(self._select_step, next_step)
            render_button(f"Next: {next_step}", select_next_step, primary=False).props("aria-label=Next").classes(
                "next"
            )

    async def _select_step(self, step: str) -> None:
        self._step = step
        self._ui_state.set_choice("step", step)
        await self._ui_state.refresh_workspace()
