"""The Python API for training and resuming a run."""

from functools import partial
from importlib.metadata import version
from pathlib import Path

from application import train as use_cases
from application.backend import Backend
from application.rehearsal.calibrator import RigCalibrator
from application.robot_operation.budget import DEFAULT_EPISODE_LIMIT
from application.settings.presets import Table
from application.settings.schema import Settings
from application.train import TrainingOutput
from application.training.agent import AgentFactory
from application.training.dependencies import ReportWriter, TrainingDependencies
from application.training.hardware import HardwareOverride, OpenHardware
from application.training.trainer import TrainingResult
from entrypoints import wiring
from entrypoints.jobs.playing import record_catch_video
from entrypoints.jobs.recording import load_demonstrations
from entrypoints.jobs.reporting import write_training_report
from entrypoints.jobs.session import Session
from entrypoints.wiring.training import FileRunRepository, create_agent_factory

__all__ = ["TrainingOutput", "check_training_inputs", "create_dependencies", "resume", "train", "train_in_background"]


def train(
    settings: Settings,
    run: Path | None = None,
    session: Session | None = None,
    open_hardware: OpenHardware | None = None,
    *,
    max_robot_episodes: int = DEFAULT_EPISODE_LIMIT,
    agent_factory: AgentFactory | None = None,
    report_writer: ReportWriter | None = None,
) -> TrainingOutput:
    """Train a new run in the directory `run`, which is created only after all inputs are validated.

    `open_hardware`, `agent_factory` and `report_writer` replace the backend's hardware, the built-in agent and the
    HTML report. On a physical backend, a `training.episodes` above `max_robot_episodes` is refused.
    """
    dependencies = create_dependencies(session or Session(), open_hardware, agent_factory, report_writer)
    return use_cases.train_agent(settings, run, dependencies, max_robot_episodes)


def resume(
    run: Path,
    *changes: Table,
    session: Session | None = None,
    open_hardware: OpenHardware | None = None,
    max_robot_episodes: int = DEFAULT_EPISODE_LIMIT,
    agent_factory: AgentFactory | None = None,
    report_writer: ReportWriter | None = None,
) -> TrainingOutput:
    """Continue `run` with `changes` to its settings. `max_robot_episodes` limits the remaining episodes."""
    dependencies = create_dependencies(session or Session(), open_hardware, agent_factory, report_writer)
    return use_cases.resume_training(run, changes, dependencies, max_robot_episodes)


def train_in_background(settings: Settings, run: Path, session: Session) -> TrainingResult:
    """Create or continue `run` without a video or a report, and print only warnings."""
    with wiring.configure_logging(quiet=True):
        return use_cases.train_or_resume(settings, run, create_dependencies(session, quiet=True))


def check_training_inputs(settings: Settings, session: Session, *, has_teacher: bool = False) -> None:
    """Raise the `InputError` that starting this run would raise. With `has_teacher`, skip the demonstrations."""
    use_cases.check_training_inputs(settings, create_dependencies(session), has_teacher=has_teacher)


def create_dependencies(
    session: Session,
    open_hardware: OpenHardware | None = None,
    agent_factory: AgentFactory | None = None,
    report_writer: ReportWriter | None = None,
    *,
    quiet: bool = False,
) -> TrainingDependencies:
    def create_backend(settings: Settings) -> Backend:
        backend = wiring.create_backend(settings, session.channel)
        return HardwareOverride(backend, open_hardware) if open_hardware and not backend.get_task_space() else backend

    def record_video(run: Path, changes: Table) -> Path | None:
        # The recorder reads policy.pt, and can decode only the policies of the built-in agents.
        return None if agent_factory else record_catch_video(run, run / "catch.gif", session, changes)

    return TrainingDependencies(
        runs=FileRunRepository(),
        create_backend=create_backend,
        create_agent_factory=lambda settings, backend: agent_factory or create_agent_factory(settings, backend),
        load_demonstrations=lambda settings: load_demonstrations(settings, session),
        open_simulation=lambda settings: wiring.open_simulated_game(settings, session.stop, session.channel),
        calibrator=RigCalibrator(),
        open_log=partial(wiring.configure_logging, quiet=quiet),
        record_video=record_video,
        write_report=report_writer or write_training_report,
        version=version("naocup"),
        progress=session.progress,
        stop=session.stop,
    )
