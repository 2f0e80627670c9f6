"""The Python API of the `camera` commands. None of them moves a robot."""

from collections.abc import Sequence
from pathlib import Path

import attrs

from application.camera import inspection, setup
from application.camera.inspection import CameraView
from application.settings.camera import BOARD_POSITION_CM, SQUARE_MM
from application.settings.schema import Settings
from entrypoints.jobs.session import Session
from entrypoints.wiring import camera as wiring
from entrypoints.wiring.camera import check_image_path, write_image

__all__ = ["CameraView", "check_image_path", "set_up_camera", "track_ball", "view_camera", "write_board", "write_image"]


def write_board(out: Path) -> Path:
    wiring.write_board(out)
    return out


def view_camera(
    settings: Settings, *, pixel: tuple[int, int] | None = None, seconds: float = 1.0, session: Session | None = None
) -> CameraView:
    """Track for `seconds`. With `pixel` (x, y), the ball's colour is first picked there."""
    stop = (session or Session()).stop
    if pixel:
        with wiring.open_camera_tracker(settings, requires_setup=False) as camera:
            picked = inspection.pick_color(camera, settings.nao.camera, pixel, seconds, stop)
        settings = attrs.evolve(settings, nao=attrs.evolve(settings.nao, camera=picked))
    with wiring.open_camera_tracker(settings, requires_setup=False) as camera:
        return inspection.view_camera(camera, settings.nao.camera, settings.rules, seconds, stop)


def set_up_camera(
    settings: Settings,
    out: Path,
    *,
    board_cm: tuple[float, float, float] = BOARD_POSITION_CM,
    square_mm: float = SQUARE_MM,
    inputs: Sequence[Path] = (),
    overwrite: bool = False,
    session: Session | None = None,
) -> setup.CameraSetupOutput:
    """Write the camera's pose and intrinsics to `out`. No path in `inputs` is overwritten."""
    from entrypoints.wiring.rigs import ConfigFile  # imports matplotlib

    session, placement = session or Session(), setup.BoardPlacement(board_cm, square_mm)
    output = ConfigFile(out, inputs, overwrite)
    with wiring.open_board_camera(settings) as camera:
        return setup.set_up_camera(
            camera, placement, settings.nao.camera, settings.rig, settings.game, output, session.progress, session.stop
        )


def track_ball(
    settings: Settings, out: Path, *, seconds: float | None = None, session: Session | None = None
) -> tuple[int, int]:
    """Write the ball's positions to the new CSV file `out`. Return the numbers of frames and of detections."""
    wiring.check_table_path(out)
    with wiring.open_camera_tracker(settings) as camera:
        rows = inspection.track_ball(camera, settings.rules, seconds, (session or Session()).stop)
    wiring.write_table(out, [inspection.TRACK_COLUMNS, *rows])
    return len(rows), sum(row[1] is not None for row in rows)
