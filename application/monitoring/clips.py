"""Video clips of a simulation that runs faster than real time."""

from collections import deque

from application.monitoring.job_channel import JobChannel
from application.monitoring.messages import FrameEvent, TemperatureEvent
from application.monitoring.phases import Phase
from application.play import FRAME_RATE
from application.settings.schema import Settings
from domain.ports import Snapshot, World

_MIN_FRAME_COUNT, _MAX_FRAME_COUNT = round(1 * FRAME_RATE), round(6 * FRAME_RATE)


class ClipRecorder:
    """Captures an episode whenever the previous clip has finished playing. It does not affect the simulation."""

    def __init__(self, world: World, settings: Settings, channel: JobChannel) -> None:
        self._world, self._settings, self._channel = world, settings, channel
        self._frames: deque[Snapshot] | None = None

    def handle_phase(self, phase: Phase) -> None:
        self.finish_clip()
        if phase == "playing" and self._channel.is_clip_due:
            self._frames = deque(maxlen=_MAX_FRAME_COUNT)
            self._world.set_frame_callback(FRAME_RATE, self._frames.append)

    def finish_clip(self) -> None:
        if (frames := self._frames) is None:
            return
        self._frames, safety = None, self._settings.safety
        self._world.set_frame_callback(FRAME_RATE, None)
        if (
            len(frames) >= _MIN_FRAME_COUNT and self._channel.is_clip_due
        ):  # another world may have sent a clip meanwhile
            temperatures = self._world.hardware.body.status().temperatures
            self._channel.send_frames(FrameEvent("simulated", self._settings.sim, list(frames)))
            self._channel.send(
                TemperatureEvent("simulated", temperatures, safety.start_temperature, safety.stop_temperature)
            )


class RemoteWindow:
    """A viewer window that sends its frames to a `JobChannel`."""

    is_open = True

    def __init__(self, settings: Settings, channel: JobChannel) -> None:
        self._rig, self._channel = settings.sim, channel

    def show(self, snapshot: Snapshot) -> None:
        self._channel.send_frames(FrameEvent("simulated", self._rig, [snapshot]))
