"""Progress bars, logging, simulator views and video files."""

import functools
import tempfile
from collections.abc import Iterable
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from application.settings.schema import Settings
from domain.errors import RunError

if TYPE_CHECKING:
    from adapters.sim.viewer import Viewer
    from application.monitoring.clips import RemoteWindow
    from application.monitoring.job_channel import JobChannel
    from domain.ports import Progress


def open_progress_bars() -> AbstractContextManager[Progress]:
    from adapters.console.progress import open_terminal_progress

    return open_terminal_progress()


def configure_logging(path: Path | None = None, *, quiet: bool = False) -> AbstractContextManager[None]:
    from adapters.console.logs import configure_logging
    from adapters.storage.json_lines import append_record

    return configure_logging(functools.partial(append_record, path) if path else None, quiet=quiet)


def tolerate_closed_streams() -> AbstractContextManager[None]:
    from adapters.console.streams import tolerate_closed_streams

    return tolerate_closed_streams()


def open_viewer(settings: Settings) -> AbstractContextManager[Viewer]:
    from adapters.sim.viewer import Viewer

    return closing(Viewer(settings.sim))


def open_window(settings: Settings, channel: JobChannel | None) -> AbstractContextManager[Viewer | RemoteWindow]:
    """Open the simulator's window or, with a `channel`, the view in the web page."""
    from adapters.sim.viewer import Viewer
    from application.monitoring.clips import RemoteWindow

    return nullcontext(RemoteWindow(settings, channel)) if channel else closing(Viewer(settings.sim, window=True))


def check_video_path(path: Path) -> None:
    from adapters.report.video import VIDEO_TAG, check_video_path
    from adapters.storage.files import check_replaceable

    check_video_path(path)
    check_replaceable(path, VIDEO_TAG.encode(), "video")


def write_images(path: Path, images: Iterable[Any], frame_rate: float) -> None:
    """Encode into a temporary file, so that `path` is replaced only by a complete video."""
    from adapters.report.video import VIDEO_TAG, write_video
    from adapters.storage.files import write_files

    # After an interruption, ffmpeg may still be writing while the directory is removed.
    with tempfile.TemporaryDirectory(prefix="naocup-", ignore_cleanup_errors=True) as directory:
        write_video(temporary_path := Path(directory, f"video{path.suffix}"), images, frame_rate)
        content = temporary_path.read_bytes() if temporary_path.exists() else b""
    if VIDEO_TAG.encode() not in content:  # ffmpeg writes the tag last, and imageio ignores its exit status
        raise RunError(f"Encoding {path} failed. Check the free space in {tempfile.gettempdir()}.")
    write_files({path: content})
