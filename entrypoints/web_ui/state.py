"""The web UI's state. One instance is shared by all browser tabs."""

import asyncio
import copy
import functools
import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from nicegui import Event, background_tasks

from application.monitoring.alarms import SERVER_ENDED, AlarmRegistry
from application.monitoring.job import Job, JobOutcome, JobRequest
from application.monitoring.job_board import JobBoard
from application.monitoring.message_rewriting import rewrite_message
from application.monitoring.messages import FrameEvent, HaltCommand, JobCommand, JobEvent
from application.monitoring.target import ExecutionTarget
from application.robot_operation.posture import RobotPosture
from application.settings.presets import Table
from application.workspace import RunDetails, RunListing, WorkspaceIndex
from domain.errors import InputError, NaocupError
from entrypoints import wiring
from entrypoints.jobs import workspace
from entrypoints.web_ui.scene_state import SceneState
from entrypoints.web_ui.virtual import VirtualRobots
from entrypoints.web_ui.worker import Worker
from entrypoints.wiring.web_ui import WebUiStateDirectory, read_postures

_DETAILS_REFRESH_INTERVAL = 2.0  # s


class WebUiState:
    def __init__(self, base_layers: Sequence[Table], storage: WebUiStateDirectory) -> None:
        self._base_layers, self._storage = base_layers, storage
        self.changed: Event[[]] = Event()  # emitted for every change except scene frames and notes
        self.scene_changed: Event[[]] = Event()
        self.notes_changed: Event[[]] = Event()
        self.choices = storage.load_form()
        self.choices.apply_base_layers(base_layers)
        self._stored_choices = copy.deepcopy(self.choices)
        self.board, self.virtual_robots = JobBoard(AlarmRegistry(storage)), VirtualRobots()
        self.target = ExecutionTarget(layers=tuple(base_layers))
        self.settings, self.settings_error = self.target.resolve_settings(), ""  # the last valid settings of `target`
        self.scene_state = SceneState(self.settings)
        self.workspace_index = WorkspaceIndex()
        self.details_error = ""  # why the selected run cannot be read
        self.files: dict[str, Path] = {}  # by URL token; no other file is served
        self._details: dict[Path, RunDetails] = {}  # of the selected run, and of the run in training
        self._refresh_lock = asyncio.Lock()
        self._worker: Worker | None = None
        self._update_target()

    @property
    def job(self) -> Job | None:
        return self.board.job

    @property
    def busy(self) -> bool:
        return bool(self.board.running_job)

    @property
    def run(self) -> RunListing | None:
        """The selected run, or else the newest."""
        runs = {run.path.name: run for run in self.workspace_index.runs}
        return runs[self.choices.get_option("run", runs)] if runs else None

    @property
    def run_details(self) -> RunDetails | None:
        return self._details.get(run.path) if (run := self.run) else None

    @property
    def training_run(self) -> Path | None:
        return job.request.training_run if (job := self.board.running_job) else None

    @property
    def curve_details(self) -> RunDetails | None:
        """Those of the run in training, or else of the selected run."""
        return self._details.get(self.training_run) if self.training_run else self.run_details

    def find_result(self, step: str) -> Job | None:
        return self.board.find_result(step, self.target, run.path if (run := self.run) else None)

    def set_choice(self, field: str, value: object) -> None:
        setattr(self.choices, field, value)
        self._update_target()
        self.changed.emit()
        if field == "run":
            background_tasks.create(self.refresh_workspace())

    def get_valid_target(self) -> ExecutionTarget:
        """Return the target that the forms show. Raise `InputError` if its settings are invalid."""
        self._update_target()
        if self.settings_error:
            raise InputError(self.settings_error)
        return self.target

    def synchronize_files(self) -> None:
        """Store the forms, and notice edits of the settings files."""
        self._save_choices()
        self._update_target()
        self.changed.emit()  # spoken messages also expire

    async def verify_alarms(self) -> None:
        registry = self.board.alarm_registry
        for alarm in registry.list_unresolved():
            registry.record_postures(alarm, await asyncio.to_thread(self._read_postures, alarm.target))
            self.changed.emit()

    async def refresh_workspace(self, *, keep_index: bool = False) -> None:
        """Read the runs in a thread, so that the event loop can still handle Stop."""
        async with self._refresh_lock:
            if not keep_index:
                self.workspace_index = await asyncio.to_thread(workspace.index_workspace)
            details, self.details_error, selected_run = {}, "", self.run.path if self.run else None
            for run in filter(None, {selected_run, self.training_run}):
                try:
                    details[run] = await asyncio.to_thread(workspace.read_run_details, run, self._details.get(run))
                except InputError as error:  # a run in training may not exist yet
                    if run == selected_run:
                        self.details_error = rewrite_message(str(error))
            self._details = details
        self.changed.emit()

    def ensure_worker(self) -> Worker:
        if not (self._worker and self._worker.alive):
            self._worker = Worker(self._handle_event)
        return self._worker

    def start_job(self, request: JobRequest) -> None:
        """Raise `InputError` if the job may not start now."""
        job = self.board.start_job(request, self.choices.origin)
        if request.training_run:
            self.choices.run = request.training_run.name
        background_tasks.create(self._run_job(job))
        self.changed.emit()

    def halt_job(self, *, after_episode: bool = False) -> None:
        if (job := self.board.running_job) and job.halt != HaltCommand():
            job.halt = HaltCommand(after_episode)
            self.send_command(job.halt)
            self.changed.emit()

    def send_command(self, command: JobCommand) -> None:
        if self._worker:
            self._worker.send_message(command)

    def show_frames(self, event: FrameEvent, replay_label: str = "") -> None:
        previous_kind = self.scene_state.kind
        self.scene_state.show_frames(event, replay_label)
        self.scene_changed.emit()
        if self.scene_state.kind != previous_kind:
            self.changed.emit()

    def register_file_url(self, file: Path) -> str:
        token = next((token for token, path in self.files.items() if path == file), None) or secrets.token_hex(8)
        self.files[token] = file
        return f"/files/{token}"

    def close(self) -> None:
        """Shut down the workers. Block until the current job has stopped, and verify that its robots are at rest."""
        self._save_choices()
        if self._worker:
            self._worker.shut_down()
            self._worker.join()
        if job := self.board.running_job:
            self.board.finish_job(job, JobOutcome(SERVER_ENDED, status="stopped", is_cleanup_skipped=True))
            for alarm in self.board.alarm_registry.list_unresolved():
                self.board.alarm_registry.record_postures(alarm, self._read_postures(alarm.target))
        self.virtual_robots.shut_down()

    def _save_choices(self) -> None:
        if self.choices != self._stored_choices:
            self._stored_choices = copy.deepcopy(self.choices)
            self._storage.save_form(self.choices)

    def _update_target(self) -> None:
        try:
            target = self.choices.build_target(self._base_layers, wiring.read_settings)
            if target == self.target and not self.settings_error:
                return
            previous_settings, self.settings, self.settings_error = self.settings, target.resolve_settings(), ""
        except InputError as error:
            self.target, self.settings_error = ExecutionTarget(self.choices.origin), rewrite_message(str(error))
            return
        self.target = target
        if self.settings.sim != previous_settings.sim and not self.busy:
            self.scene_state.show_start_pose(self.settings)
            self.scene_changed.emit()

    def _read_postures(self, target: ExecutionTarget) -> list[RobotPosture]:
        is_virtual = target.origin == "virtual"
        return self.virtual_robots.read_postures(target) if is_virtual else read_postures(target.addresses)

    async def _run_job(self, job: Job) -> None:
        try:
            outcome = await self._run_in_worker(job)
        except (NaocupError, OSError) as error:
            outcome = JobOutcome.from_error(error)
        for field, value in outcome.form_changes.items():
            setattr(self.choices, field, value)
        if (file := job.request.output_file) and file.exists():
            self.choices.select_output(file)
        self.board.finish_job(job, outcome)
        self._update_target()
        if self.scene_state.clear_job():
            self.scene_changed.emit()
        self.changed.emit()
        await self.refresh_workspace()

    async def _run_in_worker(self, job: Job) -> JobOutcome:
        request, target, worker = job.request, job.request.target, self.ensure_worker()
        if target.origin == "virtual":
            target = await self.virtual_robots.connect_target(target)
        if job.halt:
            return JobOutcome("Stopped.", status="stopped")
        outcome_future = worker.run_job(functools.partial(request.action, target))
        if request.training_run:
            background_tasks.create(self._follow_training(job))
        return await outcome_future

    async def _follow_training(self, job: Job) -> None:
        while job.running:
            is_listed = any(run.path == job.request.training_run for run in self.workspace_index.runs)
            with suppress(OSError):
                await self.refresh_workspace(keep_index=is_listed)
            await asyncio.sleep(_DETAILS_REFRESH_INTERVAL)

    def _handle_event(self, event: JobEvent) -> None:
        if not isinstance(event, FrameEvent):
            self.board.handle_event(event)
            self.changed.emit()
        elif not self.scene_state.is_replaying:
            self.show_frames(event)
