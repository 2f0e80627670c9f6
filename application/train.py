"""The train and resume use cases."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import attrs

from application.plugins.training import check_plugin_unchanged, validate_training_plugin
from application.provenance import report_other_sources
from application.robot_operation.budget import DEFAULT_EPISODE_LIMIT, check_episode_budget
from application.settings.layers import find_differences, format_trust_flags, revise_settings
from application.settings.presets import Table
from application.settings.schema import Settings
from application.settings.usage import check_changes_used, check_training_settings
from application.training.dependencies import TrainingDependencies
from application.training.earlier_run import adopt_network_layout, load_earlier_run
from application.training.execution import TrainingExecutor
from application.training.hardware import check_origin
from application.training.ports import Run
from application.training.state import TrainingState
from application.training.trainer import TrainingResult
from domain.errors import InputError, RunError, StoppedError

# A change to any other key would change the meaning of the stored episodes or of the checkpoint.
_MUTABLE_KEY_PREFIXES = (
    "training.episodes",
    "training.steps",
    "training.pass_rate",
    "training.pass_first_attempt_rate",
    "training.checkpoint_every",
    "training.film",
    "learner.device",
    "safety.",
    "nao.",
    "plugin.disabled",
)


@attrs.frozen
class TrainingOutput:
    run: Path
    result: TrainingResult
    learning_curve: Path
    report: Path
    film: Path | None  # video of a catch, if the policy makes one
    trust_flags: str = ""  # the --env, --backend and --plugin flags that later commands on this run need


def train_agent(
    settings: Settings,
    path: Path | None,
    dependencies: TrainingDependencies,
    max_robot_episodes: int = DEFAULT_EPISODE_LIMIT,
) -> TrainingOutput:
    """Validate all inputs, and only then create the run at `path` and train it."""
    check_episode_budget(settings, 0, max_robot_episodes)
    check_training_settings(settings)
    executor = _create_executor(adopt_network_layout(settings, dependencies.runs), dependencies)
    with _create_run(executor, path) as (run, state):
        return _train_and_report(executor, run, state)


def resume_training(
    path: Path,
    changes: Sequence[Table],
    dependencies: TrainingDependencies,
    max_robot_episodes: int = DEFAULT_EPISODE_LIMIT,
) -> TrainingOutput:
    """Continue the run at `path` from its checkpoint, with `changes` applied to its settings."""
    with dependencies.runs.open_run(path) as run:
        settings = revise_settings(run.settings, *changes)
        check_plugin_unchanged(run.settings.plugin, settings.plugin)
        for key in find_differences(run.settings, settings):
            if not key.startswith(_MUTABLE_KEY_PREFIXES):
                mutable_keys = ", ".join(prefix + "*" * prefix.endswith(".") for prefix in _MUTABLE_KEY_PREFIXES)
                raise InputError(f"{key} cannot change within a run. These can: {mutable_keys}.")
        check_changes_used(run.settings, settings, changes, "train")
        executor = _create_executor(settings, dependencies)
        if executor.backend.is_physical:
            check_episode_budget(settings, run.count_episodes(), max_robot_episodes)
        _, run_origin, _ = dependencies.runs.open_reader(path).read_identity()
        check_origin(path, run_origin, executor.backend.get_origin())
        return _train_and_report(executor, run, None)


def train_or_resume(settings: Settings, path: Path, dependencies: TrainingDependencies) -> TrainingResult:
    """Create or continue the run at `path` under `settings`, without a video or a report."""
    executor = _create_executor(adopt_network_layout(settings, dependencies.runs), dependencies)
    if dependencies.runs.is_run(path):
        with dependencies.runs.open_run(path) as run:
            return executor.execute_run(run, None)
    with _create_run(executor, path) as (run, state):
        return executor.execute_run(run, state)


def check_training_inputs(settings: Settings, dependencies: TrainingDependencies, *, has_teacher: bool = False) -> None:
    """Raise the `InputError` that starting this run would raise, without training or recording anything."""
    settings = adopt_network_layout(settings, dependencies.runs)
    executor, training = _create_executor(settings, dependencies), settings.training
    is_game = executor.backend.get_task_space() is None
    earlier_run = load_earlier_run(settings, dependencies.runs)
    needs_recording = has_teacher or (is_game and training.teacher_demos and not training.demos)
    if not needs_recording:
        executor.create_initial_state(dependencies.load_demonstrations(settings), earlier_run)


def _create_executor(settings: Settings, dependencies: TrainingDependencies) -> TrainingExecutor:
    backend = dependencies.create_backend(settings)
    if settings.plugin.functions:
        validate_training_plugin(settings, backend.get_task_space())
    return TrainingExecutor(settings, backend, dependencies)


@contextmanager
def _create_run(executor: TrainingExecutor, path: Path | None) -> Iterator[tuple[Run, TrainingState]]:
    settings, backend, dependencies = executor.settings, executor.backend, executor.dependencies
    if path:
        dependencies.runs.check_vacant(path)
    backend.get_origin()  # reports an unreachable robot before any slow work
    earlier_run = load_earlier_run(settings, dependencies.runs)
    recordings = dependencies.load_demonstrations(settings)
    state = executor.create_initial_state(recordings, earlier_run)
    report_other_sources(settings, backend, recordings, earlier_run)
    with dependencies.runs.create_run(path, settings) as run:
        run.save_demonstrations(recordings)
        yield run, state


def _train_and_report(executor: TrainingExecutor, run: Run, state: TrainingState | None) -> TrainingOutput:
    settings, dependencies = executor.settings, executor.dependencies
    trust_flags = format_trust_flags(settings)
    try:
        result = executor.execute_run(run, state)
        needs_video = settings.training.film and executor.backend.get_task_space() is None
        video = dependencies.record_video(run.path, settings.plugin.get_layer()) if needs_video else None
    except (StoppedError, RunError, OSError) as error:
        arguments = shlex.quote(str(run.path)) + trust_flags
        error.add_note(f"The run is saved. Carry on with: naocup resume {arguments}")
        raise
    return TrainingOutput(run.path, result, *dependencies.write_report(run.path), video, trust_flags)
