"""Trains naocup with its defaults, including the writes to a run directory."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from adapters.storage.run_directory import create_run
from application.settings.schema import Settings
from application.training.agent import AgentInputs
from application.training.initialization import create_actor_critic
from application.training.state import TrainingState
from application.training.trainer import Trainer
from benchmarks.baseline_comparison.evaluator import TimedEvaluator
from domain.arrays import Floats32
from domain.episode import Episode
from entrypoints import wiring
from entrypoints.jobs.session import Session


def train_naocup(settings: Settings, demonstrations: Sequence[Episode], evaluator: TimedEvaluator) -> None:
    session, task_space = Session(), wiring.create_backend(settings).get_task_space()
    with (
        tempfile.TemporaryDirectory() as parent,
        create_run(Path(parent) / "run", settings) as run,
        wiring.open_environment(settings, session.stop) as environment,
    ):
        evaluator.start_timer()
        agent = create_actor_critic(AgentInputs(settings, task_space, lambda: demonstrations))
        state, reset = TrainingState(agent), environment.reset

        def evaluate_and_reset(seed: int) -> Floats32:
            policy = agent.learner.get_policy()
            evaluator.evaluate_if_due(state.progress.step_count, lambda batch: np.array(list(map(policy, batch))))
            return reset(seed)

        environment.reset = evaluate_and_reset
        Trainer(settings.training, settings.seed, environment, state, run, session.progress, session.stop).run()
