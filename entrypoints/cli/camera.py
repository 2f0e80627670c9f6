"""The `camera` commands."""

from pathlib import Path
from typing import Annotated

import attrs
import cyclopts
from cyclopts import Parameter, validators

from application.settings.camera import BOARD_POSITION_CM, SQUARE_MM
from application.settings.layers import resolve
from domain.errors import RunError
from entrypoints.cli.options import NO_OPTIONS, Options
from entrypoints.cli.tables import format_table
from entrypoints.cli.terminal import open_terminal_session

Seconds = Annotated[float, Parameter(validator=validators.Number(gt=0, lte=86_400))]
DEFAULT_VIEW_PATH = Path("camera-view.png")

camera = cyclopts.App(name="camera", help="Set up a webcam that tracks the ball in place of the observer robot.")


@camera.command(name="board", sort_key=0)
def write_board(*, out: Path = Path("board.pdf"), options: Options = NO_OPTIONS) -> None:
    """Write the printable marker board for `camera setup`.

    Args:
        out: A .pdf file.
    """
    from entrypoints.jobs import camera as job

    job.write_board(out)
    options.print_result({"file": out}, f"Wrote {out}. Print it at 100 %, and glue it to something flat.")


@camera.command(name="view", sort_key=1)
def view_camera(
    *,
    out: Path = DEFAULT_VIEW_PATH,
    color: str | None = None,
    pick: tuple[int, int] | None = None,
    seconds: Seconds = 2.0,
    options: Options = NO_OPTIONS,
) -> None:
    """Write an annotated image of what the camera sees, and check it. No robot is needed.

    Args:
        out: A .png file. An earlier view is replaced.
        color: The ball's colour: a name such as red or green, or "#rrggbb".
        pick: X Y of a pixel on the ball, from the top left. Its colour is used and printed.
        seconds: How long to track before the image is taken.
    """
    settings = resolve(*options.build_layers({"nao.camera.color": color}))
    with open_terminal_session() as session:
        from entrypoints.jobs import camera as job

        job.check_image_path(out)
        view = job.view_camera(settings, pixel=pick, seconds=seconds, session=session)
        job.write_image(out, view.image)
    lines = format_table(("ok  " if check.ok else "FAIL", check.name, check.detail) for check in view.checks)
    picked = [f'Picked {view.color}. Pass it to `camera setup` as --color "{view.color}".'] if pick else []
    result = {**attrs.asdict(view), "ok": view.ok, "image": out}
    options.print_result(result, "\n".join([*lines, *picked, f"Wrote {out}."]))
    if not view.ok:
        raise RunError(f"Not ready: see {', '.join(check.name for check in view.checks if not check.ok)}.")


@camera.command(name="setup", sort_key=2)
def set_up_camera(
    *,
    out: Path,
    color: str | None = None,
    board_cm: Annotated[tuple[float, float, float], Parameter(allow_leading_hyphen=True)] = BOARD_POSITION_CM,
    square_mm: float = SQUARE_MM,
    overwrite: bool = False,
    options: Options = NO_OPTIONS,
) -> None:
    """Measure the camera's pose and intrinsics from the printed board, and write them as a settings file.

    First stand the board upright at --board-cm, facing the way the robot faces. When asked, pick it up, and move and
    tilt it slowly. That second part is skipped if --config holds the intrinsics already.

    Args:
        out: A .toml file, for --config. It includes the rig of --config. An image goes beside it, as .png.
        color: The ball's colour: a name such as red or green, or "#rrggbb".
        board_cm: The board's centre from the point between the robot's soles: forward, left and up.
        square_mm: The side of a printed square.
        overwrite: Replace those two files if they exist.
    """
    settings = resolve(*options.build_layers({"nao.camera.color": color}))
    with open_terminal_session() as session:
        from entrypoints.jobs import camera as job

        output = job.set_up_camera(
            settings,
            out,
            board_cm=board_cm,
            square_mm=square_mm,
            inputs=options.config,
            overwrite=overwrite,
            session=session,
        )
    options.print_result(attrs.asdict(output), f"{output.summary}\nWrote {output.file} and {output.image}.")


@camera.command(name="track", sort_key=3)
def track_ball(*, out: Path, seconds: Seconds | None = None, options: Options = NO_OPTIONS) -> None:
    """Write the ball's position in each frame of a video file or a camera.

    Args:
        out: A new .csv file: time in s, and x, y, z in m in the learner's frame.
        seconds: Stop after this long. By default a video is read to its end, and a camera until Ctrl-C.
    """
    settings = resolve(*options.build_layers({}))
    with open_terminal_session() as session:
        from entrypoints.jobs import camera as job

        frame_count, detection_count = job.track_ball(settings, out, seconds=seconds, session=session)
    result = {"file": out, "frames": frame_count, "detections": detection_count}
    options.print_result(result, f"Found the ball in {detection_count} of {frame_count} frames. Wrote {out}.")
