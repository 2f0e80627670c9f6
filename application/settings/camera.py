"""Settings of the webcam that replaces the observer robot."""

import colorsys
import re

import attrs

from domain.setting import require_setting, setting

VIRTUAL_SOURCE = "virtual"
BOARD_POSITION_CM = (30.0, 0.0, 30.0)  # default centre of the marker board, in the learner's frame
SQUARE_MM = 35.0  # side of a board square, printed at 100 %
COLORS = {
    "red": "#d02828",
    "orange": "#f07820",
    "yellow": "#e8d030",
    "green": "#38b048",
    "blue": "#2858d0",
    "pink": "#e83898",
}
_MIN_SATURATION, _MIN_VALUE = 0.35, 0.12


@attrs.frozen
class CameraSettings:
    """`camera setup` writes these keys, and the camera's pose as the observer's pose in `[rig]`."""

    source: str = setting("", "The camera that tracks the ball (`--camera`): index, device, video file or virtual.")
    color: str = setting("red", f'The colour of the ball: {", ".join(COLORS)} or "#rrggbb".')
    hue_tolerance_deg: float = setting(20.0, "Maximum hue difference from `color`, degrees.", within=(4, 60))
    resolution: tuple[int, int] = setting((640, 480), "Width and height of a frame, pixels.", within=(120, 8192))
    focal_length: float = setting(0.0, "Focal length, pixels. 0 until `camera setup` has run.", within=(0, 50_000))
    principal_point: tuple[float, float] = setting((319.5, 239.5), "Principal point, pixels.", within=(0, 8192))
    distortion: tuple[float, float] = setting((0.0, 0.0), "Radial distortion coefficients k1 and k2.", within=(-9, 9))

    def __attrs_post_init__(self) -> None:
        require_setting(
            bool(re.fullmatch("#[0-9a-f]{6}", self._hex_color)),
            "color",
            f'must be one of {", ".join(COLORS)}, or "#rrggbb", not {self.color!r:.40}',
        )
        _, saturation, value = self.hsv
        require_setting(
            saturation >= _MIN_SATURATION and value >= _MIN_VALUE,
            "color",
            f"must be a saturated colour, and {self.color} is too grey or too dark to track",
        )
        require_setting(self.focal_length == 0 or self.focal_length >= 50, "focal_length", "must be 0 or at least 50")

    @property
    def is_calibrated(self) -> bool:
        return self.focal_length > 0

    @property
    def hsv(self) -> tuple[float, float, float]:
        """Hue, saturation and value of `color`, each in [0, 1]."""
        return colorsys.rgb_to_hsv(*(channel / 255 for channel in bytes.fromhex(self._hex_color[1:])))

    @property
    def _hex_color(self) -> str:
        return COLORS.get(self.color.lower(), self.color.lower())
