"""The virtual observer's camera and ball detector."""

from collections import deque
from typing import Any

import attrs
import numpy as np

from adapters.nao import naoqi
from adapters.nao.detection import BOTTOM_CAMERA, TOP_CAMERA
from adapters.nao.virtual.robot import VirtualRobot
from adapters.nao.virtual.webcam import capture_scene
from domain.arrays import Floats
from domain.game.ball_detection import drop_stale_samples
from domain.game.geometry import Geometry
from domain.game.legs import compute_torso_height
from domain.game.recording import Samples
from domain.game.rig import CAMERA_POSITION, Rig
from domain.ports import BallTracker, GroundTruth

_MOUNTS = {  # position in m, and downward tilt in degrees
    TOP_CAMERA: (CAMERA_POSITION, naoqi.CAMERA_TILT_DEG),
    BOTTOM_CAMERA: ((0.052, 0.0, 0.368), 39.7),
}
_TARGET_TIMEOUT = 1.0  # s for which the tracker repeats the position of a lost ball
_BUFFERED_FRAMES = 8
_MIN_READ_INTERVAL = 0.004  # s; the calls that fetch one detection share one read of the simulator
_DECOY_POSITION = np.array([1.45, 0.2, 0.3])  # m; a red object behind the learner
_DECOY_NOISE = 0.01  # m
_PIXEL_SIZE = 0.003  # m at the ball's distance
_STATIONARY_SPEED = 0.05  # m/s
_CLOCK_OFFSET = 1.7e9  # s; a robot stamps images with Unix time, not with the client's clock


@attrs.frozen
class _Frame:
    position: list[float]  # m in the observer's frame
    detection: list[Any]  # the value of `redBallDetected`


class Camera:
    """`mode` selects a fault: "clear", "blind", "stale", "decoy" or "still".

    With "still" the images have no noise, so a stationary ball gives identical positions with new stamps.
    """

    def __init__(
        self,
        tracker: BallTracker,
        rig: Rig,
        learner: VirtualRobot,
        observer: VirtualRobot,
        speed: float,
        truth: GroundTruth,
    ) -> None:
        """At a `speed` above 1, frames are buffered until fetched, so that a busy computer does not lose them."""
        self._tracker, self._truth, self._rig, self._learner, self._observer = tracker, truth, rig, learner, observer
        self._geometry, self._rng = Geometry(rig), np.random.default_rng(0)
        self.mode = "clear"
        self.displacement: Floats = np.zeros(3)  # m, of the observer in its own frame
        self.diameter: float | None = None  # m, as registered
        self.is_tracking = False
        self.active_id = BOTTOM_CAMERA  # a system-wide setting, which an earlier program may have changed
        self._is_buffered = speed != 1
        self._buffer: deque[_Frame] = deque(maxlen=_BUFFERED_FRAMES)
        self._frame, self._is_fetched = _Frame([], []), True
        self._last_sample = Samples(np.empty(0), np.empty((0, 3)))
        self._stationary_position: Floats = np.full(3, np.inf)
        self._detection_time = self._read_time = -np.inf

    def synchronize(self) -> None:
        if (now := self._observer.clock.now()) - self._read_time < _MIN_READ_INTERVAL:
            return
        self._read_time = now
        # The simulator reports a dropped frame by repeating a position. That is no detection.
        samples = drop_stale_samples(Samples.concatenate([self._last_sample, self._tracker.read()]))
        first_index = len(self._last_sample)
        self._last_sample = samples.select(slice(-1, None))
        if self.is_tracking and self.mode not in ("blind", "stale"):
            for time, position in zip(samples.times[first_index:].tolist(), samples.values[first_index:], strict=True):
                self._detect_ball(time, self._apply_faults(position))
        while self._buffer and not self._is_buffered:
            self._publish_frame()

    def poll_new_target(self) -> bool:
        if self._buffer and self._is_fetched:
            self._publish_frame()
        return self.is_tracking and (self.mode == "stale" or not self._is_fetched)

    @property
    def is_target_lost(self) -> bool:
        return self.mode != "stale" and self._observer.clock.now() - self._detection_time > _TARGET_TIMEOUT

    def get_position(self) -> list[float]:
        self._is_fetched = True
        return [] if self.is_target_lost else self._frame.position

    def get_detection(self) -> list[Any]:
        """Return the value of `redBallDetected`, which is empty before the first detection."""
        return self._frame.detection

    def capture_webcam_scene(self) -> list[list[float]]:
        """Return the rows of a `VirtualScene`. The webcam shares the displacement and the mode "blind"."""
        return capture_scene(
            self._geometry, self._truth, self.displacement, self._compute_torso_drop(), hides_ball=self.mode == "blind"
        ).to_rows()

    def _compute_torso_drop(self) -> float:
        torso_drop = self._rig.torso_height - compute_torso_height(self._learner.legs)
        return torso_drop if torso_drop > 0.02 else 0.0

    def _publish_frame(self) -> None:
        self._frame, self._is_fetched = self._buffer.popleft(), False

    def _apply_faults(self, position: Floats) -> Floats:
        if self.mode == "decoy":
            return self._rng.normal(_DECOY_POSITION, _DECOY_NOISE)
        if self.mode == "still" and np.linalg.norm((ball := self._truth.get_ball_state())[3:]) < _STATIONARY_SPEED:
            exact_position = self._geometry.to_observer(ball[:3])
            if np.linalg.norm(exact_position - self._stationary_position) > _PIXEL_SIZE:
                self._stationary_position = exact_position
            position = self._stationary_position
        return self._transform_position(position)

    def _transform_position(self, ball: Floats) -> Floats:
        """Apply the observer's displacement and the learner's crouch, which the simulated world lacks."""
        position: Floats = ball - self.displacement
        min_height = self._rig.ball_radius - self._rig.observer_height
        if torso_drop := self._compute_torso_drop():
            position[2] = max(position[2] - torso_drop, min_height)
        return position

    def _detect_ball(self, time: float, ball: Floats) -> None:
        origin, tilt_deg = _MOUNTS[self.active_id]
        x, y, z = ray = ball - origin
        yaw, head_pitch = (self._observer.get_measured_angle(joint) for joint in naoqi.HEAD_JOINTS)
        pitch = head_pitch + float(np.radians(tilt_deg))
        centre = np.array([np.arctan2(y, x) - yaw, np.arctan2(-z, np.hypot(x, y)) - pitch])
        if np.any(np.degrees(np.abs(centre)) >= naoqi.HALF_VIEW_DEG):
            return
        scale = (self.diameter or 0.0) / (2 * self._rig.ball_radius)  # range comes from the apparent size
        radius = self._rig.ball_radius / float(np.linalg.norm(ray))  # rad
        stamp = list(divmod(round((_CLOCK_OFFSET + time) * 1e6), 10**6))
        pose = [*origin, 0.0, pitch, yaw]  # in FRAME_ROBOT; the virtual NAO has no separate torso frame
        detection = [stamp, [*centre.tolist(), radius, radius], pose, pose, self.active_id]
        self._buffer.append(_Frame((origin + scale * ray).astype(np.float32).tolist(), detection))
        self._detection_time = self._observer.clock.now()
