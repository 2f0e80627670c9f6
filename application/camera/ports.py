"""The ports of the camera's use cases. The camera's frame is the observer's: x forward, y left, z up."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import attrs

from application.settings.camera import CameraSettings
from domain.arrays import Floats


@attrs.frozen(eq=False)
class TrackedFrame:
    stamp: float  # s since the first frame
    position: Floats | None  # (3,) m in the camera's frame
    out_of_reach_count: int = 0  # spheres of the ball's colour that are too far from the cup


@runtime_checkable
class CameraFeed(Protocol):
    """What a camera's `BallTracker` has seen. The methods are thread-safe."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height of a frame."""

    def get_recent_frames(self) -> Sequence[TrackedFrame]:
        """Return the results of about the last two seconds."""

    def draw_view(self) -> bytes:
        """Return the newest frame as a PNG, annotated with the ball and the rejected objects."""

    def project_points(self, points: Floats) -> Floats:
        """Return the pixels (N, 2) of `points` (N, 3), in m in the camera's frame."""


class BallCamera(CameraFeed, Protocol):
    def track_frame(self) -> TrackedFrame | None:
        """Process the next frame. Return None at the end of a video."""

    def read_color(self, pixel: tuple[int, int]) -> str:
        """Return "#rrggbb" around `pixel` (x, y) of the newest frame."""


@attrs.frozen(eq=False)
class BoardView:
    stamp: float  # s
    corners: Floats  # (K, 2) pixels of the board's inner corners, NaN where undetected


@attrs.frozen
class IntrinsicsFit:
    focal_length: float  # pixels
    focal_length_std: float  # pixels
    principal_point: tuple[float, float]
    distortion: tuple[float, float]
    tilts_deg: tuple[float, ...]  # of the board in each view, from the image plane
    error: float  # pixels, root-mean-square


@attrs.frozen(eq=False)
class PoseFit:
    """The camera's pose from the centre of the upright board, along the learner's axes."""

    axes: Floats  # (3, 3), one per row
    origin: Floats  # (3,) in board squares
    error: float  # pixels, root-mean-square


class BoardCamera(Protocol):
    @property
    def size(self) -> tuple[int, int]: ...

    def read_view(self) -> BoardView | None:
        """Search the next frame for the board. Return None at the end of a video."""

    def draw_view(self) -> bytes:
        """Return the newest frame as a PNG, annotated with the detected corners."""

    def fit_intrinsics(self, views: Sequence[BoardView]) -> IntrinsicsFit | None:
        """Return None if `views` are degenerate."""

    def fit_pose(self, view: BoardView, settings: CameraSettings) -> PoseFit: ...
