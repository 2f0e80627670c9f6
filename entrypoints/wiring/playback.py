"""Builds the ports of `play`."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from application.play import PolicyPlayer
from application.settings.schema import Settings
from application.stop import Stop
from domain.ports import Policy, Progress
from entrypoints.wiring import backends, display

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from application.monitoring.job_channel import JobChannel
    from application.play import Window


def create_player(
    load_policy: Callable[[Path | None], tuple[Policy, Settings]],
    progress: Progress,
    stop: Stop,
    channel: JobChannel | None = None,
) -> PolicyPlayer:
    """With a `channel`, the web page replaces the simulator's window."""
    return PolicyPlayer(load_policy, _SimulatedSource(channel), _VideoFileWriter(), _WallClock(), progress, stop)


class _SimulatedSource:
    open_game = staticmethod(backends.open_simulated_game)
    open_task = staticmethod(backends.open_rendered_task)
    open_camera = staticmethod(display.open_viewer)

    def __init__(self, channel: JobChannel | None) -> None:
        self._channel = channel

    def open_window(self, settings: Settings) -> AbstractContextManager[Window]:
        return display.open_window(settings, self._channel)


class _VideoFileWriter:
    check_path, write_images = staticmethod(display.check_video_path), staticmethod(display.write_images)


class _WallClock:
    now = staticmethod(time.monotonic)

    def wait_until(self, end_time: float) -> None:
        time.sleep(max(end_time - time.monotonic(), 0))
