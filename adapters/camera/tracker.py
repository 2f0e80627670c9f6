"""Ball measurements from a camera or a video file."""

import math
import threading
from collections import deque
from collections.abc import Callable
from typing import Protocol

import numpy as np

from adapters.camera.capture import CheckedSource
from adapters.camera.detection import SphereDetector
from adapters.camera.images import AMBER, GREEN, Annotation, Frame, encode_annotated_png
from adapters.camera.lens import Lens
from application.camera.ports import TrackedFrame
from application.settings.camera import CameraSettings
from domain.arrays import Floats
from domain.game.geometry import create_geometry
from domain.game.recording import Samples
from domain.game.rules import Rules
from domain.ports import Clock
from domain.vision.ball_selection import BallSelector, compute_start_knot

_RECENT_FRAME_COUNT = 60
_QUEUE_CAPACITY = 3000  # measurements; 100 s at 30 Hz
_PICK_RADIUS = 3  # pixels


class BackgroundSampler(Protocol):
    def check_failure(self) -> None: ...

    def close(self) -> None: ...


class CameraTracker:
    """Implements `BallCamera` and, after `start_sampling`, `BallTracker`. A sample's stamp is that of its frame."""

    def __init__(self, source: CheckedSource, settings: CameraSettings, rules: Rules) -> None:
        self._source, self._radius, self.size = source, rules.rig.ball_radius, source.size
        self._lens = Lens(settings, source.size)
        self._detector = SphereDetector(settings, self._lens, self._radius)
        if settings.is_calibrated:
            geometry, knot, length = create_geometry(rules), compute_start_knot(rules), rules.rig.tether_length
            rest_position = geometry.to_observer(knot - (0.0, 0.0, length))
            self._selector = BallSelector(self._radius, rest_position, geometry.to_observer(knot), length)
        else:
            ahead = np.array([0.75, 0.0, 0.0])
            self._selector = BallSelector(self._radius, ahead, ahead, math.inf)
        self.latest_position: Floats | None = None  # (3,) m; unlike `read`, it does not consume the queue
        self._sampler: BackgroundSampler | None = None
        self._lock = threading.Lock()
        self._rows: deque[list[float]] = deque(maxlen=_QUEUE_CAPACITY)  # time, x, y, z and stamp
        self._recent_frames: deque[TrackedFrame] = deque(maxlen=_RECENT_FRAME_COUNT)
        self._newest: tuple[Frame, list[Floats], Floats | None] = (source.first_frame, [], None)  # spheres, the ball

    def start_sampling(
        self, clock: Clock, start_sampler: Callable[[Callable[[], None], float], BackgroundSampler]
    ) -> None:
        """Track in the background, and time each measurement on `clock`. `start_sampler` takes the period in s."""
        self._sampler = start_sampler(lambda: self.sample_frame(clock.now), self._source.poll_interval)

    def sample_frame(self, get_time: Callable[[], float]) -> None:
        if (frame := self.track_frame()) and frame.position is not None:
            with self._lock:  # the time is taken under the lock, so that it is later than every preceding `read`
                self._rows.append([get_time(), *frame.position, frame.stamp])

    def read(self) -> Samples:
        if self._sampler:
            self._sampler.check_failure()
        with self._lock:
            table = np.array(self._rows).reshape(-1, 5)
            self._rows.clear()
        return Samples(table[:, 0].copy(), table[:, 1:4].copy(), table[:, 4].copy())

    def close(self) -> None:
        if self._sampler:
            self._sampler.close()

    def track_frame(self) -> TrackedFrame | None:
        if not (frame := self._source.read_frame()):
            return None
        selector = self._selector
        spheres = self._detector.find_spheres(frame.image, selector.predict_position(frame.stamp))
        if (ball := selector.select_ball(frame.stamp, spheres)) is not None:
            self.latest_position = ball
        result = TrackedFrame(frame.stamp, ball, sum(not selector.is_in_reach(sphere) for sphere in spheres))
        with self._lock:
            self._recent_frames.append(result)
            self._newest = (frame, spheres, ball)
        return result

    def get_recent_frames(self) -> list[TrackedFrame]:
        with self._lock:
            return list(self._recent_frames)

    def project_points(self, points: Floats) -> Floats:
        return self._lens.project_points(points)

    def draw_view(self) -> bytes:
        frame, spheres, ball = self._newest
        annotations = []
        for sphere in spheres:
            reason = "other object" if self._selector.is_in_reach(sphere) else "out of reach"
            color, label = (GREEN, "ball") if sphere is ball else (AMBER, reason)
            annotations.append(Annotation(*self._lens.project_sphere(sphere, self._radius), color, label))
        caption = "no ball" if ball is None else f"ball at {math.hypot(*ball):.2f} m"
        return encode_annotated_png(frame.image, annotations, caption)

    def read_color(self, pixel: tuple[int, int]) -> str:
        rows, columns = (slice(max(index - _PICK_RADIUS, 0), index + _PICK_RADIUS + 1) for index in pixel[::-1])
        color = np.median(np.asarray(self._newest[0].image[rows, columns], np.float64), axis=(0, 1))
        return "#" + color[::-1].astype(np.uint8).tobytes().hex()
