"""The `doctor` and `rest` commands."""

from pathlib import Path

from application.settings.layers import resolve
from domain.errors import InputError, RunError
from entrypoints.cli import json_output
from entrypoints.cli.camera import DEFAULT_VIEW_PATH
from entrypoints.cli.options import NO_OPTIONS, Options
from entrypoints.cli.tables import format_table
from entrypoints.cli.terminal import open_terminal_session


def doctor(
    *, move: bool = False, image: Path | None = None, rig: str | None = None, options: Options = NO_OPTIONS
) -> None:
    """Check the robots, the link and the view of the observer or the camera. The observer crouches and aims its head.

    With `throw.judge = "operator"`, the observer is optional.

    Args:
        move: Also stand the learner up, test its arm, and find the observer's pose from the ball.
        image: The .png file for the camera's annotated view; camera-view.png by default.
        rig: A named rig: realistic (the default), standard, easy, hard or slow-link.
    """
    settings = resolve(*options.build_layers({"backend": "nao", "rig_name": rig}))
    if image and not settings.nao.camera.source:
        raise InputError("--image shows a webcam's view. Add --camera, or remove it.")
    image = image or DEFAULT_VIEW_PATH
    with open_terminal_session() as session:
        from entrypoints.jobs import camera, robots

        if settings.nao.camera.source:
            camera.check_image_path(image)
        diagnosis = robots.diagnose_robots(settings, move=move, session=session)
    lines = format_table(("ok  " if check.ok else "FAIL", check.name, check.detail) for check in diagnosis.checks)
    result = json_output.serialize_diagnosis(diagnosis)
    if diagnosis.image:
        camera.write_image(image, diagnosis.image)
        result, lines = {**result, "image": image}, [*lines, f"Wrote the camera's view to {image}."]
    options.print_result(result, "\n".join(lines))
    if not diagnosis.ok:
        raise RunError(f"Not ready: see {', '.join(check.name for check in diagnosis.checks if not check.ok)}.")


def rest(*, rig: str | None = None, options: Options = NO_OPTIONS) -> None:
    """Park the arm and rest the robots that are named, whatever state they are in.

    Args:
        rig: A named rig, whose cup is kept clear of the body: standard, easy, hard or slow-link.
    """
    settings = resolve(*options.build_layers({"backend": "nao", "rig_name": rig}))
    with open_terminal_session() as session:
        from entrypoints.jobs import robots

        rested = robots.rest_robots(settings, session)
    options.print_result({"rested": rested}, f"Crouched with the motors off: the {' and the '.join(rested)}.")
