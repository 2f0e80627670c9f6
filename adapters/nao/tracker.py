"""Ball measurements from the observer's ALTracker."""

import math
from contextlib import suppress

import numpy as np

from adapters.nao.clock import WallClock
from adapters.nao.detection import DETECTION_KEY, TOP_CAMERA, parse_detection
from adapters.nao.link import Link, RefusedError
from adapters.nao.naoqi import FRAME_ROBOT
from adapters.nao.sampling import SampleQueue, Sampler
from domain.arrays import Floats
from domain.game.recording import Samples
from domain.game.rig import Rig

_SAMPLING_PERIOD = 1 / 100  # s; faster than the camera, since a measurement is timed when it is fetched
_FRAME_PERIOD_MS, _MAX_FETCH_COUNT = 33, 10
_DISTANCE_MARGIN = 0.5  # m beyond the learner; more distant red objects are ignored


class NaoTracker:
    """Implements `BallTracker`. A sample's stamp is its image's time in s since the first detection.

    Only the stamp identifies a new detection: a lost ball repeats the last position, and so can a stationary one.
    """

    def __init__(self, link: Link, clock: WallClock, rig: Rig) -> None:
        self._link, self._samples = link, SampleQueue(4, clock)  # x, y, z and the stamp
        self._last_position: list[float] = []
        self._first_stamp: float | None = None
        link.call("ALTracker", "stopTracker")
        link.call("ALTracker", "unregisterAllTargets")
        self._select_top_camera()
        self._last_stamp = self._read_stored_stamp()
        link.call("ALTracker", "registerTarget", "RedBall", 2 * rig.ball_radius)
        link.call("ALTracker", "setMode", "Head")  # the head is limp, so it does not move
        link.call("ALTracker", "setEffector", "None")
        link.call("ALTracker", "toggleSearch", False)
        max_distance = math.hypot(rig.observer_distance, rig.observer_offset) + _DISTANCE_MARGIN
        link.call_if_supported("ALTracker", "setMaximumDistanceDetection", max_distance)
        link.call("ALTracker", "track", "RedBall")
        link.call_if_supported("ALTracker", "setExtractorPeriod", "RedBall", _FRAME_PERIOD_MS)
        self._sampler = Sampler(self._sample_detections, _SAMPLING_PERIOD, clock)

    def read(self) -> Samples:
        self._sampler.check_failure()
        rows = self._samples.take_samples()
        return Samples(rows.times, rows.values[:, :3].copy(), rows.values[:, 3].copy())

    @property
    def latest_position(self) -> Floats | None:
        """(3,) m. Unlike `read`, it does not consume the queue."""
        return np.array(self._last_position) if self._last_position else None

    def close(self) -> None:
        self._sampler.close()

    def _select_top_camera(self) -> None:
        """Set the default camera, which the detector uses. Any program can change this system-wide setting."""
        if not self._link.call("ALVideoDevice", "setActiveCamera", TOP_CAMERA):
            raise RefusedError(f"The {self._link.address} cannot select its top camera. Restart it.")

    def _read_stored_stamp(self) -> float | None:
        """Return the stamp that an earlier session left in ALMemory, or None."""
        with suppress(RefusedError):
            if detection := parse_detection(self._link.call("ALMemory", "getData", DETECTION_KEY)):
                return detection.stamp
        return None

    def _sample_detections(self) -> None:
        for _ in range(_MAX_FETCH_COUNT):
            if not (self._link.call("ALTracker", "isNewTargetDetected") and self._fetch_detection()):
                return

    def _fetch_detection(self) -> bool:
        """Queue the newest detection. Return False if it is stale or invalid."""
        link = self._link
        try:  # both calls share one round trip
            position_call = link.send_call("ALTracker", "getTargetPosition", FRAME_ROBOT)
            detection_call = link.send_call("ALMemory", "getData", DETECTION_KEY)
            position, detection = (
                link.wait_for_result(position_call) or [],
                parse_detection(link.wait_for_result(detection_call)),
            )
        except RefusedError:  # the ball is lost, or the key does not exist yet
            return False
        if detection is None or detection.stamp == self._last_stamp:
            return False
        self._last_stamp = detection.stamp
        if detection.camera_id != TOP_CAMERA:
            self._select_top_camera()
            return False
        if len(position) != 3 or not any(position) or not all(map(math.isfinite, position)):
            return False
        if self._first_stamp is None:
            self._first_stamp = detection.stamp
        self._last_position = position
        self._samples.add_sample([*position, detection.stamp - self._first_stamp])
        return True
