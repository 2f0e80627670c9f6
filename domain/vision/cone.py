"""Fits a circular cone to the rays that graze a sphere. Unlike a circle in the image, it is exact off the axis."""

import functools
import math

import attrs
import numpy as np

from domain.arrays import Floats, Indices

_OUTSIDE_FACTOR = 2.5  # tolerances beyond the cone from which a ray contradicts it
_REFIT_COUNT = 2
_MIN_RAY_COUNT = 6
_RIDGE = 1e-12 * np.eye(3)  # keeps the normal equations regular for coplanar rays
_NEXT, _PREVIOUS = np.array([1, 2, 0]), np.array([2, 0, 1])


@attrs.frozen(eq=False)
class Cone:
    axis: Floats  # (3,) unit vector
    half_angle: float  # rad
    inlier_count: int
    outside_count: int  # occlusion explains a ray inside the cone, but not one outside it

    def locate_sphere(self, radius: float) -> Floats:
        """Return the centre (3,) of the inscribed sphere, in the unit of `radius`."""
        return np.asarray(self.axis * radius / np.sin(self.half_angle))


def fit_cone(rays: Floats, tolerance: float) -> Cone | None:
    """Fit unit `rays` (N, 3), ordered around the outline, by consensus within `tolerance` rad. N is at least 6."""
    count = len(rays)
    first, second, third = rays[_list_triples(count)]
    u, v = second - first, third - first
    axes = u[:, _NEXT] * v[:, _PREVIOUS] - u[:, _PREVIOUS] * v[:, _NEXT]  # np.cross is several times slower
    axes /= np.sqrt(np.square(axes).sum(axis=1, keepdims=True)) + 1e-18
    angles = np.arccos(np.minimum(np.abs(axes @ rays.T), 1))
    residuals = (angles - angles[np.arange(len(axes)), _list_triples(count)[0], None]) / tolerance
    scores = (np.maximum(1 - residuals**2, 0) - 0.5 * (residuals > _OUTSIDE_FACTOR)).sum(axis=1)
    best_residuals = residuals[scores.argmax()]
    for _ in range(_REFIT_COUNT):
        if len(inliers := rays[np.abs(best_residuals) < 1]) < _MIN_RAY_COUNT:
            return None
        normal = np.linalg.solve(inliers.T @ inliers + _RIDGE, inliers.sum(axis=0))  # of the plane ray · normal = 1
        if (secant := math.hypot(*normal)) <= 1:
            return None
        axis, half_angle = normal / secant, math.acos(1 / secant)
        best_residuals = (np.arccos(np.minimum(rays @ axis, 1)) - half_angle) / tolerance
    inlier_count = np.count_nonzero(np.abs(best_residuals) < 1)
    return Cone(axis, half_angle, int(inlier_count), int(np.count_nonzero(best_residuals > _OUTSIDE_FACTOR)))


@functools.cache
def _list_triples(count: int) -> Indices:
    """Return indices (3, T) of rays. The closely spaced triples sample a partly occluded outline."""
    spacings = np.resize([count // 3, count // 6], count)
    return np.asarray((np.arange(count) + spacings * np.arange(3)[:, None]) % count, np.int64)
