"""Picklable messages between a job and a user interface, which may run in different processes."""

from collections.abc import Mapping, Sequence

import attrs

from application.robot_operation.prompts import Prompt
from domain.arrays import Floats
from domain.game.rig import Rig
from domain.ports import Snapshot

# Events, sent by the job.


@attrs.frozen
class ProgressEvent:
    task: str
    fraction: float
    detail: str


@attrs.frozen
class SpeechEvent:
    text: str
    alarm: bool = False


@attrs.frozen
class PromptEvent:
    prompt_id: int
    prompt: Prompt | None  # None after an answer from any input device


@attrs.frozen(eq=False)
class DragMarkers:
    """Marker positions (3,) in m, in the learner's frame."""

    hand: Floats  # the dragged point
    hint: Floats  # the simulated teacher's next position of that point


@attrs.frozen(eq=False)
class FrameEvent:
    """A clip sampled at `FRAME_RATE`, or a single live frame."""

    origin: str
    rig: Rig
    frames: Sequence[Snapshot]
    drag_markers: DragMarkers | None = None


@attrs.frozen
class TemperatureEvent:
    origin: str
    temperatures: Mapping[str, float]  # °C by joint
    start_temperature: float  # °C
    stop_temperature: float  # °C
    cooling_seconds: float | None = None  # estimated remaining time; None unless the robot is resting to cool


@attrs.frozen
class ServerStartedEvent:
    addresses: Mapping[str, str]  # of a virtual NAO, by role


@attrs.frozen
class ConnectionEvent:
    is_connected: bool  # to the robots


@attrs.frozen
class CameraViewEvent:
    image: bytes  # PNG


JobEvent = (
    ProgressEvent
    | SpeechEvent
    | PromptEvent
    | FrameEvent
    | TemperatureEvent
    | ServerStartedEvent
    | ConnectionEvent
    | CameraViewEvent
)

# Commands, sent to the job.


@attrs.frozen
class HaltCommand:
    after_episode: bool = False


@attrs.frozen
class ReplyCommand:
    prompt_id: int  # prevents a late reply from answering the next prompt
    key: str


@attrs.frozen
class DragCommand:
    """The hand's target position in m, in the learner's frame. Sent periodically while the pointer is pressed."""

    left: float
    up: float


@attrs.frozen
class EndDemonstrationCommand:
    """Ends the current demonstration; equivalent to Enter in a terminal."""


JobCommand = HaltCommand | ReplyCommand | DragCommand | EndDemonstrationCommand
