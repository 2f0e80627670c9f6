"""The `play` command."""

from collections.abc import Sequence
from pathlib import Path

from application.settings.schema import is_physical_backend
from domain.errors import InputError
from domain.evaluation_log import CAUGHT
from entrypoints.cli import json_output
from entrypoints.cli.options import NO_OPTIONS, Count, Options, Seed
from entrypoints.cli.terminal import open_terminal_session


def play(
    run: Path | None = None,
    /,
    *,
    policy: Path | None = None,
    backend: str | None = None,
    video: Path | None = None,
    rig: str | None = None,
    episodes: Count | None = None,
    seed: Seed = 0,
    options: Options = NO_OPTIONS,
) -> None:
    """Watch a run's policy or an ONNX model play, or record a video of it.

    Args:
        run: The run directory, or its policy.pt. With --policy it is optional, and supplies only the settings.
        policy: An ONNX file that maps an observation to an action, to play instead of the run's policy.
        backend: nao or MODULE:FACTORY plays on that robot, and records the episodes. By default, the simulator or the
            run's Gymnasium task.
        video: Write this .gif or .mp4 file, and open no window.
        rig: A named rig to play on. By default, the one it trained on.
        episodes: Number of episodes. By default, 10 in a window, and 1 in a video or on a robot.
        seed: Episode i is reset with this plus i, as in evaluate.
    """
    changes, log_directory = options.build_layers({"backend": backend, "rig_name": rig}), None
    is_robot = is_physical_backend(backend)  # only the flag selects a robot, never a file or a stored run
    if is_robot and (video or seed):
        raise InputError("--video and --seed apply only to simulated episodes. Remove them on robots.")
    episode_count = episodes or (1 if video or is_robot else 10)
    with open_terminal_session() as session:
        from entrypoints.jobs import playing

        successes: Sequence[bool | None]
        if is_robot:
            score, log_directory = playing.play_on_robot(
                run, *changes, policy=policy, episodes=episode_count, session=session
            )
            successes = [entry.event == CAUGHT for entry in score.attempts if entry.scored]
        else:
            successes = playing.play_policy(
                run, *changes, policy=policy, video=video, episodes=episode_count, seed=seed, session=session
            )
    result = json_output.serialize_playback(successes, video, log_directory)
    text = (
        f"Played {len(successes)}."
        if result["catches"] is None
        else f"Succeeded in {result['catches']} of {len(successes)}."
    )
    text += f" Film: {video}" * bool(video) + f" The episodes are saved in {log_directory}." * bool(log_directory)
    options.print_result(result, text)
