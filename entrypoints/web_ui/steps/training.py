"""The Record and Train steps."""

import functools
from pathlib import Path

from application.monitoring.dragging import SLOWDOWN_FACTOR
from application.monitoring.job import JobRequest
from application.monitoring.training_budget import Continuation, list_budgets
from application.robot_operation.budget import format_episode_budget
from application.settings.presets import PHYSICAL_DEFAULT_PRESET, Table
from application.workspace import parse_file_name
from domain.errors import InputError
from entrypoints.jobs import workspace
from entrypoints.web_ui.actions import training
from entrypoints.web_ui.state import WebUiState
from entrypoints.web_ui.steps.components import (
    Options,
    render_card_select,
    render_dynamic_hint,
    render_introduction,
    render_run_select,
    render_select,
    render_text_input,
)
from entrypoints.web_ui.widgets import redraw_on_change, render_box, render_hint, render_job_button, update_on_change

_TEACHERS = {
    "simulated": {
        "simulated": ("The simulated teacher", "It records them in seconds."),
        "pointer": (
            "You, by dragging the arm",
            f"{SLOWDOWN_FACTOR:g} times slower than life, with a hint, and help at the wrist.",
        ),
    },
    "virtual": {
        "hand": ("A simulated hand on the limp arm", "You answer the robot's questions."),
        "gamepad": ("You, with a gamepad", "Left stick: the shoulder. Right stick: the wrist."),
    },
    "real": {
        "hand": ("Your hand on the limp arm", "Stand to its side, so that the observer sees the ball."),
        "leader": ("The observer's arm as a leader", "The learner copies its moves."),
        "gamepad": ("A gamepad", "Left stick: the shoulder. Right stick: the wrist."),
    },
}
_RECORD_COUNTS = {count: str(count) for count in (10, 1, 3, 5, 20, 50)}
_METHODS = {"power": "A motor primitive (PoWER)", "original": "The thesis's settings"}
_ROBOT_METHODS = {"": "Recommended: rehearse in a fitted simulator", "direct": "On the robot alone", **_METHODS}


def render_record_step(ui_state: WebUiState) -> None:
    choices, default_name = ui_state.choices, f"demos-{ui_state.choices.origin}"

    def create_request() -> JobRequest:
        file = Path(parse_file_name(choices.record_name or default_name).removesuffix(".csv") + ".csv")
        action = functools.partial(
            training.record_demonstrations,
            teacher=choices.get_option("teacher", _TEACHERS[choices.origin]),
            episodes=choices.get_option("record_count", _RECORD_COUNTS),
            file=file,
        )
        return JobRequest("Record", "Recording", action, ui_state.get_valid_target(), resumable=True, output_file=file)

    render_introduction(
        "Show it how", "The robot starts from a few catches. Each is saved at once, and misses are dropped."
    )
    render_card_select(ui_state, "teacher", _TEACHERS[choices.origin])
    with render_box("pair"):
        render_select(ui_state, "How many", "record_count", _RECORD_COUNTS)
        render_text_input(ui_state, "File", "record_name", default_name)
    render_job_button(ui_state, "Record", "fiber_manual_record", create_request)
    render_hint("A file that exists is filled up to that number.")


def render_train_step(ui_state: WebUiState) -> None:
    choices = ui_state.choices

    def find_default_name() -> str:
        return workspace.find_unused_path(workspace.RUNS_DIRECTORY, "practice").name

    def create_request() -> JobRequest:
        target, table = ui_state.get_valid_target(), _build_preset_table(ui_state)
        run = workspace.RUNS_DIRECTORY / parse_file_name(choices.run_name or find_default_name())
        if run.exists():
            raise InputError(f"There is a run called {run.name} already. Choose another name.")
        budgets = list_budgets(target.resolve_settings(table))
        budget = budgets[choices.get_option("training_length", budgets)]
        table["training"] = budget.training | ({"demos": choices.demos} if choices.demos else {})
        choices.run_name = ""
        action = functools.partial(training.train_policy, run=run, choices=table)
        return JobRequest("Train", "Training", action, target, resumable=True, training_run=run)

    def update_placeholder() -> None:
        name_input.props["placeholder"] = find_default_name()

    render_introduction(
        "Let it practise", "It learns from the demonstrations and from its own trials. You can pause at any time."
    )
    render_demonstration_select(ui_state)
    render_select(ui_state, "Method", "preset", lambda: _list_methods(ui_state))
    redraw_on_change(ui_state, "form", lambda: (ui_state.target, choices.preset), lambda: _show_lengths(ui_state))
    name_input = render_text_input(ui_state, "Name of the run", "run_name", "")
    update_on_change(ui_state.changed, name_input, lambda: len(ui_state.workspace_index.runs), update_placeholder)
    render_job_button(ui_state, "Train", "school", create_request)
    redraw_on_change(ui_state, "form earlier", lambda: bool(ui_state.run), lambda: _show_earlier_runs(ui_state))


def render_demonstration_select(ui_state: WebUiState) -> None:
    def list_files() -> Options:
        default, selected = ui_state.settings.training.demos, ui_state.choices.demos
        files = {"": f"As in the settings: {default}" if default else "The simulated teacher's"}
        files |= {name: name for name in ui_state.workspace_index.episode_files}
        return files if selected in files else files | {selected: f"{selected} (not found)"}

    render_select(ui_state, "Demonstrations", "demos", list_files)


def _list_methods(ui_state: WebUiState) -> Options:
    """The empty option defers to the settings, so its label states what they select."""
    has_robots, preset = ui_state.target.has_robots, ui_state.settings.preset
    methods = _ROBOT_METHODS if has_robots else {"": "Recommended", **_METHODS}
    is_default = preset == (PHYSICAL_DEFAULT_PRESET if has_robots else "default")
    return methods if is_default else {**methods, "": f"As in the settings: {preset}"}


def _build_preset_table(ui_state: WebUiState) -> Table:
    preset = ui_state.choices.get_option("preset", _list_methods(ui_state))
    return {"preset": preset} if preset else {}


def _show_lengths(ui_state: WebUiState) -> None:
    try:
        settings = ui_state.target.resolve_settings(_build_preset_table(ui_state))
    except InputError:  # pressing Train reports it
        return
    budgets = list_budgets(settings)

    def format_budget() -> str:
        count = budgets[ui_state.choices.get_option("training_length", budgets)].training["episodes"]
        return format_episode_budget(count, settings.game, is_upper_bound=True)

    render_select(ui_state, "Length", "training_length", {key: budget.label for key, budget in budgets.items()})
    if settings.is_physical:
        render_dynamic_hint(ui_state, format_budget)


def _show_earlier_runs(ui_state: WebUiState) -> None:
    def get_continuation() -> tuple[Path, Continuation] | None:
        run, details = ui_state.run, ui_state.run_details
        if not (run and details) or run.path == ui_state.training_run:
            return None
        if run.origin != ui_state.choices.origin:
            return run.path, Continuation(f"It continues only where it started ({run.origin}). See the Place step.")
        return run.path, details.continuation

    def show_continuation() -> None:
        if not (selection := get_continuation()):
            return
        run, continuation = selection
        render_hint(continuation.description)
        if budget := continuation.budget:
            changes = {"training": budget.training} if budget.training else {}
            action = functools.partial(training.resume_training, run=run, changes=changes)

            def create_request() -> JobRequest:
                target = ui_state.get_valid_target()
                return JobRequest("Train", "Training", action, target, resumable=True, training_run=run)

            render_job_button(ui_state, budget.label, "redo", create_request, primary=False)

    if ui_state.run:
        render_run_select(ui_state)
        redraw_on_change(ui_state, "form", get_continuation, show_continuation)
