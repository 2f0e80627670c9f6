"""Renders a Gymnasium task to video frames or to its own window."""

import os
import sys

import gymnasium
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from adapters.gym.tasks import Task, open_task
from domain.errors import InputError

_DEFAULT_FRAME_RATE = 30.0  # per second


class Screen:
    def __init__(self, env_id: str, *, window: bool) -> None:
        if window and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            raise InputError("There is no display for a window. Record a video with --video FILE.gif or FILE.mp4.")
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # pygame prints its banner to stdout
        if not window:
            os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # otherwise SDL warns about the missing display
        mode, probe_task = "human" if window else "rgb_array", open_task(env_id)
        probe_task.close()
        if mode not in probe_task.metadata.get("render_modes", ()):
            raise InputError(f"{env_id} cannot draw itself with render_mode={mode!r}.")
        self._env_id = env_id
        self._frame_size: tuple[int, int] | None = None  # (width, height) of the first frame
        self.task: Task = open_task(env_id, mode)
        self.frame_rate = float(probe_task.metadata.get("render_fps") or _DEFAULT_FRAME_RATE)
        try:
            self.task.reset(seed=0)
            self.task.render()
        except gymnasium.error.DependencyNotInstalled as error:
            raise InputError(f"Drawing {env_id} needs pygame. Install it with: pip install pygame-ce") from error

    @property
    def is_open(self) -> bool:
        """False once a QUIT event is queued. Gymnasium's pygame windows do not handle their close button."""
        pygame = sys.modules.get("pygame")
        return not (pygame and pygame.display.get_init() and pygame.event.peek(pygame.QUIT))

    def render_frame(self) -> NDArray[np.uint8]:
        """Return a copy of the frame as RGB bytes (height, width, 3), resized to the size of the first frame."""
        frame: NDArray[np.float64] = np.asarray(self.task.render())
        if frame.ndim == 3 and frame.shape[2] == 1:
            frame = frame[..., 0]
        if frame.ndim < 2 or frame.shape[2:] not in ((), (3,), (4,)):
            raise InputError(f"render() of {self._env_id} returned the shape {frame.shape}, not (height, width, 3).")
        if frame.dtype.kind in "fb" and frame.max() <= 1:
            frame = np.rint(frame * 255.0)
        image = Image.fromarray(frame.clip(0, 255).astype(np.uint8)).convert("RGB")
        self._frame_size = self._frame_size or image.size
        return np.array(image.resize(self._frame_size))

    def close(self) -> None:
        self.task.close()
