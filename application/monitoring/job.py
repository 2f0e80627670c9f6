"""The request, the live state and the outcome of a job of the web UI."""

import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal

import attrs

from application.monitoring.job_channel import JobChannel
from application.monitoring.message_rewriting import rewrite_message
from application.monitoring.messages import (
    CameraViewEvent,
    ConnectionEvent,
    HaltCommand,
    JobEvent,
    ProgressEvent,
    PromptEvent,
    SpeechEvent,
    TemperatureEvent,
)
from application.monitoring.target import ExecutionTarget
from application.robot_operation.checks import Check
from domain.errors import StoppedError

_MIN_DISPLAY_TIME, _CHARACTERS_PER_SECOND = 3.0, 12.0  # a message is shown for this many s, plus its reading time


@attrs.frozen
class JobOutcome:
    headline: str
    lines: Sequence[str] = ()
    checks: Sequence[Check] = ()
    files: Mapping[str, Path] = attrs.field(factory=dict)  # by link text; a directory is downloaded as a ZIP archive
    status: Literal["done", "stopped", "failed"] = "done"
    table: Sequence[Sequence[str]] = ()  # the first row holds the headings
    image: bytes | None = None  # PNG
    form_changes: Mapping[str, str] = attrs.field(factory=dict)  # by field of `FormState`
    is_cleanup_skipped: bool = False  # whether the process ended before it could report that the robots rest

    @classmethod
    def from_error(cls, error: Exception) -> JobOutcome:
        """The error's notes state what was saved, and which robots could not be rested."""
        status: Literal["stopped", "failed"] = "stopped" if isinstance(error, StoppedError) else "failed"
        return cls(str(error), getattr(error, "__notes__", ()), status=status)


@attrs.frozen
class JobRequest:
    step: str  # the step that displays the outcome
    title: str
    action: Callable[[ExecutionTarget, JobChannel], JobOutcome]  # must be picklable
    target: ExecutionTarget
    # If `target` has robots. Only "play" is refused during an alarm, and "none" commands no robot.
    robot_access: Literal["play", "recovery", "none"] = "play"
    resumable: bool = False  # whether repeating the request resumes the job
    scored_run: Path | None = None  # the run that the outcome describes
    is_target_specific: bool = False  # whether the outcome is valid only for `target`
    training_run: Path | None = None
    output_file: Path | None = None  # selected in the forms once it exists

    @property
    def commands_robots(self) -> bool:
        return self.target.has_robots and self.robot_access != "none"


@attrs.define(eq=False)
class Job:
    request: JobRequest
    form_origin: str  # selected when the job started; a simulated job can start under any origin
    progress: ProgressEvent | None = None
    prompt_event: PromptEvent | None = None
    prompt_time: float = 0.0
    temperature_event: TemperatureEvent | None = None
    camera_image: bytes | None = None  # PNG
    is_connected: bool = False  # to the robots
    halt: HaltCommand | None = None
    outcome: JobOutcome | None = None
    _message_times: dict[str, float] = attrs.field(factory=dict)  # monotonic time in s, by message text
    _task_start: tuple[float, float] = (0.0, 0.0)  # monotonic time in s and fraction, of the task's first event
    seconds_left: float | None = None  # of the current task, extrapolated from its progress

    @property
    def running(self) -> bool:
        return self.outcome is None

    @property
    def paused(self) -> bool:
        is_stopped = self.outcome is not None and self.outcome.status == "stopped"
        return is_stopped and self.halt == HaltCommand(after_episode=True)

    @property
    def has_fault(self) -> bool:
        """Whether the job ended early for any reason but the page's Stop or Pause, such as a touch of the head."""
        status = self.outcome and self.outcome.status
        return status == "failed" or (status == "stopped" and not self.halt)

    @property
    def messages(self) -> str:
        now, message_times = time.monotonic(), self._message_times.items() if self.running else ()
        return "\n".join(
            text
            for text, received_at in message_times
            if now < received_at + _MIN_DISPLAY_TIME + len(text) / _CHARACTERS_PER_SECOND
        )

    def handle_event(self, event: JobEvent, now: float) -> None:
        """`now` is the monotonic time in s."""
        match event:
            case ProgressEvent():
                self._update_progress(event, now)
            case PromptEvent(_, prompt):
                self.prompt_event, self.prompt_time = event if prompt else None, now
            case SpeechEvent(text, alarm=False):
                self._message_times[rewrite_message(text)] = now
            case TemperatureEvent():
                self.temperature_event = event
            case CameraViewEvent(image):
                self.camera_image = image
            case ConnectionEvent(is_connected):
                self.is_connected, self.progress, self.seconds_left = is_connected, None, None

    def record_outcome(self, outcome: JobOutcome) -> None:
        is_unsaved = self.request.resumable and outcome.status == "stopped" and not outcome.lines
        self.prompt_event, self.camera_image = None, None
        self.outcome = attrs.evolve(
            outcome,
            headline=rewrite_message(outcome.headline),
            lines=["Nothing new was saved."] if is_unsaved else list(map(rewrite_message, outcome.lines)),
            checks=[attrs.evolve(check, detail=rewrite_message(check.detail)) for check in outcome.checks],
        )

    def _update_progress(self, event: ProgressEvent, now: float) -> None:
        previous, (start_time, start_fraction) = self.progress, self._task_start
        if not previous or previous.task != event.task or event.fraction < previous.fraction:
            self._task_start, self.seconds_left = (now, event.fraction), None
        elif event.fraction > previous.fraction:
            self.seconds_left = (now - start_time) * (1 - event.fraction) / (event.fraction - start_fraction)
        self.progress = event
