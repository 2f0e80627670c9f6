"""Frames from a camera or a video file."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

from adapters.camera.images import Frame, FrameSource
from application.settings.camera import CameraSettings
from domain.errors import EpisodeCutError, InputError

_FRAME_RATE = 30.0  # Hz, requested from a camera, and assumed for a video that states none
_MIN_DECODED_FRACTION = 0.9  # of a video's stated duration, which some containers only estimate

# FFmpeg reads this once per process. Failures are reported as exceptions instead.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
cv2.setNumThreads(1)  # idle workers busy-wait, on the core that the control loop needs


@contextmanager
def open_capture(settings: CameraSettings) -> Iterator[FrameSource]:
    """Open `settings.source`. Only local devices and files are accepted, because a stored run can name the source."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    name, path = f"{settings.source:.200}", os.path.abspath(os.path.expanduser(settings.source))
    is_index = settings.source.isascii() and settings.source.isdecimal() and len(settings.source) <= 2
    if is_index or Path(path).is_char_device():
        capture = cv2.VideoCapture(int(settings.source)) if is_index else cv2.VideoCapture(path, cv2.CAP_V4L2)
        if not capture.isOpened():
            raise InputError(f"Cannot open the camera {name}. Check that it is connected, accessible and not in use.")
        source: FrameSource = _Camera(capture, name, settings.resolution)
    elif os.path.isfile(path):
        if not (capture := cv2.VideoCapture(path, cv2.CAP_FFMPEG)).isOpened():
            raise InputError(f"Cannot read the video {name}: it is damaged, inaccessible or not a video.")
        source = _Video(capture, name)
    else:
        raise InputError(f"There is no camera or video file {name}. --camera takes an index such as 0, or a path.")
    try:
        yield source
    finally:
        capture.release()


class _Camera:
    poll_interval = 0.0

    def __init__(self, capture: cv2.VideoCapture, name: str, resolution: tuple[int, int]) -> None:
        self._capture, self._name, self._has_delivered = capture, name, False
        for key, value in (  # a driver ignores what it does not support
            (cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG")),  # USB 2 is too slow for large raw frames
            (cv2.CAP_PROP_FRAME_WIDTH, resolution[0]),
            (cv2.CAP_PROP_FRAME_HEIGHT, resolution[1]),
            (cv2.CAP_PROP_FPS, _FRAME_RATE),
            (cv2.CAP_PROP_AUTOFOCUS, 0),  # refocusing changes the focal length
        ):
            capture.set(key, value)

    def read_frame(self) -> Frame:
        for _ in range(5):  # a camera occasionally delivers a frame that cannot be decoded
            if not self._capture.grab():
                break
            stamp = time.monotonic()
            is_decoded, image = self._capture.retrieve()
            if is_decoded:
                self._has_delivered = True
                return Frame(image, stamp)
        error_type = EpisodeCutError if self._has_delivered else InputError
        raise error_type(f"The camera {self._name} delivers no frames. Check its cable, and that it is not in use.")


class _Video:
    def __init__(self, capture: cv2.VideoCapture, name: str) -> None:
        self._capture, self._name = capture, name
        frame_rate = capture.get(cv2.CAP_PROP_FPS)
        self.poll_interval = 1 / (frame_rate if 1 <= frame_rate <= 1000 else _FRAME_RATE)
        self._duration = capture.get(cv2.CAP_PROP_FRAME_COUNT) * self.poll_interval
        self._stamp = -self.poll_interval

    def read_frame(self) -> Frame | None:
        is_decoded, image = self._capture.read()
        if not is_decoded:
            end_time = self._stamp + self.poll_interval
            if self._stamp < 0 or end_time + 2 * self.poll_interval < _MIN_DECODED_FRACTION * self._duration:
                raise InputError(f"The video {self._name} is damaged: it cannot be decoded after {end_time:.1f} s.")
            return None
        stamp = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        self._stamp = stamp if stamp > self._stamp else self._stamp + self.poll_interval
        return Frame(image, self._stamp)


class CheckedSource:
    """Reads one frame ahead, so that a source without frames, or of the wrong size, is refused when it is opened."""

    def __init__(self, source: FrameSource, settings: CameraSettings) -> None:
        self._source, self.poll_interval = source, source.poll_interval
        first_frame = source.read_frame()
        assert first_frame, "a source raises InputError if it has no frame"
        self.first_frame, self._is_first_pending = first_frame, True
        self.size = (int(first_frame.image.shape[1]), int(first_frame.image.shape[0]))
        if settings.is_calibrated and self.size != settings.resolution:
            raise InputError(
                "The frames of {:.200} are {} × {}, but the camera was set up for {} × {}. Run `naocup camera setup` "
                "without those intrinsics.".format(settings.source, *self.size, *settings.resolution)
            )

    def read_frame(self) -> Frame | None:
        """Return the next frame, with its stamp relative to the first."""
        frame = self.first_frame if self._is_first_pending else self._source.read_frame()
        self._is_first_pending = False
        return Frame(frame.image, frame.stamp - self.first_frame.stamp) if frame else None
