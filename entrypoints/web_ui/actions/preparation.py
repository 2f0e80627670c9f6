"""Actions on the robots, the rig and the webcam."""

from pathlib import Path

from application.monitoring.job import JobOutcome
from application.monitoring.job_channel import JobChannel
from application.monitoring.messages import ServerStartedEvent
from application.monitoring.target import ExecutionTarget
from application.setup_measurements import Measurements
from domain.errors import InputError
from entrypoints import wiring
from entrypoints.jobs.workspace import EXPORTS_DIRECTORY, find_unused_path
from entrypoints.web_ui.actions import create_session, format_count


def serve_virtual_nao(target: ExecutionTarget, channel: JobChannel) -> JobOutcome:
    """Serve a virtual NAO whose scripted operator handles the rig and leaves the prompts to the user."""
    with wiring.open_virtual_nao(target.resolve_settings(), {"learner": 0, "observer": 0}, "hands", 1.0, None) as nao:
        nao.serve([], lambda addresses: channel.send(ServerStartedEvent(addresses)), channel.stop)
    return JobOutcome("The virtual NAO has stopped.")


def check_rig(target: ExecutionTarget, channel: JobChannel, *, move: bool) -> JobOutcome:
    from entrypoints.jobs import robots

    settings, session = target.resolve_settings(), create_session(channel)
    diagnosis = (
        robots.diagnose_robots(settings, move=move, session=session)
        if target.has_robots
        else robots.check_simulator(settings, session)
    )
    failed_names = ", ".join(check.name for check in diagnosis.checks if not check.ok)
    return JobOutcome(
        "Ready to play." if diagnosis.ok else f"Not ready yet: {failed_names}.",
        checks=diagnosis.checks,
        status="done" if diagnosis.ok else "failed",
        image=diagnosis.image,
    )


def rest_robots(target: ExecutionTarget, channel: JobChannel) -> JobOutcome:
    from entrypoints.jobs import robots

    rested = robots.rest_robots(target.resolve_settings(), create_session(channel))
    return JobOutcome(f"Crouched with the motors off: the {' and the '.join(rested)}.")


def set_up_rig(target: ExecutionTarget, channel: JobChannel, *, measurements: Measurements, file: Path) -> JobOutcome:
    from entrypoints.jobs import setup

    channel.show("Trying a catch in the simulator", 0, 1)
    output = setup.set_up_rig(measurements, target.resolve_settings(), file, session=create_session(channel))
    pose = ", ".join(f"{name} {angle:g}°" for name, angle in output.start_deg.items())
    return JobOutcome(
        "This rig is playable.",
        [f"{file} is now a settings file in the Place step.", f"Start pose: {pose}."],
        files={"Download the settings": output.file, "Open the drawing": output.drawing},
    )


def calibrate_model(target: ExecutionTarget, channel: JobChannel, *, source: Path) -> JobOutcome:
    from application.calibration.findings import list_advice, list_findings
    from entrypoints.jobs import calibration

    # A run holds its own rig, and the form's rig describes an episode file.
    layers = [] if source.is_dir() else target.build_layers()
    file = find_unused_path(Path(), "calibration", ".toml", ".png")
    output = calibration.calibrate_from_file(source, file, *layers, session=create_session(channel))
    lines, validation = list_advice(output.calibration), output.validation
    fitted, uncalibrated = (validation.compute_rms_error(name) for name in ("fitted", "uncalibrated"))
    if validation.left_out and fitted and uncalibrated:
        errors = f"{1000 * fitted:.0f} mm, against {1000 * uncalibrated:.0f} mm without calibration"
        lines.insert(0, f"On episodes left out of the fit, the prediction is off by {errors}.")
    if excluded_count := output.other_origin_count + output.other_rig_count:
        lines.append(f"Excluded, for another origin or rig: {format_count(excluded_count, 'episode')}.")
    if output.changes:
        lines.append(f"The observer or the mount moved before episode {', '.join(map(str, output.changes))}.")
    findings = [
        (row.key, row.value, f"± {row.uncertainty}" + ", not settled" * (not row.settled))
        for row in list_findings(output.calibration)
    ]
    return JobOutcome(
        f"Fitted to {format_count(output.episodes, f'{output.origin} episode')}.",
        [*lines, f"To use the fit, add {file} to the settings files in the Place step."],
        files={"Download the settings": output.file},
        table=[("Parameter", "Value", "Uncertainty"), *findings],
        image=output.plot.read_bytes(),
    )


def view_camera(target: ExecutionTarget, channel: JobChannel, *, pixel: tuple[int, int] | None = None) -> JobOutcome:
    """Track the ball for a moment. With `pixel`, first take the ball's colour from there."""
    from entrypoints.jobs import camera

    try:
        view = camera.view_camera(target.resolve_settings(), pixel=pixel, session=create_session(channel))
    except InputError as error:
        if not pixel:
            raise
        return JobOutcome(str(error), status="failed", image=view_camera(target, channel).image)  # for another click
    return JobOutcome(
        "The camera tracks the ball." if view.ok else "The camera does not track the ball yet.",
        checks=view.checks,
        status="done" if view.ok else "failed",
        image=view.image,
        form_changes={"camera_color": view.color} if pixel else {},
    )


def write_board(_target: ExecutionTarget, _channel: JobChannel) -> JobOutcome:
    from entrypoints.jobs import camera

    file = camera.write_board(find_unused_path(EXPORTS_DIRECTORY, "board", ".pdf"))
    return JobOutcome("Print the board at 100 %, and glue it to a flat card.", files={"Download the board": file})


def set_up_camera(
    target: ExecutionTarget, channel: JobChannel, *, file: Path, board_cm: tuple[float, float, float], square_mm: float
) -> JobOutcome:
    from entrypoints.jobs import camera

    settings, session = target.resolve_settings(), create_session(channel)
    output = camera.set_up_camera(settings, file, board_cm=board_cm, square_mm=square_mm, session=session)
    return JobOutcome(
        "The camera is located.",
        [output.summary, f"{file} is now a settings file in the Place step."],
        files={"Download the settings": output.file},
        image=output.image.read_bytes(),
    )
