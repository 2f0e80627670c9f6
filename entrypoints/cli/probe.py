"""The `probe` command."""

from pathlib import Path

from entrypoints.cli import json_output
from entrypoints.cli.options import NO_OPTIONS, Count, Options
from entrypoints.cli.terminal import open_terminal_session


def probe(
    *,
    out: Path,
    episodes: Count = 2,
    backend: str | None = None,
    rig: str | None = None,
    seed: int | None = None,
    options: Options = NO_OPTIONS,
) -> None:
    """Move the arm through test motions that show its delay, play and motors, and record them for calibrate.

    Args:
        out: A .csv or .pkl file. If it exists, the probes are appended.
        episodes: Number of probes to play, of 14 s each.
        backend: sim, nao, or MODULE:FACTORY for your own robot.
        rig: A named rig: realistic, standard, easy, hard or slow-link.
        seed: Random seed of the motions.
    """
    settings = options.resolve_settings({"backend": backend, "rig_name": rig, "seed": seed}, "record")
    with open_terminal_session() as session:
        from entrypoints.jobs import calibration

        counts = calibration.probe_to_file(settings, episodes, out, session)
    text = f"Probes played: {counts.played}. {out} holds {counts.stored}; pass it to `naocup calibrate`."
    options.print_result(json_output.serialize_probes(counts, out), text)
