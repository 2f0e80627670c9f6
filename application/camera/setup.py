"""The `camera setup` use case: measure a camera's pose and intrinsics from views of the marker board."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs
import numpy as np
import structlog
from scipy.spatial.transform import Rotation

from application.camera.ports import BoardCamera, BoardView, IntrinsicsFit, PoseFit
from application.config_output import ConfigOutput
from application.settings.camera import CameraSettings
from application.settings.structuring import unstructure_settings
from application.stop import Stop
from domain.arrays import Floats
from domain.errors import InputError
from domain.game.rig import OBSERVER_KEYS, Rig
from domain.game.settings import GameSettings
from domain.ports import Progress
from domain.setting import SettingError

_log = structlog.get_logger()

_TASK = "Setting up the camera"
_COMMENT = "Measured by `naocup camera setup`. Pass it as --config, with --camera."
_POSE_TIMEOUT, _INTRINSICS_TIMEOUT = 20.0, 180.0  # s
_MIN_CORNER_COUNT = 12
_STATIONARY_TIME = 0.5  # s
# Mean corner displacements, as fractions of the frame's width.
_MAX_STATIONARY_SHIFT, _MAX_SHARP_SHIFT, _MIN_VIEW_SHIFT = 0.002, 0.01, 0.05
_MIN_VIEW_COUNT, _VIEWS_PER_FIT = 15, 5
_MIN_TILT_DEG, _MIN_TILTED_COUNT = 20.0, 5  # views parallel to the image plane do not determine the focal length
_MAX_FOCAL_LENGTH_STD = 0.01  # relative
_MAX_ERROR = 0.0025  # reprojection error, as a fraction of the frame's width
_FRAME_CORNERS = {"top left": (0, 0), "top right": (3, 0), "bottom left": (0, 3), "bottom right": (3, 3)}  # of 4 × 4


@attrs.frozen
class BoardPlacement:
    position_cm: tuple[float, float, float]  # of the centre, in the learner's frame
    square_mm: float

    def __attrs_post_init__(self) -> None:
        if not 10 <= self.square_mm <= 200:
            raise InputError(f"--square-mm must be from 10 to 200, not {self.square_mm:g}.")
        if not (all(abs(value) <= 200 for value in self.position_cm) and self.position_cm[2] >= self.square_mm / 4):
            raise InputError("--board-cm takes the centre of an upright board in cm, within 200 and above the floor.")


@attrs.frozen
class CameraSetupOutput:
    file: Path
    image: Path
    summary: str


def set_up_camera(
    camera: BoardCamera,
    placement: BoardPlacement,
    settings: CameraSettings,
    rig: Rig,
    game: GameSettings,
    output: ConfigOutput,
    progress: Progress,
    stop: Stop,
) -> CameraSetupOutput:
    """Write `[nao.camera]`, and `rig` with the camera's pose as the observer's. Known intrinsics are reused."""
    output.check_writable()
    progress.show(_TASK, 0, _MIN_VIEW_COUNT + 1, "looking for the stationary board")
    stationary_view, image = _average_stationary_views(camera, stop), camera.draw_view()
    if not settings.is_calibrated:
        _log.info("The pose is recorded. Leave the camera as it is. Pick the board up, and move and tilt it slowly.")
        fit = _measure_intrinsics(camera, progress, stop)
        settings = attrs.evolve(
            settings,
            resolution=camera.size,
            focal_length=fit.focal_length,
            principal_point=fit.principal_point,
            distortion=fit.distortion,
        )
    pose = camera.fit_pose(stationary_view, settings)
    if pose.error > _MAX_ERROR * camera.size[0]:
        raise InputError(f"The board fits with an error of {pose.error:.1f} pixels. Check that it is flat.")
    rig = _apply_pose(rig, pose, placement)
    camera_table = {key: value for key, value in unstructure_settings(settings).items() if key != "source"}
    table = {
        "rig": unstructure_settings(rig),
        "game": {"arm": unstructure_settings(game.arm)},
        "nao": {"camera": camera_table},
    }
    summary = (
        f"The lens is {100 * rig.observer_distance:.0f} cm forward, {100 * rig.observer_offset:.0f} cm left and "
        f"{100 * rig.observer_height:.0f} cm up from the robot's soles. Check that with a ruler. The focal length is "
        f"{settings.focal_length:.0f} pixels, and the board fits within {pose.error:.2f} pixels."
    )
    return CameraSetupOutput(output.path, output.write_config(table, _COMMENT, image), summary)


def _average_stationary_views(camera: BoardCamera, stop: Stop) -> BoardView:
    views: list[BoardView] = []
    for view in _read_views(camera, _POSE_TIMEOUT, stop):
        is_stationary = views and _measure_shift(views[0], view) < _MAX_STATIONARY_SHIFT * camera.size[0]
        views = [*views, view] if is_stationary else [view]
        if len(views) > 2 and view.stamp - views[0].stamp >= _STATIONARY_TIME:
            corners = np.ma.masked_invalid([view.corners for view in views])
            return BoardView(view.stamp, corners.mean(axis=0).filled(np.nan))
    raise InputError(
        "The camera sees no stationary board. Stand the print of `naocup camera board` upright and in full view, "
        "and check the image with `naocup camera view`."
    )


def _measure_intrinsics(camera: BoardCamera, progress: Progress, stop: Stop) -> IntrinsicsFit:
    views: list[BoardView] = []
    previous, fitted_count, width = None, 0, camera.size[0]
    instruction = "move the board slowly, at half the distance"
    for view in _read_views(camera, _INTRINSICS_TIMEOUT, stop):
        is_sharp = previous and _measure_shift(previous, view) < _MAX_SHARP_SHIFT * width
        previous = view
        if is_sharp and all(_measure_shift(kept, view) > _MIN_VIEW_SHIFT * width for kept in views):
            views.append(view)
            if corner := _find_uncovered_corner(views, camera.size):
                instruction = f"move the board into the image's {corner} corner"
            else:
                instruction = "tilt the board by about 30° in several directions, and keep it flat"
                if len(views) >= max(_MIN_VIEW_COUNT, fitted_count + _VIEWS_PER_FIT):
                    fitted_count = len(views)
                    if (fit := camera.fit_intrinsics(views)) and _is_fit_reliable(fit, width):
                        return fit
        progress.show(_TASK, min(len(views), _MIN_VIEW_COUNT), _MIN_VIEW_COUNT + 1, instruction)
    raise InputError(f"{len(views)} views of the board do not determine the intrinsics. Repeat, and {instruction}.")


def _read_views(camera: BoardCamera, timeout: float, stop: Stop) -> Iterator[BoardView]:
    """Yield the views that show enough of the board, for `timeout` s of the stream."""
    end_time = math.inf
    while (view := camera.read_view()) and view.stamp < end_time:
        stop.check()
        end_time = min(end_time, view.stamp + timeout)
        if len(_drop_nan(view.corners)) >= _MIN_CORNER_COUNT:
            yield view


def _measure_shift(first: BoardView, second: BoardView) -> float:
    """Return the mean displacement of the common corners in pixels, or infinity if there are none."""
    shifts = _drop_nan(first.corners - second.corners)
    return float(np.linalg.norm(shifts, axis=1).mean()) if len(shifts) else math.inf


def _drop_nan(pixels: Floats) -> Floats:
    return np.asarray(pixels[~np.isnan(pixels[:, 0])])


def _find_uncovered_corner(views: Sequence[BoardView], size: tuple[int, int]) -> str | None:
    """Return a corner of the frame that no view reaches. The distortion there would be extrapolated."""
    cells = {tuple(cell) for view in views for cell in (4 * _drop_nan(view.corners) // size).tolist()}
    return next((name for name, cell in _FRAME_CORNERS.items() if cell not in cells), None)


def _is_fit_reliable(fit: IntrinsicsFit, width: int) -> bool:
    return (
        sum(tilt >= _MIN_TILT_DEG for tilt in fit.tilts_deg) >= _MIN_TILTED_COUNT
        and fit.focal_length_std < _MAX_FOCAL_LENGTH_STD * fit.focal_length
        and fit.error < _MAX_ERROR * width
    )


def _apply_pose(rig: Rig, pose: PoseFit, placement: BoardPlacement) -> Rig:
    origin = np.array(placement.position_cm) / 100 + pose.origin * placement.square_mm / 1000
    facing_robot = Rotation.from_euler("z", 180, degrees=True)  # the orientation at zero yaw, pitch and roll
    angles = (facing_robot * Rotation.from_matrix(pose.axes.T)).as_euler("ZYX", degrees=True)
    keys = (*OBSERVER_KEYS["observer_position"], *OBSERVER_KEYS["observer_turn_deg"])
    try:
        return attrs.evolve(rig, **dict(zip(keys, [*origin.round(4).tolist(), *angles.round(2).tolist()], strict=True)))
    except SettingError as error:
        raise InputError(
            f"The camera's pose is out of range: rig.{error}. Put the camera upright in front of the robot, and the "
            "board upright with TOP at the top. Check --board-cm and --square-mm."
        ) from error
