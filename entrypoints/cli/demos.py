"""The `demos` command."""

from pathlib import Path
from typing import TYPE_CHECKING

from application.settings.layers import resolve
from entrypoints.cli import json_output
from entrypoints.cli.options import NO_OPTIONS, Options

if TYPE_CHECKING:
    from entrypoints.jobs.inspecting import GameFileSummary, TaskFileSummary


def demos(
    file: Path,
    /,
    *,
    out: Path | None = None,
    preset: str | None = None,
    rig: str | None = None,
    options: Options = NO_OPTIONS,
) -> None:
    """Check and summarise demonstrations, or convert them. With --env, they are validated against that task.

    Args:
        file: A .csv, .pkl, .npz or .hdf5 file, a LeRobot or Minari directory, or a Minari id.
        out: Write them to this new .csv or .pkl file, a LeRobot dataset (mine.lerobot) or a Minari one (mine-v0).
        preset: The preset whose period and joint limits validate demonstrations of the game.
        rig: A named rig: realistic (the default), standard, easy, hard or slow-link.
    """
    settings = resolve(*options.build_layers({"preset": preset, "rig_name": rig}))
    from entrypoints.jobs import inspecting

    summary = inspecting.inspect_file(file, settings, out)
    if isinstance(summary, inspecting.GameFileSummary):
        result, lines = json_output.serialize_game_file(summary), _format_game_summary(summary)
    else:
        result, lines = json_output.serialize_task_file(summary), _format_task_summary(summary)
    options.print_result(result, "\n".join([*lines, *([f"Wrote {out}."] if out else [])]))


def _format_game_summary(summary: GameFileSummary) -> list[str]:
    from domain.game.inspection import KINDS

    origins = " and ".join(summary.origins)
    lines = [
        f"{summary.file} holds {summary.episodes} {origins} episodes with {summary.catches} catches: "
        f"{summary.steps} steps, mean return {summary.mean_return:.2f}.",
        f"{summary.clipped_steps} steps go further than a step may, and are clipped for learning.",
    ]
    for kind in KINDS:
        flaws = [f"  episode {flaw.episode}: {flaw.detail}" for flaw in summary.flaws if flaw.kind == kind]
        lines += [f"{kind.title()}: {len(flaws) or 'none'}", *flaws]
    return lines


def _format_task_summary(summary: TaskFileSummary) -> list[str]:
    return_text = "" if summary.mean_return is None else f" with mean return {summary.mean_return:.2f}"
    return [
        f"{summary.file} holds {summary.steps} steps: {summary.episodes} whole episodes{return_text}.",
        f"End states: {summary.end_states}. Time-outs: {summary.time_outs}.",
        *summary.assumptions,
    ]
