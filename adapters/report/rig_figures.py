"""PNG figures of a measured rig, and of a calibration's predictions."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from application.calibration.validation import Comparison, Validation
from domain.arrays import Floats
from domain.calibration.playability import compute_arm_points, compute_body_box, compute_cup_surface
from domain.calibration.uncertainty import compute_rest_position
from domain.game.geometry import Geometry

_CM_PER_M = 100
_MAX_EPISODES = 3
_MAX_DURATION = 8.0  # s
_DIRECTIONS = ("Forward", "To the robot's left", "Up")
_VIEWS = (("From the robot's right", 0, 2), ("From the front", 1, 2), ("From above", 0, 1))


def draw_rig(geometry: Geometry, start_pose: Floats) -> bytes:
    rig, figure = geometry.rig, Figure(figsize=(11, 4.6), layout="constrained")
    figure.suptitle("The rig in its start pose, in cm from between the soles")
    arm = _CM_PER_M * compute_arm_points(start_pose, rig.torso_height)
    cup = _CM_PER_M * compute_cup_surface(geometry, start_pose)
    ball = _CM_PER_M * compute_rest_position(geometry, start_pose)
    knot, (low, high) = np.add(ball, (0, 0, _CM_PER_M * rig.tether_length)), _CM_PER_M * compute_body_box(rig)
    for axes, (title, x_axis, y_axis) in zip(figure.subplots(1, 3), _VIEWS, strict=True):
        view_axes = [x_axis, y_axis]
        axes.add_patch(Rectangle(tuple(low[view_axes]), *(high - low)[view_axes], color="0.92", label="body", zorder=0))
        axes.plot(*arm[:, view_axes].T, "o-", color="0.55", linewidth=7, markersize=10, label="arm")
        axes.plot(cup[[0, -1], :, x_axis], cup[[0, -1], :, y_axis], color="tab:blue", linewidth=0.4)
        axes.plot(*cup[0][:, view_axes].T, color="tab:blue", linewidth=1, label="cup")
        axes.plot(*cup[-1][:, view_axes].T, color="navy", linewidth=2, label="rim")
        axes.plot(*np.array([knot, ball])[:, view_axes].T, "k.-", linewidth=1, markevery=[0], label="knot and string")
        axes.add_patch(
            Circle(tuple(ball[view_axes]), _CM_PER_M * rig.ball_radius, color="tab:red", label="ball", zorder=3)
        )
        axes.set(title=title, xlabel=_DIRECTIONS[x_axis], ylabel=_DIRECTIONS[y_axis])
        axes.set_aspect("equal", adjustable="datalim")
        axes.grid(alpha=0.3)
    return _render_png(figure)


def plot_predictions(validation: Validation) -> bytes:
    """Plot the measured and predicted ball positions of the episodes with the most free-swing samples."""
    ranked = sorted(validation.comparisons, key=lambda comparison: -np.isfinite(comparison.fitted).sum())
    comparisons = sorted(ranked[:_MAX_EPISODES], key=lambda comparison: comparison.episode)
    figure = Figure(figsize=(max(3.7 * len(comparisons), 8), 6.5), layout="constrained")
    selection = "left out of the fit" if validation.left_out else "in the fit: there were too few to leave one out"
    figure.suptitle(f"The ball in the observer's frame, in episodes {selection}")
    grid = figure.subplots(3, len(comparisons), sharex="col", squeeze=False)
    for column, comparison in zip(grid.T, comparisons, strict=True):
        for axis, axes in enumerate(column):
            _draw_axis(axes, comparison, axis)
        column[0].set(title=f"Episode {comparison.episode}")
        column[-1].set(xlabel="Time, s")
    for axes, name in zip(grid[:, 0], ("x (depth)", "y", "z"), strict=True):
        axes.set(ylabel=f"{name}, cm")
    return _render_png(figure)


def _draw_axis(axes: Axes, comparison: Comparison, axis: int) -> None:
    is_shown = comparison.times < _MAX_DURATION
    times, swing_starts = comparison.times[is_shown], np.flatnonzero(np.diff(comparison.swings[is_shown])) + 1
    axes.plot(times, _CM_PER_M * comparison.recorded[is_shown, axis], ".", color="0.4", markersize=4, label="recorded")
    for path, style, label in (
        (comparison.uncalibrated, {"color": "tab:orange", "linestyle": "--"}, "predicted without calibration"),
        (comparison.fitted, {"color": "tab:blue"}, "predicted (while the ball swings freely)"),
    ):
        values = np.insert(_CM_PER_M * path[is_shown, axis], swing_starts, np.nan)
        axes.plot(np.insert(times, swing_starts, np.nan), values, label=label)[0].set(**style)
    axes.grid(alpha=0.3)


def _render_png(figure: Figure) -> bytes:
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=90)
    return image.getvalue()
