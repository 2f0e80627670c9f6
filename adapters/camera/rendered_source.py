"""The frames of the virtual NAO's webcam."""

from collections import deque
from collections.abc import Callable

import cv2
import numpy as np

from adapters.camera.board import UPRIGHT_BOARD_AXES
from adapters.camera.images import Frame
from adapters.camera.lens import FROM_OPENCV
from adapters.camera.rendering import Appearance, SceneRenderer
from application.settings.camera import BOARD_POSITION_CM
from domain.arrays import Floats
from domain.ports import Clock
from domain.vision.virtual_scene import VirtualScene

_FRAME_PERIOD = 1 / 30  # s
_DELAY_FRAME_COUNT = 2  # between exposure and delivery
_UPRIGHT_FRAME_COUNT, _FRAMES_PER_POSE = 18, 2
_HELD_OFFSETS = ((0.12, 0.09), (-0.12, 0.09), (0.0, 0.0), (-0.12, -0.09), (0.12, -0.09))  # m left and up


class RenderedSource:
    """Implements `FrameSource`. With `shows_board`, the marker board is presented as `camera setup` requests."""

    poll_interval = _FRAME_PERIOD

    def __init__(
        self,
        read_scene: Callable[[], VirtualScene],
        clock: Clock,
        appearance: Appearance = Appearance(),  # noqa: B008  (frozen)
        *,
        shows_board: bool = False,
    ) -> None:
        self._read_scene, self._clock, self._shows_board = read_scene, clock, shows_board
        self._renderer = SceneRenderer(appearance)
        self._scenes: deque[VirtualScene] = deque(maxlen=_DELAY_FRAME_COUNT + 1)
        self._due_time, self._frame_index = -np.inf, 0

    def read_frame(self) -> Frame:
        return self.expose_frame()()

    def expose_frame(self) -> Callable[[], Frame]:
        """Sample the scene now, and return a function that renders the frame that is due."""
        if self._clock.now() < self._due_time - _FRAME_PERIOD / 2:  # a periodic caller is never blocked
            self._clock.wait_until(self._due_time)
        time, index = self._clock.now(), self._frame_index
        self._due_time, self._frame_index = time + _FRAME_PERIOD, index + 1
        self._scenes.append(self._read_scene())
        scene = self._scenes[0]
        if self._shows_board:
            return lambda: Frame(self._renderer.render_board(scene, *_place_board(scene, index), time), time)
        return lambda: Frame(self._renderer.render_scene(scene, time), time)


def _place_board(scene: VirtualScene, frame_index: int) -> tuple[Floats, Floats]:
    """Return the board's axes and centre in the camera's frame: first upright at its default position, then held."""
    if frame_index < _UPRIGHT_FRAME_COUNT:
        return scene.camera_axes @ UPRIGHT_BOARD_AXES, scene.to_camera(np.array(BOARD_POSITION_CM) / 100)
    pose_index = frame_index // _FRAMES_PER_POSE
    rng = np.random.default_rng(pose_index)
    center = np.array([0.45, *_HELD_OFFSETS[pose_index % len(_HELD_OFFSETS)]]) + rng.uniform(-0.04, 0.04, 3)
    return FROM_OPENCV @ cv2.Rodrigues(rng.uniform(-0.5, 0.5, 3))[0], center
