"""Monotone cubic interpolation of timed waypoints."""

import numpy as np

from domain.arrays import Floats
from domain.dynamics.kernel import compile_allocating_kernel, compile_kernel


@compile_allocating_kernel
def interpolate_path(times: Floats, points: Floats, query_times: Floats) -> Floats:
    """Interpolate `points` (K, D) at ascending `times` (K,) to (N, D) at ascending `query_times` (N,).

    The cubic Hermite spline has zero end slopes and is monotone between points, so it satisfies any bounds that
    `points` satisfy. It is constant outside `times`. Constructing SciPy's PCHIP costs more than a whole game step.
    """
    path, last_index, first_row = np.empty((len(query_times), points.shape[1])), len(times) - 1, 0
    for segment in range(-1, len(times)):  # the first and the last are the constant ends
        end_row = first_row
        while end_row < len(query_times) and (segment == last_index or query_times[end_row] < times[segment + 1]):
            end_row += 1
        start_index, end_index = max(segment, 0), min(segment + 1, last_index)
        start_time, duration = times[start_index], times[end_index] - times[start_index]
        for column in range(points.shape[1] if end_row > first_row else 0):
            start, end = points[start_index, column], points[end_index, column]
            start_slope = duration * _compute_slope(times, points, start_index, column)
            end_slope = duration * _compute_slope(times, points, end_index, column)
            for row in range(first_row, end_row):
                s = (query_times[row] - start_time) / duration if duration else 0.0
                slope_term = s * (1 - s) * ((1 - s) * start_slope - s * end_slope)
                path[row, column] = start + (end - start) * s * s * (3 - 2 * s) + slope_term
        first_row = end_row
    return path


@compile_kernel
def _compute_slope(times: Floats, points: Floats, index: int, column: int) -> float:
    """Return the central-difference slope at `points[index, column]`, limited to preserve monotonicity."""
    if index == 0 or index == len(times) - 1 or not times[index - 1] < times[index] < times[index + 1]:
        return 0.0
    left_slope = (points[index, column] - points[index - 1, column]) / (times[index] - times[index - 1])
    right_slope = (points[index + 1, column] - points[index, column]) / (times[index + 1] - times[index])
    if left_slope * right_slope <= 0:
        return 0.0
    return float(
        np.sign(left_slope) * min(abs(left_slope + right_slope) / 2, 3 * abs(left_slope), 3 * abs(right_slope))
    )
