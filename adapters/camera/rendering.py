"""Draws a `VirtualScene` as a webcam would see it, with distortion, motion blur, changing light and noise."""

import functools
from collections.abc import Callable

import attrs
import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from adapters.camera.board import draw_board
from adapters.camera.images import GAMMA, TO_LINEAR, Image
from adapters.camera.lens import FROM_OPENCV, Lens
from application.settings.camera import SQUARE_MM, CameraSettings
from domain.arrays import Floats
from domain.vision.virtual_scene import VirtualScene

_SHIFT = 4  # fractional bits of OpenCV's drawing coordinates
_BOARD_SQUARE_PIXELS = 40
_NOISE_ROW_MARGIN = 64
_TO_LIGHT = np.array([-0.6, 0.4, 0.69], np.float32)  # unit vector in the camera's frame
# The robot, as thick lines in the learner's frame: two ends and the radius in m, then the BGR colour.
_BODY = (
    ((0.0, 0.05, 0.03), (0.0, 0.05, 0.28), 0.04, (215, 215, 215)),
    ((0.0, -0.05, 0.03), (0.0, -0.05, 0.28), 0.04, (215, 215, 215)),
    ((0.0, 0.0, 0.33), (0.0, 0.0, 0.39), 0.075, (230, 230, 230)),
    ((0.0, -0.08, 0.43), (0.0, 0.08, 0.43), 0.035, (170, 110, 60)),
    ((0.0, -0.015, 0.52), (0.0, 0.015, 0.52), 0.055, (230, 230, 230)),
)
_SHOULDER = np.array([0.0, -0.1, 0.43])


@attrs.frozen
class Appearance:
    """The defaults are those of the virtual NAO's webcam. Positions are in m in the learner's frame."""

    # The true intrinsics, which the tracker has to measure.
    lens: CameraSettings = CameraSettings(focal_length=565.0, principal_point=(324.0, 235.0), distortion=(-0.09, 0.03))
    ball_color: tuple[int, int, int] = (45, 40, 205)  # BGR; the distractors have it too
    wall_brightness: float = 150.0
    exposure: float = 0.012  # s
    noise: float = 4.0  # standard deviation, in pixel values
    light_variation: float = 0.25  # amplitude of the brightness, relative; that of the white balance is a quarter
    cup_opacity: float = 0.15  # the virtual observer also sees the ball in the cup
    box_position: tuple[float, float, float] = (-0.05, -0.36, 0.2)
    second_ball_position: tuple[float, float, float] = (0.1, 0.24, 0.5)
    seed: int = 0


class SceneRenderer:
    def __init__(self, appearance: Appearance) -> None:
        self._appearance, self._rng = appearance, np.random.default_rng(appearance.seed)
        self._lens = Lens(appearance.lens, appearance.lens.resolution)
        self._rays = _compute_pixel_rays(appearance.lens)
        width, height = appearance.lens.resolution
        noise = self._rng.standard_normal((height + _NOISE_ROW_MARGIN, width, 3), np.float32)
        self._noise = (128 + appearance.noise * noise).round().clip(0, 255).astype(np.uint8)
        patches = (
            appearance.wall_brightness * self._rng.uniform(0.6, 1.3, (6, 8, 1)) * self._rng.normal(1, 0.05, (6, 8, 3))
        )
        self._wall = cv2.resize(patches.clip(0, 255).astype(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST)
        self._background, self._background_key = self._wall, b""

    def render_scene(self, scene: VirtualScene, time: float) -> Image:
        image, (ball_radius, _, _) = self._get_background(scene).copy(), scene.radii
        ball = scene.to_camera(scene.ball)
        # Painter's algorithm: the ball, the forearm and the cup, from the farthest to the nearest.
        arm_depth, cup_depth = (
            float(scene.to_camera(point)[0]) for point in ((_SHOULDER + scene.cup_base) / 2, scene.cup_rim)
        )
        travel = scene.camera_axes @ scene.ball_velocity * self._appearance.exposure
        layers: list[tuple[float, Callable[[], None]]] = [
            (arm_depth, lambda: self._draw_line(image, scene, (_SHOULDER, scene.cup_base), 0.025, (205, 205, 205))),
            (float(ball[0]), lambda: self._draw_sphere(image, ball, ball_radius, travel)),
            (cup_depth - scene.radii[2], lambda: self._draw_cup(image, scene)),
        ]
        self._draw_line(image, scene, (scene.knot, scene.ball), 0.001, (240, 240, 240))
        for _, draw_layer in sorted(layers, key=lambda layer: -layer[0]):
            draw_layer()
        return self._apply_light_and_noise(image, time)

    def render_board(self, scene: VirtualScene, axes: Floats, center: Floats, time: float) -> Image:
        """Draw the marker board. Its `axes` (3, 3), one per column, and `center` (3,) are in the camera's frame."""
        texture = _create_board_texture()
        scale, texture_center = SQUARE_MM / 1000 / _BOARD_SQUARE_PIXELS, (np.array(texture.shape[1::-1]) - 1) / 2
        to_camera = np.column_stack([axes[:, :2] * scale, center - axes[:, :2] @ texture_center * scale])
        homography = np.linalg.inv(FROM_OPENCV.T @ to_camera)
        grid = cv2.perspectiveTransform(_compute_image_plane(self._appearance.lens), homography)
        image = self._get_background(scene).copy()
        cv2.remap(texture, grid[..., 0], grid[..., 1], cv2.INTER_LINEAR, image, cv2.BORDER_TRANSPARENT)
        return self._apply_light_and_noise(image, time)

    def _get_background(self, scene: VirtualScene) -> Image:
        """Return the wall, the robot and the distractors. They are redrawn only if the camera has moved."""
        if (key := scene.camera_origin.tobytes()) != self._background_key:
            appearance, image = self._appearance, self._wall.copy()
            box = np.add(
                appearance.box_position, [(0, -0.05, -0.07), (0, 0.05, -0.07), (0, 0.05, 0.07), (0, -0.05, 0.07)]
            )
            cv2.fillConvexPoly(image, self._project(scene, box), appearance.ball_color, cv2.LINE_AA, _SHIFT)
            for *ends, radius, color in _BODY:
                self._draw_line(image, scene, ends, radius, color)
            second_ball = scene.to_camera(np.array(appearance.second_ball_position))
            self._draw_sphere(image, second_ball, scene.radii[0], np.zeros(3))
            self._background, self._background_key = image, key
        return self._background

    def _project(self, scene: VirtualScene, points: Floats) -> NDArray[np.int32]:
        pixels = self._lens.project_points(scene.to_camera(points)).clip(-10_000, 10_000)
        return np.asarray((pixels * 2**_SHIFT).round(), np.int32)

    def _draw_line(
        self, image: Image, scene: VirtualScene, ends: ArrayLike, radius: float, color: tuple[int, int, int]
    ) -> None:
        points = np.asarray(ends, np.float64)
        thickness = round(2 * self._lens.project_sphere(scene.to_camera(points[0]), radius)[1])
        cv2.polylines(image, [self._project(scene, points)], False, color, max(thickness, 1), cv2.LINE_AA, _SHIFT)

    def _draw_cup(self, image: Image, scene: VirtualScene) -> None:
        """Draw a translucent wall with an opaque rim."""
        axis = scene.cup_rim - scene.cup_base
        first = (scene.knot - scene.cup_rim) / scene.radii[2]
        angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)[:, None]
        circle = np.cos(angles) * first + np.sin(angles) * np.cross(axis / np.linalg.norm(axis), first)
        outline = self._project(
            scene, np.vstack([scene.cup_rim + scene.radii[2] * circle, scene.cup_base + scene.radii[1] * circle])
        )
        corner = np.maximum(outline.min(axis=0) >> _SHIFT, 0).astype(np.int32)
        right, bottom = np.maximum((outline.max(axis=0) >> _SHIFT) + 2, 0)
        if (patch := image[corner[1] : bottom, corner[0] : right]).size:
            wall, opacity = patch.copy(), self._appearance.cup_opacity
            cv2.fillConvexPoly(wall, cv2.convexHull(outline - (corner << _SHIFT)), (225, 225, 225), cv2.LINE_AA, _SHIFT)
            patch[:] = cv2.addWeighted(wall, opacity, patch, 1 - opacity, 0)
        cv2.polylines(image, [outline[: len(circle)]], True, (225, 225, 225), 1, cv2.LINE_AA, _SHIFT)

    def _draw_sphere(self, image: Image, center: Floats, radius: float, travel: Floats) -> None:
        """Ray-cast a shaded sphere that moves by `travel` during the exposure. Vectors are in the camera's frame."""
        pixel, pixel_radius = self._lens.project_sphere(center, radius)
        blur_length = float(np.hypot(*travel[1:])) * pixel_radius / radius
        extent = 1.25 * pixel_radius + blur_length / 2 + 2
        (left, top), (right, bottom) = np.maximum([pixel - extent, pixel + extent], 0).astype(int)
        if center[0] < 3 * radius or not (patch := image[top:bottom, left:right]).size:
            return
        rays = self._rays[top:bottom, left:right].reshape(-1, 3)
        step_count = min(1 + int(blur_length / 2), 12)
        centers = (center + ((np.arange(step_count)[:, None] + 0.5) / step_count - 0.5) * travel).astype(np.float32)
        depths = centers @ rays.T  # (steps, pixels)
        miss_squared = ((np.square(centers).sum(axis=1)[:, None] - depths**2) / np.float32(radius**2)).clip(min=0)
        coverage = (0.5 + (1 - np.sqrt(miss_squared)) * np.float32(pixel_radius / 1.5)).clip(0, 1)
        hit_depths = depths - np.float32(radius) * np.sqrt((1 - miss_squared).clip(min=0))
        diffuse = ((hit_depths * (rays @ _TO_LIGHT) - (centers @ _TO_LIGHT)[:, None]) / np.float32(radius)).clip(0, 1)
        shading = (coverage * (0.35 + 0.65 * diffuse)).mean(axis=0)
        highlight = (coverage * 6 * (diffuse - 0.96).clip(min=0)).mean(axis=0)
        linear = cv2.LUT(patch, TO_LINEAR).reshape(-1, 3) * (1 - coverage.mean(axis=0))[:, None]
        linear += shading[:, None] * TO_LINEAR[list(self._appearance.ball_color)] + highlight[:, None]
        patch[:] = (255 * linear.clip(0, 1) ** (1 / GAMMA) + 0.5).reshape(patch.shape)

    def _apply_light_and_noise(self, image: Image, time: float) -> Image:
        variation = self._appearance.light_variation
        brightness = 1 - variation / 2 + variation * np.sin(0.9 * time)
        gains = brightness * (1 + variation / 4 * np.sin(0.37 * time) * np.array([-1, 0, 1]))
        first_row = self._rng.integers(_NOISE_ROW_MARGIN)
        noise = self._noise[first_row : first_row + len(image)]
        return cv2.addWeighted(cv2.transform(image, np.diag(gains)), 1.0, noise, 1.0, -128.0)


@functools.lru_cache(maxsize=1)
def _compute_pixel_rays(settings: CameraSettings) -> Image:
    """Return the unit ray (height, width, 3) through each pixel."""
    pixels = np.indices(settings.resolution, np.float64).T
    rays = Lens(settings, settings.resolution).compute_rays(pixels.reshape(-1, 2))
    return rays.reshape(*pixels.shape[:2], 3).astype(np.float32)


@functools.lru_cache(maxsize=1)
def _compute_image_plane(settings: CameraSettings) -> Image:
    """Return each pixel's undistorted coordinates (height, width, 2) at unit depth, x right and y down."""
    rays = np.asarray(_compute_pixel_rays(settings), np.float32)
    return np.ascontiguousarray(-rays[..., 1:] / rays[..., :1])


@functools.cache
def _create_board_texture() -> Image:
    margin = _BOARD_SQUARE_PIXELS // 2
    pattern = np.pad(draw_board(_BOARD_SQUARE_PIXELS), margin, constant_values=255)
    return cv2.cvtColor(
        cv2.convertScaleAbs(cv2.GaussianBlur(pattern, (0, 0), 0.7), alpha=0.75, beta=25), cv2.COLOR_GRAY2BGR
    )
