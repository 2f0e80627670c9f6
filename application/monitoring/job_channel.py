"""The job's endpoint of the connection to a user interface."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from application.monitoring.messages import (
    DragCommand,
    EndDemonstrationCommand,
    FrameEvent,
    HaltCommand,
    JobCommand,
    JobEvent,
    ProgressEvent,
    PromptEvent,
    ReplyCommand,
    SpeechEvent,
)
from application.play import FRAME_RATE
from application.robot_operation.operator_console import OperatorConsole
from application.robot_operation.prompts import Prompt
from application.stop import Stop

_PROGRESS_INTERVAL = 0.25  # s
_CLIP_GAP = 0.8  # s
_POINTER_TIMEOUT = 0.4  # s without a DragCommand until the pointer counts as released, e.g. after a disconnect


class JobChannel:
    """Implements `Progress`, `TextOutput` and `Keys`.

    `send` must not block. `handle_command` is called from another thread.
    """

    def __init__(self, send: Callable[[JobEvent], None]) -> None:
        self.send, self.stop = send, Stop()
        self._task, self._next_progress_time, self._next_clip_time = "", -math.inf, -math.inf
        self._playing = self._pause_requested = self._enter_pressed = False
        self._prompt_id, self._reply = 0, ReplyCommand(0, "")
        self._drag: tuple[float, DragCommand | None] = (-math.inf, None)

    def handle_command(self, command: JobCommand) -> None:
        match command:
            case HaltCommand(after_episode):
                self._pause_requested = True
                if not (after_episode and self._playing):
                    self.stop.request()
            case ReplyCommand():
                self._reply = command
            case DragCommand():
                self._drag = (time.monotonic(), command)
            case EndDemonstrationCommand():
                self._enter_pressed = True

    def set_playing(self, playing: bool) -> None:
        """Record whether a robot episode is in progress. A pause is deferred until that episode ends."""
        self._playing = playing
        if self._pause_requested and not playing:
            self.stop.request()

    def show(self, task: str, done: float, total: float, detail: str = "") -> None:
        if (now := time.monotonic()) >= self._next_progress_time or task != self._task or done >= total:
            self._task, self._next_progress_time = task, now + _PROGRESS_INTERVAL
            self.send(ProgressEvent(task, done / total if total else 0.0, detail))

    def say(self, text: str) -> None:
        self.send(SpeechEvent(text.lstrip("\a"), alarm=text.startswith("\a")))

    def send_frames(self, event: FrameEvent) -> None:
        self._next_clip_time = time.monotonic() + len(event.frames) / FRAME_RATE + _CLIP_GAP
        self.send(event)

    @property
    def is_clip_due(self) -> bool:
        return time.monotonic() >= self._next_clip_time

    @property
    def pointer(self) -> DragCommand | None:
        """The latest pointer position, or None if the pointer is released."""
        received_at, drag = self._drag
        return drag if time.monotonic() - received_at < _POINTER_TIMEOUT else None

    @contextmanager
    def display_prompt(self, prompt: Prompt) -> Iterator[None]:
        self._prompt_id += 1
        self.send(PromptEvent(self._prompt_id, prompt))
        try:
            yield
        finally:
            self.send(PromptEvent(self._prompt_id, None))

    def read_key(self) -> str | None:
        return reply.key if (reply := self._reply).prompt_id == self._prompt_id and reply.key else None

    def was_enter_pressed(self) -> bool:
        return self._enter_pressed

    def clear_input(self) -> None:
        self._enter_pressed = False

    def create_console(self) -> OperatorConsole:
        return OperatorConsole(self, self, self.stop, self.display_prompt)
