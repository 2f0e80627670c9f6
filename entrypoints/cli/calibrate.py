"""The `calibrate` command."""

from pathlib import Path
from typing import TYPE_CHECKING

from entrypoints.cli import json_output
from entrypoints.cli.options import NO_OPTIONS, Options
from entrypoints.cli.tables import format_table
from entrypoints.cli.terminal import open_terminal_session

if TYPE_CHECKING:
    from application.calibration.calibrate import CalibrationOutput


def calibrate(source: Path, /, *files: Path, out: Path, overwrite: bool = False, options: Options = NO_OPTIONS) -> None:
    """Fit the simulator to recorded episodes, and plot its predictions of held-out episodes.

    Args:
        source: An episode file or a run directory. The newest episodes of one origin and one rig are used.
        files: Further episode files, oldest first, such as the one that probe wrote.
        out: A .toml file, for --config. The plot goes beside it, as .png.
        overwrite: Replace those two files if they exist.
    """
    layers = options.build_layers({})
    with open_terminal_session() as session:
        from entrypoints.jobs import calibration

        output = calibration.calibrate_from_file(
            source, out, *layers, later_files=files, inputs=options.config, overwrite=overwrite, session=session
        )
    options.print_result(json_output.serialize_calibration(output), _format_summary(output))


def _format_summary(output: CalibrationOutput) -> str:
    from application.calibration.findings import list_advice, list_findings

    fit, validation = output.calibration, output.validation
    episode_text = f"{output.episodes} episode{'s' if output.episodes > 1 else ''}"
    lines = [
        f"Fitted to {episode_text}. The ball swings freely in {fit.explained} of {fit.ball_measurements} sightings."
    ]
    if output.other_origin_count:
        lines.append(
            f"Only {output.origin} episodes were used. Excluded, of another origin: {output.other_origin_count}."
        )
    if output.other_rig_count:
        lines.append(f"Only the newest rig was fitted. Excluded, recorded on another rig: {output.other_rig_count}.")
    lines += format_table(
        (f"  {row.key}", row.value, f"± {row.uncertainty}", "" if row.settled else "NOT SETTLED")
        for row in list_findings(fit)
    )
    lines += list_advice(fit)
    if output.changes:
        episodes = ", ".join(map(str, output.changes))
        lines.append(
            f"The observer or the mount moved before episode {episodes} of these. This is the newest geometry."
        )
    fitted, uncalibrated = validation.compute_rms_error("fitted"), validation.compute_rms_error("uncalibrated")
    if validation.left_out and fitted and uncalibrated:
        lines.append(
            f"On episodes left out, sightings lie {1000 * fitted:.0f} mm from the prediction, noise included; "
            f"without calibration, {1000 * uncalibrated:.0f} mm."
        )
    return "\n".join([*lines, f"Wrote {output.file} and {output.plot}."])
