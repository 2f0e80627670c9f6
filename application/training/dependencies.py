"""The ports that the train and resume use cases receive."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import attrs

from application.backend import Backend
from application.rehearsal.calibrator import Calibrator
from application.rehearsal.rehearsal import OpenSimulation
from application.settings.presets import Table
from application.settings.schema import Settings
from application.stop import Stop
from application.training.agent import AgentFactory
from application.training.ports import RunRepository
from domain.ports import Progress, RawEpisode

ReportWriter = Callable[[Path], tuple[Path, Path]]  # run directory to the learning curve and the HTML report


@attrs.frozen(kw_only=True)
class TrainingDependencies:
    """The backend and the agent factory are created on demand, because `resume` first reads the run's settings."""

    runs: RunRepository
    create_backend: Callable[[Settings], Backend]
    create_agent_factory: Callable[[Settings, Backend], AgentFactory]
    load_demonstrations: Callable[[Settings], Sequence[RawEpisode]]
    open_simulation: OpenSimulation
    calibrator: Calibrator
    open_log: Callable[[Path], AbstractContextManager[object]]  # copies log events to the file
    record_video: Callable[[Path, Table], Path | None]  # run directory and plugin layer to a video of a catch, if any
    write_report: ReportWriter
    version: str
    progress: Progress
    stop: Stop
