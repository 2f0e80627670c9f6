"""Python API of `play`."""

from pathlib import Path

from application import run_evaluation
from application.robot_operation.robot_evaluation import RobotEvaluation
from application.settings.presets import Table
from application.training.agent import AgentFactory
from domain.errors import InputError
from entrypoints import wiring
from entrypoints.jobs.evaluation import PolicyArgument, get_policy_source, load_policy_and_settings
from entrypoints.jobs.session import Session
from entrypoints.wiring.playback import create_player


def play_policy(
    run: Path | None = None,
    *changes: Table,
    policy: PolicyArgument = None,
    agent_factory: AgentFactory | None = None,
    video: Path | None = None,
    episodes: int = 1,
    seed: int = 0,
    session: Session | None = None,
) -> list[bool | None]:
    """Play a policy, selected as in `evaluate`, to `video` or else in a window. It never moves a robot.

    Return each episode's success, or None where the task defines no success.
    """
    session = session or Session()
    player = create_player(
        lambda path: load_policy_and_settings(path, *changes, policy=policy, agent_factory=agent_factory),
        session.progress,
        session.stop,
        session.channel,
    )
    return player.play_policy(run, range(seed, seed + episodes), video)


def play_on_robot(
    run: Path | None = None,
    *changes: Table,
    policy: PolicyArgument = None,
    agent_factory: AgentFactory | None = None,
    episodes: int = 1,
    session: Session | None = None,
) -> tuple[RobotEvaluation, Path]:
    """Play a policy, selected as in `evaluate`, on a physical backend. Return the result and its new directory."""
    session = session or Session()
    loaded, settings = load_policy_and_settings(
        run, *changes, policy=policy, agent_factory=agent_factory, allow_robots=True
    )
    if not settings.is_physical:
        raise InputError(f"The backend {settings.backend} is not a robot. Change backend, or call play_policy.")
    return run_evaluation.play_on_robot(
        get_policy_source(run, policy),
        episodes,
        loaded,
        settings,
        wiring.create_backend(settings, session.channel),
        Path.exists,
        wiring.open_evaluation_log,
        session.progress,
        session.stop,
    )


def record_catch_video(run: Path, video: Path, session: Session, *changes: Table) -> Path | None:
    """Write a simulated catch by the policy of `run` to `video`. Return None if the policy catches none."""
    player = create_player(lambda path: load_policy_and_settings(path, *changes), session.progress, session.stop)
    return player.record_catch_video(run, video)
