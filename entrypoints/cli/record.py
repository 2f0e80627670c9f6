"""The `record` command."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from application.settings.usage import check_preset_used
from domain.errors import InputError
from entrypoints.cli import json_output
from entrypoints.cli.options import NO_OPTIONS, Count, Options
from entrypoints.cli.terminal import open_terminal_session


def record(
    *,
    out: Path,
    episodes: Count = 10,
    backend: str | None = None,
    teacher: Literal["hand", "leader", "gamepad"] | None = None,
    agent: Annotated[Path | None, Parameter(name="--from")] = None,
    preset: str | None = None,
    rig: str | None = None,
    seed: int | None = None,
    options: Options = NO_OPTIONS,
) -> None:
    """Record demonstrations. Each is saved at once, and misses are discarded.

    Args:
        out: A .csv or .pkl file. If it exists, new demonstrations are appended.
        episodes: Total number of demonstrations that the file should hold.
        backend: sim (the simulated teacher demonstrates), nao (you do), gym (the agent of --from does), or
            MODULE:FACTORY for your own robot (you do, by hand).
        teacher: On nao: a hand on the limp arm (the default), the observer's arm as a leader, or a gamepad.
        agent: A run whose policy is the teacher, on its own task or rig by default.
        preset: Named settings that change the game, such as original.
        rig: A named rig: realistic (the default), standard, easy, hard or slow-link.
        seed: Random seed of a simulated teacher or an agent.
    """
    flags = {"backend": backend, "preset": preset, "rig_name": rig, "seed": seed}
    if agent and teacher:
        raise InputError("--from and --teacher each name who demonstrates. Leave one out.")
    with open_terminal_session() as session:
        from entrypoints.jobs import recording

        if agent:
            recorded = recording.record_agent(agent, episodes, out, *options.build_layers(flags), session=session)
        else:
            settings = options.resolve_settings(flags, "record")
            if preset:
                check_preset_used(preset)
            recorded = recording.record_demonstrations(settings, episodes, out, session, teacher)
    text = f"{recorded.file} holds {recorded.episodes} demonstrations, {recorded.steps} steps in all."
    options.print_result(json_output.serialize_recording(recorded), text)
