"""Spaces and rendering shared by the planar motor tasks."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from domain.arrays import Floats, Floats32

_IMAGE_SIZE = 240
_MAX_OBSERVATION = 1000.0


class PlanarTask(gymnasium.Env[Floats32, Floats32]):
    def __init__(self, observation_size: int, action_size: int, step_time: float, render_mode: str | None) -> None:
        self.observation_space = spaces.Box(-_MAX_OBSERVATION, _MAX_OBSERVATION, (observation_size,))
        self.action_space = spaces.Box(-1.0, 1.0, (action_size,))
        self.render_mode, self.metadata = render_mode, {**self.metadata, "render_fps": 1 / step_time}

    metadata = {"render_modes": ["rgb_array"], "render_fps": 30}  # noqa: RUF012

    def _draw_links(self, joints: Floats, ball: Floats, reach: float) -> Any:
        """Return an RGB image of the links through `joints` (K, 2) and of `ball` (2,), spanning ±`reach`, in m."""
        from PIL import Image, ImageDraw

        *points, centre = map(tuple, (np.vstack([joints, ball]) * (1, -1) / reach + 1) * _IMAGE_SIZE / 2)
        image = Image.new("RGB", (_IMAGE_SIZE, _IMAGE_SIZE), "white")
        draw = ImageDraw.Draw(image)
        draw.line(points, "slategray", width=6, joint="curve")
        draw.circle(centre, 6, "crimson")
        return np.asarray(image)


def compute_joint_positions(lengths: Floats, angles: Floats) -> Floats:
    """Return the base, joint and tip positions (K + 1, 2) in m, for K links with relative `angles` in rad."""
    headings = angles.cumsum()
    return np.vstack([(0, 0), (lengths * np.array([np.cos(headings), np.sin(headings)])).T.cumsum(axis=0)])
