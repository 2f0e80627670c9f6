"""Implements `RunExecutor` with the jobs behind the `train`, `evaluate` and `record` commands."""

from pathlib import Path

from application.evaluation import Evaluation
from application.settings.presets import Table
from application.settings.schema import Settings
from application.stop import Stop
from entrypoints import wiring
from entrypoints.jobs import evaluation, recording, training
from entrypoints.jobs.session import Session


class JobRunExecutor:
    def check_inputs(self, settings: Settings, stop: Stop, *, has_teacher: bool) -> None:
        training.check_training_inputs(settings, Session(stop=stop), has_teacher=has_teacher)

    def train_run(self, settings: Settings, run_directory: Path, stop: Stop) -> None:
        training.train_in_background(settings, run_directory, Session(stop=stop))

    def evaluate_run(
        self, run_directory: Path, changes: Table, episode_count: int, seed: int, stop: Stop
    ) -> Evaluation:
        with wiring.configure_logging(quiet=True):
            return evaluation.evaluate(
                run_directory, changes, episodes=episode_count, seed=seed, session=Session(stop=stop)
            )

    def record_run(self, run_directory: Path, changes: Table, episode_count: int, path: Path, stop: Stop) -> None:
        recording.record_agent(run_directory, episode_count, path, changes, session=Session(stop=stop))
