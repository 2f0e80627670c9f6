"""The Tune and Study steps. Both run in the simulator."""

import functools
from pathlib import Path

from application.monitoring.job import JobRequest
from application.monitoring.target import ExecutionTarget
from application.settings.presets import Table
from application.workspace import parse_file_name
from domain.errors import InputError
from entrypoints.web_ui.actions import experiments
from entrypoints.web_ui.state import WebUiState
from entrypoints.web_ui.steps.components import Options, render_introduction, render_select, render_text_input
from entrypoints.web_ui.steps.outcomes import render_job_progress
from entrypoints.web_ui.steps.training import render_demonstration_select
from entrypoints.web_ui.widgets import render_box, render_hint, render_job_button

_DEFAULT_TUNING_NAME = "tuned"
_TUNING_PRESETS = {"": "As in the settings", "direct": "On the robot alone", "power": "A motor primitive (PoWER)"}
_TRIAL_COUNTS, _SEED_COUNTS = ({count: str(count) for count in counts} for counts in ((30, 2, 10, 100), (3, 1, 5)))


def render_tune_step(ui_state: WebUiState) -> None:
    choices = ui_state.choices

    def create_request() -> JobRequest:
        preset = choices.get_option("tuning_preset", _TUNING_PRESETS)
        table: Table = {"preset": preset} if preset else {}
        action = functools.partial(
            experiments.tune_settings,
            file=Path(parse_file_name(choices.tuning_name or _DEFAULT_TUNING_NAME).removesuffix(".toml") + ".toml"),
            choices=table | ({"training": {"demos": choices.demos}} if choices.demos else {}),
            trial_count=choices.get_option("tuning_trials", _TRIAL_COUNTS),
            seed_count=choices.get_option("tuning_seeds", _SEED_COUNTS),
        )
        return JobRequest("Tune", "Tuning", action, ui_state.get_valid_target().switch_to_simulator(), resumable=True)

    render_introduction("Search for better settings", "Each trial trains short runs in the simulator, on all cores.")
    render_select(ui_state, "Start from", "tuning_preset", _TUNING_PRESETS)
    render_demonstration_select(ui_state)
    with render_box("pair"):
        render_select(ui_state, "Trials", "tuning_trials", _TRIAL_COUNTS)
        render_select(ui_state, "Runs per trial", "tuning_seeds", _SEED_COUNTS)
    render_text_input(ui_state, "Name of the search", "tuning_name", _DEFAULT_TUNING_NAME)
    render_job_button(ui_state, "Tune", "auto_fix_high", create_request)
    render_hint("A search that exists continues up to that number of trials.")
    render_job_progress(ui_state, "Tune")


def render_study_step(ui_state: WebUiState) -> None:
    def list_studies() -> Options:
        return {str(path): path.name for path in ui_state.workspace_index.study_files} or {"": "None found"}

    def create_request() -> JobRequest:
        if not (file := ui_state.choices.get_option("study", list_studies())):
            raise InputError("Put a study's .toml file in the working directory, or in its directory studies.")
        action = functools.partial(experiments.run_study, file=Path(file))
        return JobRequest("Study", "Studying", action, ExecutionTarget(), resumable=True)

    render_introduction("Compare settings over seeds", "A study file lists the variants. They train on all cores.")
    render_select(ui_state, "Study file", "study", list_studies)
    render_job_button(ui_state, "Run the study", "science", create_request)
    render_hint("Finished runs are reused, so a study continues where it stopped.")
    render_job_progress(ui_state, "Study")
