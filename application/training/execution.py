"""Runs the trainer or a rehearsal on an open run, from its checkpoint if it has one."""

from collections.abc import Sequence
from typing import Any

import attrs
import structlog

from application.backend import Backend
from application.demonstrations import derive_demonstrations
from application.plugins.training import add_callbacks, add_loss_terms, invoke_callback
from application.plugins.validation import reject_plugin_errors
from application.primitives.throw_settings import limit_to_single_throw
from application.rehearsal.rehearsal import Rehearsal, RehearsalDependencies
from application.rehearsal.robot import HardwareRobot
from application.settings.schema import Settings
from application.training.agent import AgentFactory, AgentInputs, EarlierRun
from application.training.checkpoint import deserialize_training_state
from application.training.dependencies import TrainingDependencies
from application.training.earlier_run import load_earlier_run
from application.training.hardware import add_connection_checks
from application.training.policy_recovery import recover_policy
from application.training.ports import Run
from application.training.practice import PracticeAgent
from application.training.state import TrainingState
from application.training.torch_options import configure_torch
from application.training.trainer import Trainer, TrainingResult
from application.training.worlds import create_practice
from domain.episode import Episode
from domain.errors import InputError, RunError, StoppedError
from domain.plugin import ON_FINISH

_log = structlog.get_logger()

_MIN_REDUCED_PRECISION_WIDTH = 128  # narrower layers gain no speed from it


@attrs.frozen
class TrainingExecutor:
    settings: Settings
    backend: Backend
    dependencies: TrainingDependencies

    def create_initial_state(self, recordings: Sequence[Any], earlier_run: EarlierRun | None) -> TrainingState:
        """Create the agent from the recorded demonstrations. Raise `InputError` if it cannot use its inputs."""
        settings, task_space = self.settings, self.backend.get_task_space()

        def derive_episodes() -> list[Episode]:
            if task_space:
                return list(map(task_space.derive_episode, recordings))
            return derive_demonstrations(recordings, settings.rules)

        inputs = AgentInputs(
            settings, task_space, derive_episodes, recordings, earlier_run, stop=self.dependencies.stop
        )
        with reject_plugin_errors():
            agent = self._create_agent_factory(self.backend)(inputs)
        if settings.practises and not isinstance(agent, PracticeAgent):
            raise InputError("This agent cannot learn from batches of episodes. Set training.practice_worlds = 0.")
        return TrainingState.from_new_agent(agent)

    def execute_run(self, run: Run, initial_state: TrainingState | None) -> TrainingResult:
        """Train until a termination criterion is met. Without a checkpoint or `initial_state`, create the state."""
        settings, backend, origin = self.settings, self.backend, self.backend.get_origin()
        run.save_settings(settings, self.dependencies.version, origin)
        run = add_callbacks(run, settings.plugin)
        if backend.is_physical:
            backend = add_connection_checks(backend, run, origin)
        is_wide = settings.practises and max(settings.learner.hidden) >= _MIN_REDUCED_PRECISION_WIDTH
        with self.dependencies.open_log(run.log), configure_torch(reduced_precision=is_wide):
            _log.info("training", run=str(run.path), preset=settings.preset, seed=settings.seed)
            try:
                if settings.rehearsal.enabled:
                    result = self._run_rehearsal(run, backend, origin)
                else:
                    result = self._run_trainer(run, backend, initial_state)
            except (StoppedError, RunError) as error:
                _log.debug("stopped", reason=str(error))
                raise
            _log.info("trained", **attrs.asdict(result))
        invoke_callback(settings.plugin, ON_FINISH, run, result)
        return result

    def _create_agent_factory(self, backend: Backend) -> AgentFactory:
        return add_loss_terms(self.dependencies.create_agent_factory(self.settings, backend), self.settings.plugin)

    def _run_trainer(self, run: Run, backend: Backend, state: TrainingState | None) -> TrainingResult:
        settings, dependencies, stop = self.settings, self.dependencies, self.dependencies.stop
        if checkpoint := run.load_checkpoint():
            inputs = AgentInputs(settings, backend.get_task_space(), stop=stop)
            state = deserialize_training_state(checkpoint, self._create_agent_factory(backend), inputs)
            recover_policy(state, run, settings.training.saved_policy)
        elif not state:
            state = self.create_initial_state(run.load_demonstrations(), load_earlier_run(settings, dependencies.runs))
        pending = run.truncate_tables(state.progress.episode_count, state.agent.get_update_count())
        practice = create_practice(settings, state)
        if practice:
            run.truncate_practice_table(state.progress.total_episode_count)
        with backend.open_environment(limit_to_single_throw(settings), stop) as environment:
            return Trainer(
                settings.training,
                settings.seed,
                environment,
                state,
                run,
                dependencies.progress,
                stop,
                pending,
                practice,
            ).run()

    def _run_rehearsal(self, run: Run, backend: Backend, origin: str) -> TrainingResult:
        settings, dependencies = self.settings, self.dependencies
        rehearsal_dependencies = RehearsalDependencies(
            robot=HardwareRobot(backend.open_hardware, origin, backend.is_physical, dependencies.stop),
            calibrator=dependencies.calibrator,
            open_simulation=dependencies.open_simulation,
            agent_factory=self._create_agent_factory(backend),
            load_earlier_run=lambda: load_earlier_run(settings, dependencies.runs),
            store=run,
            progress=dependencies.progress,
            stop=dependencies.stop,
        )
        return Rehearsal(settings, run.load_game_demonstrations(), rehearsal_dependencies).run()
