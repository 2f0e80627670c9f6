"""The `setup` command."""

import sys
from pathlib import Path
from typing import Annotated

import attrs
from cyclopts import Parameter

from application.settings.layers import resolve
from application.setup_measurements import Measurements, format_flag, parse_answer
from domain.errors import InputError
from domain.game.rig import Rig
from entrypoints.cli import json_output
from entrypoints.cli.options import NO_OPTIONS, Options
from entrypoints.cli.terminal import open_terminal_session

_NO_MEASUREMENTS = Measurements()
_INSTRUCTIONS = """Hold the right forearm level with the palm down. Measure positions from the centre of the wrist:
forward along the forearm, to the robot's left, and up. Enter keeps the value in brackets."""


def setup(
    *,
    out: Path,
    measurements: Annotated[Measurements, Parameter(name="*", group="Measurements")] = _NO_MEASUREMENTS,
    overwrite: bool = False,
    options: Options = NO_OPTIONS,
) -> None:
    """Turn ruler measurements of a rig into a settings file, and draw it. Without any, it asks for them.

    Hold the right forearm level, palm down. What you leave out is as in --config, or else as on the default rig.

    Args:
        out: A .toml file, for --config. The drawing goes beside it, as .png.
        overwrite: Replace those two files if they exist.
    """
    from entrypoints.wiring import rigs

    layers = options.build_layers({})
    settings = resolve(*layers)
    rigs.check_outputs(out, options.config, overwrite=overwrite)
    if measurements == _NO_MEASUREMENTS and not any("rig" in layer or "rig_name" in layer for layer in layers):
        measurements = _ask_for_measurements(settings.rig)
    with open_terminal_session() as session:
        from entrypoints.jobs import setup as job

        output = job.set_up_rig(
            measurements, settings, out, inputs=options.config, overwrite=overwrite, session=session
        )
    pose = ", ".join(f"{name} {angle:g}°" for name, angle in output.start_deg.items())
    lines = [
        f"This rig is playable. Start pose: {pose}.",
        f"Wrote {output.file}. Check {output.drawing} against the robot.",
    ]
    if missing := [format_flag(name) for name, value in attrs.asdict(measurements).items() if value is None]:
        lines.append(f"Not measured, so taken from the settings: {', '.join(missing)}.")
    options.print_result(json_output.serialize_setup(output), "\n".join(lines))


def _ask_for_measurements(defaults: Rig) -> Measurements:
    """Prompt for each measurement. An invalid answer is retried on a terminal.

    On a pipe it raises InputError, because a retry would shift all later answers.
    """
    from application.setup import build_partial_rig, suggest_value

    print(_INSTRUCTIONS, file=sys.stderr)
    answers = _NO_MEASUREMENTS
    for field in attrs.fields(Measurements):
        while True:
            line = _read_answer(
                f"{field.metadata['question']} [{_format_value(suggest_value(field.name, answers, defaults))}]: "
            )
            try:
                answer = parse_answer(line, field.metadata["count"]) if line else None
                build_partial_rig(updated_answers := attrs.evolve(answers, **{field.name: answer}), defaults)
            except InputError as error:
                if not sys.stdin.isatty():
                    raise
                print(error, file=sys.stderr)
            else:
                answers = updated_answers
                break
    return answers


def _read_answer(question: str) -> str:
    print(question, end="", file=sys.stderr, flush=True)
    line = sys.stdin.readline()
    if not (line and sys.stdin.isatty()):  # only a terminal echoes the end of the line
        print(file=sys.stderr)
    if not line:
        raise InputError("The input ended before the last measurement. Answer them all, or give them as flags.")
    return line.strip()


def _format_value(value: bool | float | tuple[float, ...]) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return " ".join(f"{number:g}" for number in (value if isinstance(value, tuple) else [value]))
