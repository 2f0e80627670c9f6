"""The `camera view` and `camera track` use cases, and the camera's checks in `doctor`."""

import math
from collections.abc import Iterator

import attrs
import numpy as np

from application.camera.ports import BallCamera, CameraFeed, TrackedFrame
from application.robot_operation.checks import Check
from application.settings.camera import CameraSettings
from application.stop import Stop
from domain.errors import InputError
from domain.game.geometry import create_geometry
from domain.game.rules import Rules
from domain.setting import SettingError
from domain.vision.ball_selection import compute_start_knot

TRACK_COLUMNS = ("time", "x", "y", "z")
_MIN_FRAME_RATE = 20.0  # Hz
_MIN_DETECTION_FRACTION = 0.8
_EDGES = {"left": (0, 1, 0), "right": (0, -1, 0), "top": (0, 0, 1), "bottom": (0, 0, -1)}  # in the camera's frame


@attrs.frozen
class CameraView:
    image: bytes  # PNG
    size: tuple[int, int]
    color: str
    position: list[float] | None  # m in the learner's frame; None also if the camera is not set up
    checks: list[Check]

    @property
    def ok(self) -> bool:
        return all(check.ok for check in self.checks)


def view_camera(camera: BallCamera, settings: CameraSettings, rules: Rules, seconds: float, stop: Stop) -> CameraView:
    """Track for `seconds`, and return the last frame with the checks."""
    *_, last_frame = _track_frames(camera, seconds, stop)
    stop.check()
    checks = [*check_camera(camera, settings, rules), _check_detections(camera, settings)]
    position = None
    if settings.is_calibrated and last_frame.position is not None:
        position = create_geometry(rules).from_observer(last_frame.position).round(4).tolist()
    return CameraView(camera.draw_view(), camera.size, settings.color, position, checks)


def pick_color(
    camera: BallCamera, settings: CameraSettings, pixel: tuple[int, int], seconds: float, stop: Stop
) -> CameraSettings:
    """Return `settings` with the colour of `pixel` (x, y) in the frame that `view_camera` shows after `seconds`."""
    width, height = camera.size
    if not (0 <= pixel[0] < width and 0 <= pixel[1] < height):
        raise InputError(f"The pixel {pixel[0]} {pixel[1]} is outside the frame of {width} × {height}.")
    for _ in _track_frames(camera, seconds, stop):
        stop.check()
    color = camera.read_color(pixel)
    try:
        return attrs.evolve(settings, color=color)
    except SettingError as error:
        raise InputError(f"The pixel is {color}, too grey or too dark to track. Pick one on the ball.") from error


def track_ball(camera: BallCamera, rules: Rules, seconds: float | None, stop: Stop) -> list[tuple[float | None, ...]]:
    """Return one row of `TRACK_COLUMNS` per frame, in s and m in the learner's frame. A stop ends the recording."""
    geometry = create_geometry(rules)
    return [
        (
            round(frame.stamp, 4),
            *([None] * 3 if frame.position is None else geometry.from_observer(frame.position).round(4).tolist()),
        )
        for frame in _track_frames(camera, seconds or math.inf, stop)
    ]


def check_camera(feed: CameraFeed, settings: CameraSettings, rules: Rules) -> Iterator[Check]:
    """Check the frame rate and, once the pose is known, that the frame contains a full swing around the knot."""
    frames, (width, height) = feed.get_recent_frames(), feed.size
    intervals = np.diff([frame.stamp for frame in frames[1:]])  # the first frame is read when the camera opens
    rate = 1 / intervals.mean() if intervals.any() else 0.0
    advice = "" if rate >= _MIN_FRAME_RATE else " That is too few: add light, which shortens the exposure."
    yield Check("camera", not advice, f"{width} × {height} pixels, {rate:.0f} frames a second.{advice}")
    if not settings.is_calibrated:
        return
    knot = create_geometry(rules).to_observer(compute_start_knot(rules))
    points = knot + np.array(list(_EDGES.values())) * (rules.rig.tether_length + rules.rig.ball_radius)
    pixels = feed.project_points(points)
    is_visible = (points[:, 0] > 0) & ((pixels >= 0) & (pixels < feed.size)).all(axis=1)
    if cut_edges := [name for name, visible in zip(_EDGES, is_visible, strict=True) if not visible]:
        advice = "Turn the camera or move it back, and run `naocup camera setup` again."
        yield Check("aim", False, f"The ball's range leaves the frame at the {' and the '.join(cut_edges)}. {advice}")
    else:
        yield Check("aim", True, "The frame contains the ball's range.")


def _check_detections(feed: CameraFeed, settings: CameraSettings) -> Check:
    frames = feed.get_recent_frames()
    count = sum(frame.position is not None for frame in frames)
    detail = f"Found in {count} of {len(frames)} frames."
    if count >= _MIN_DETECTION_FRACTION * len(frames):
        return Check("ball", True, detail)
    if any(frame.out_of_reach_count for frame in frames):
        advice = "A sphere of its colour is too far from the cup. Check rig.ball_radius and the camera's pose in [rig]."
    else:
        advice = f"Light it evenly, and pick its colour, which is set to {settings.color}."
    return Check("ball", False, f"{detail} {advice}")


def _track_frames(camera: BallCamera, seconds: float, stop: Stop) -> Iterator[TrackedFrame]:
    """Yield at least one frame."""
    while frame := camera.track_frame():
        yield frame
        if frame.stamp >= seconds or stop.requested:
            return
