"""Finds the spheres of one colour in a frame, and their positions from their apparent size.

Colour thresholds only propose circles. The outline is then measured where the sphere covers half of a pixel during the
exposure. That contour depends neither on the brightness nor, for the most part, on motion blur.
"""

import math
from collections.abc import Iterator

import attrs
import cv2
import numpy as np
from numpy.typing import NDArray

from adapters.camera.images import TO_LINEAR, Image
from adapters.camera.lens import Lens
from application.settings.camera import CameraSettings
from domain.arrays import Floats
from domain.vision.cone import fit_cone

Circle = tuple[Floats, float]  # centre (2,) and radius, in pixels

_SEARCH_WIDTH = 320  # pixels; a frame is reduced to about this width for the proposals
# Fractions of the ball's saturation. The first separates it from a pale background of its hue, the second admits blur.
_SATURATION_FRACTIONS = (0.75, 0.4)
_MIN_VALUE = 25
_MIN_RADIUS = 5.0  # pixels
_MAX_PROPOSAL_COUNT = 5  # per saturation threshold; bounds the time per frame
_RAY_COUNT = 48
_ANGLES = np.linspace(0, 2 * np.pi, _RAY_COUNT, endpoint=False)
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_RADII = np.linspace(0.3, 1.7, 32)  # sample positions on each ray, in circle radii
_OFFSETS = (_DIRECTIONS[:, None] * _RADII[:, None]).astype(np.float32)  # (rays, samples, 2)
_INNER, _OUTER = slice(0, 11), slice(-3, None)  # samples that are inside the sphere, and in the background
_NO_OUTLINE = (np.empty((0, 2)), 0.0)
_MIN_COLOR_FRACTION, _MIN_FILL_FRACTION, _MIN_CONTRAST = 0.25, 0.7, 0.3
_MIN_INLIER_COUNT, _MAX_OUTSIDE_COUNT = 19, 9  # rays
_MAX_PASS_COUNT = 3
_MAX_REUSE_COUNT = 8  # frames for which the result of an unchanged proposal is reused


@attrs.define(eq=False)
class _Measurement:
    proposal: Circle
    position: Floats | None  # None if the proposal is no sphere
    reuse_count: int = 0


class SphereDetector:
    def __init__(self, settings: CameraSettings, lens: Lens, radius: float) -> None:
        self._lens, self._radius = lens, radius
        self._measurements: list[_Measurement] = []  # of the previous frame
        hue, self._saturation, _ = settings.hsv
        hue_errors = np.abs((np.arange(256) / 256 - hue + 0.5) % 1 - 0.5)
        self._hue_table = np.where(hue_errors <= settings.hue_tolerance_deg / 360, 255, 0).astype(np.uint8)

    def find_spheres(self, image: Image, predicted_position: Floats) -> list[Floats]:
        """Return the centres (3,), in m in the camera's frame.

        The search starts at `predicted_position`, which finds a sphere that overlaps another object of its colour.
        """
        predicted = self._lens.project_sphere(predicted_position, self._radius)
        reusable = [
            measurement
            for measurement in self._measurements
            if measurement.reuse_count < _MAX_REUSE_COUNT
            and math.dist(measurement.proposal[0], predicted[0]) > 2 * predicted[1]  # the ball is always measured
        ]
        self._measurements = []
        found: list[tuple[Floats, Circle]] = []

        def is_found(circle: Circle) -> bool:
            return any(math.dist(circle[0], center) < 0.7 * radius for _, (center, radius) in found)

        for proposal in (predicted, *self._propose_circles(image)):
            if is_found(proposal) or any(_are_similar(proposal, tried.proposal) for tried in self._measurements):
                continue
            if measurement := next((old for old in reusable if _are_similar(proposal, old.proposal, 0.15)), None):
                measurement.reuse_count += 1
            else:  # the initial count staggers the renewals over several frames
                measurement = _Measurement(proposal, self._measure_sphere(image, proposal), len(self._measurements) % 4)
            self._measurements.append(measurement)
            position = measurement.position
            if position is not None and not is_found(circle := self._lens.project_sphere(position, self._radius)):
                found.append((position, circle))
        return [position for position, _ in found]

    def _propose_circles(self, image: Image) -> Iterator[Circle]:
        step = max(image.shape[1] // _SEARCH_WIDTH, 1)
        saturation = self._compute_saturation(cv2.resize(image, None, fx=1 / step, fy=1 / step))
        saturation = cv2.medianBlur(saturation, 3)
        for fraction in _SATURATION_FRACTIONS:
            mask = cv2.threshold(saturation, 255 * fraction * self._saturation, 255, cv2.THRESH_BINARY)[1]
            circles = []
            for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
                center, radius = cv2.minEnclosingCircle(contour)
                if _MIN_RADIUS <= step * radius <= len(image) / 4:
                    area = cv2.contourArea(contour)
                    circles.append((area * area / radius**3, center, radius))  # ranks by size and roundness
            for _, center, radius in sorted(circles, reverse=True)[:_MAX_PROPOSAL_COUNT]:
                yield step * (np.array(center) + 0.5) - 0.5, step * (radius + 0.5)

    def _compute_saturation(self, image: Image) -> Image:
        """Return the saturation of each pixel, or 0 where it has another hue or is too dark."""
        hue, saturation, value = cv2.split(cv2.cvtColor(image, cv2.COLOR_BGR2HSV_FULL))
        is_lit = cv2.threshold(value, _MIN_VALUE, 255, cv2.THRESH_BINARY)[1]
        return cv2.bitwise_and(saturation, cv2.bitwise_and(cv2.LUT(hue, self._hue_table), is_lit))

    def _measure_sphere(self, image: Image, circle: Circle) -> Floats | None:
        for _ in range(_MAX_PASS_COUNT):
            center, radius = circle
            outline, edge_width = self._trace_outline(image, center, radius)
            if len(outline) < _MIN_INLIER_COUNT:
                return None
            tolerance = max(0.6, 0.03 * radius, 0.25 * edge_width)
            cone = fit_cone(self._lens.compute_rays(outline), tolerance / self._lens.focal_length)
            if not cone or cone.outside_count > 2 * _MAX_OUTSIDE_COUNT:
                return None
            position = cone.locate_sphere(self._radius)
            circle = self._lens.project_sphere(position, self._radius)
            if _are_similar((center, radius), circle):
                is_sphere = cone.inlier_count >= _MIN_INLIER_COUNT and cone.outside_count <= _MAX_OUTSIDE_COUNT
                return position if is_sphere else None
        return None

    def _trace_outline(self, image: Image, center: Floats, radius: float) -> tuple[Floats, float]:
        """Return the edge points (N, 2) on the rays from `center` that have one, and the mean edge width in pixels."""
        x, y = center.round().astype(int).tolist()
        if not (0 <= x < image.shape[1] and 0 <= y < len(image) and _MIN_RADIUS <= radius <= len(image) / 4):
            return _NO_OUTLINE
        margin = round(radius * _RADII[-1]) + 2
        left, top = max(x - margin, 0), max(y - margin, 0)
        patch = image[top : y + margin + 1, left : x + margin + 1]
        grid = _OFFSETS * np.float32(radius) + (center - (left, top)).astype(np.float32)

        saturation = self._compute_saturation(_sample_pixels(patch, grid[:, _INNER], cv2.INTER_NEAREST))
        has_color = saturation > 255 * _SATURATION_FRACTIONS[-1] * self._saturation
        if np.count_nonzero(has_color) < _MIN_COLOR_FRACTION * has_color.size:
            return _NO_OUTLINE
        samples = np.asarray(_sample_pixels(cv2.LUT(patch, TO_LINEAR), grid, cv2.INTER_LINEAR), np.float64)
        coverage, has_contrast = _estimate_coverage(samples, samples[:, _INNER][has_color].mean(axis=0))

        is_covered = coverage > 0.5
        last_index = len(_RADII) - 1 - is_covered[:, ::-1].argmax(axis=1)
        is_filled = is_covered.sum(axis=1) > _MIN_FILL_FRACTION * last_index  # else the edge is another object's
        rays = np.flatnonzero(has_contrast & is_filled & (last_index < len(_RADII) - 3))
        inner, outer = coverage[rays, last_index[rays]], coverage[rays, last_index[rays] + 1]
        distances = _RADII[last_index[rays]] + (_RADII[1] - _RADII[0]) * (inner - 0.5) / (inner - outer)
        edge_sample_count = np.count_nonzero(np.abs(coverage[rays] - 0.45) < 0.2) / max(len(rays), 1)
        edge_width = float(edge_sample_count * (_RADII[1] - _RADII[0]) * radius)
        return center + radius * distances[:, None] * _DIRECTIONS[rays], edge_width


def _sample_pixels(image: Image, grid: Image, interpolation: int) -> Image:
    return cv2.remap(image, grid[..., 0], grid[..., 1], interpolation, borderMode=cv2.BORDER_REPLICATE)


def _are_similar(first: Circle, second: Circle, tolerance: float = 0.2) -> bool:
    return math.dist(first[0], second[0]) + abs(first[1] - second[1]) < tolerance * first[1]


def _estimate_coverage(samples: Floats, color: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """Return the sphere's coverage (rays, samples) of linear `samples`, and which rays have enough contrast.

    A sample is coverage × shading × `color` + (1 - coverage) × background. Its component orthogonal to `color` gives
    the coverage regardless of the shading. The chroma bounds that estimate, and replaces it on a dark background.
    """
    backgrounds = samples[:, _OUTER].mean(axis=1)
    chroma_axis = color - color.mean()
    chroma = samples @ chroma_axis - (backgrounds @ chroma_axis)[:, None]
    contrasts = chroma.max(axis=1)
    chroma /= np.maximum(contrasts, 1e-12)[:, None]

    intensity_squared = color @ color
    residuals = backgrounds - np.outer(backgrounds @ color / intensity_squared, color)
    weights = np.square(residuals).sum(axis=1)[:, None]
    weighted_coverage = weights - (samples @ residuals[..., None])[..., 0]
    chroma_weight = 0.01 * intensity_squared
    coverage = (weighted_coverage + chroma_weight * 1.3 * chroma) / (weights + chroma_weight)
    coverage = np.minimum(np.maximum(coverage, 0.85 * chroma), 2.5 * chroma)
    return coverage, contrasts > _MIN_CONTRAST * (color @ chroma_axis)
