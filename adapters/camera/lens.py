"""Conversion between pixels and rays. The camera's frame has x along the line of sight, y left and z up."""

import cv2
import numpy as np

from application.settings.camera import CameraSettings
from domain.arrays import Floats

FROM_OPENCV = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])  # OpenCV has x right, y down, z forward
_TYPICAL_FOCAL_LENGTH = 0.9  # frame widths
_MIN_DEPTH = 1e-3  # m


class Lens:
    def __init__(self, settings: CameraSettings, size: tuple[int, int]) -> None:
        """Without intrinsics in `settings`, a typical webcam's are assumed for a frame of `size`."""
        self.focal_length = focal_length = settings.focal_length or _TYPICAL_FOCAL_LENGTH * size[0]
        x, y = settings.principal_point if settings.is_calibrated else (size[0] / 2, size[1] / 2)
        self.matrix = np.array([[focal_length, 0.0, x], [0.0, focal_length, y], [0.0, 0.0, 1.0]])
        self.coefficients = np.array([*settings.distortion, 0.0, 0.0])

    def compute_rays(self, pixels: Floats) -> Floats:
        """Return the unit rays (N, 3) through `pixels` (N, 2)."""
        normalized = cv2.undistortPoints(pixels.reshape(-1, 1, 2), self.matrix, self.coefficients).reshape(-1, 2)
        rays = np.column_stack([np.ones(len(normalized)), -normalized])
        return np.asarray(rays / np.linalg.norm(rays, axis=1, keepdims=True))

    def project_points(self, points: Floats) -> Floats:
        """Return the pixels (..., 2) of `points` (..., 3)."""
        normalized = -points[..., 1:] / np.maximum(points[..., :1], _MIN_DEPTH)
        # Far outside the frame the polynomial would fold points back into it.
        radius_squared = np.minimum(np.square(normalized).sum(axis=-1, keepdims=True), 1.0)
        scale = 1 + radius_squared * (self.coefficients[0] + radius_squared * self.coefficients[1])
        return np.asarray(self.focal_length * scale * normalized + self.matrix[:2, 2])

    def project_sphere(self, center: Floats, radius: float) -> tuple[Floats, float]:
        """Return the approximate centre (2,) and radius of the sphere's image, in pixels."""
        return self.project_points(center), self.focal_length * radius / max(float(center[0]), radius)
