"""The `tune` use case: search hyperparameters in simulation, and write the best as a file for `--config`."""

import functools
import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Any, Protocol

import attrs
import numpy as np

from application.backend import Backend
from application.config_output import ConfigOutput
from application.settings.layers import PLUGIN_CODE_KEY, resolve
from application.settings.presets import Table
from application.settings.schema import Settings
from application.settings.tables import drop_keys
from application.stop import Stop
from application.tuning.default_space import build_default_space
from application.tuning.plan import Plan, Stage, build_starting_table
from application.tuning.search import SearchLimits, StageResult, TrialScheduler
from application.tuning.space import Space, parse_space
from application.tuning.study import CODE_DIGEST_KEY, Study, check_definition
from application.tuning.summary import TuningSummary
from application.tuning.trial import UNFINISHED
from application.workers import RunExecutor, WorkerPool, convert_unexpected_errors
from domain.errors import DivergedError, RunError, StoppedError
from domain.ports import Progress, RawEpisode

# Default evaluation episodes per run. A return is more informative than a binary success, so a task needs fewer.
_GAME_SCORING_EPISODES, _TASK_SCORING_EPISODES = 200, 40
_SINGLE_THROW = {"throw": {"tries": 1}}  # with retries, almost every movement primitive eventually catches


class TuningWorkspace(Protocol):
    """Local storage for the log, the simulated teacher's demonstrations and the runs of unfinished trials."""

    @property
    def log_path(self) -> Path: ...

    def check_ownership(self) -> None:
        """Raise `InputError` if an output file exists that no study has written."""

    def create_directory(self) -> None: ...

    def ensure_demonstrations(self, definition: Mapping[str, Any], record: Callable[[], Sequence[RawEpisode]]) -> Path:
        """Return the demonstration file for `definition`, calling `record` only if the file does not exist."""

    def get_run_path(self, study_id: str, trial_number: int, run_index: int) -> Path: ...

    def delete_runs(self, study_id: str, trial_number: int) -> None: ...


@attrs.frozen
class TuningPorts:
    open_study: Callable[[Space], AbstractContextManager[Study]]
    workspace: TuningWorkspace
    output: ConfigOutput
    render_report: Callable[[TuningSummary], bytes]
    executor: RunExecutor
    pool: WorkerPool
    create_backend: Callable[[Settings], Backend]
    read_table: Callable[[Path], Table]
    load_demonstrations: Callable[[Settings], Sequence[RawEpisode]]
    compute_code_digest: Callable[[str], str]  # takes the value of `env`
    compute_data_digest: Callable[[str], str]  # takes the value of `training.demos`
    log_to_file: Callable[[Path], AbstractContextManager[None]]
    progress: Progress
    stop: Stop


@attrs.frozen
class TuningRequest:
    """The flags of `tune`. Only `trials`, `minutes` and `jobs` may change when a study is resumed."""

    trials: int
    seeds: int
    minutes: float | None = None
    jobs: int = 1
    scoring_episodes: int | None = None
    space: Path | None = None
    storage: str | None = attrs.field(default=None, repr=False)  # a URL, which may contain a password


@attrs.frozen
class TuningOutput:
    file: Path
    report: Path
    study: str  # location of the study's database
    summary: TuningSummary


def tune_settings(request: TuningRequest, layers: Sequence[Table], ports: TuningPorts) -> TuningOutput:
    """Start, join or resume a study around the settings in `layers`, and write its best settings."""
    deadline = time.monotonic() + (math.inf if request.minutes is None else 60 * request.minutes)
    workspace = ports.workspace
    ports.output.check_writable()
    workspace.check_ownership()
    plan = _build_plan(request, layers, ports.read_table)
    definition = _build_definition(plan, ports)
    with ports.open_study(plan.space) as study:
        check_definition(study, definition)
        workspace.create_directory()
        try:
            with ports.log_to_file(workspace.log_path):
                demos_path = _prepare_demonstrations(plan, definition, ports)
                # Stored only now, so that the settings can still be corrected after the teacher has failed.
                check_definition(study, definition, store_if_missing=True)
                _run_search(plan, study, SearchLimits(request.trials, deadline, request.jobs), demos_path, ports)
        except (StoppedError, RunError, OSError) as error:
            error.add_note("Completed stages are saved. Run the same command to resume.")
            raise
        with study.acquire_lock():
            summary = TuningSummary(plan, study.get_trials(), study.compute_importance())
            for trial in summary.trials:
                if trial.state != UNFINISHED:  # runs remain after a kill, or if another machine finished the trial
                    workspace.delete_runs(study.identity, trial.number)
            return TuningOutput(ports.output.path, _write_results(summary, ports), study.location, summary)


def _build_plan(request: TuningRequest, layers: Sequence[Table], read_table: Callable[[Path], Table]) -> Plan:
    start = resolve(table := build_starting_table(*layers))
    space_table = read_table(request.space) if request.space else build_default_space(start)
    space = parse_space(space_table, start, str(request.space or "The default space"))
    episode_count = request.scoring_episodes or (_TASK_SCORING_EPISODES if start.env else _GAME_SCORING_EPISODES)
    return Plan(table, space, request.seeds, episode_count)


def _build_definition(plan: Plan, ports: TuningPorts) -> dict[str, Any]:
    """Return the study's definition. Raise `InputError` for a task or file that would fail every local trial."""
    start, demos_path = plan.start, plan.start.training.demos
    ports.create_backend(start).get_task_space()
    if start.plugin.functions:
        ports.executor.check_inputs(start, ports.stop, has_teacher=True)
    demos_id = demos_path and f"{len(ports.load_demonstrations(start))}, {ports.compute_data_digest(demos_path)}"
    code_digest = ports.compute_code_digest(start.env)
    return {**plan.build_definition(), "the demonstrations": demos_id, CODE_DIGEST_KEY: code_digest}


def _prepare_demonstrations(plan: Plan, definition: Mapping[str, Any], ports: TuningPorts) -> str:
    """Return `training.demos` for all trials. The simulated teacher records once, since it costs as much as a run."""
    start = plan.start
    if start.training.demos or start.env or not start.training.teacher_demos:
        return start.training.demos
    # `[sim]` is the measured rig, but after a calibration the teacher must play on the fitted one.
    is_calibrated = start.model != resolve({"rig_name": start.rig_name}).model
    sim = plan.sample_world(np.random.default_rng(start.seed)) if is_calibrated else start.sim
    record = functools.partial(ports.load_demonstrations, attrs.evolve(start, sim=sim))
    return str(ports.workspace.ensure_demonstrations(definition, record))


def _run_search(plan: Plan, study: Study, limits: SearchLimits, demos_path: str, ports: TuningPorts) -> None:
    scheduler, workspace = TrialScheduler(plan, study, limits, ports.progress), ports.workspace
    items = (
        (stage, workspace.get_run_path(study.identity, stage.trial_number, stage.run_index)) if stage else None
        for stage in scheduler.iterate_stages()
    )
    run_stage = functools.partial(_run_stage, ports.executor, demos_path)
    with closing(ports.pool.map_items(run_stage, items, ports.stop)) as outcomes:
        for (stage, _), outcome in outcomes:
            if (trial := scheduler.record_result(stage, outcome)).state != UNFINISHED:
                workspace.delete_runs(study.identity, trial.number)


@convert_unexpected_errors()
def _run_stage(executor: RunExecutor, demos_path: str, item: tuple[Stage, Path], stop: Stop) -> StageResult:
    """Train and score one stage. The run restarts from scratch if its previous stage ran on another machine."""
    (stage, run_directory), start_time = item, time.monotonic()
    settings = attrs.evolve(stage.settings, training=attrs.evolve(stage.settings.training, demos=demos_path))
    changes = _SINGLE_THROW if settings.search.enabled and not settings.env else {}
    changes = {**changes, **settings.plugin.get_layer()}
    executor.train_run(settings, run_directory, stop)
    evaluation = executor.evaluate_run(run_directory, changes, stage.scoring_episodes, stage.scoring_seed, stop)
    # The game's reward settings can be searched, so its returns are not comparable between trials.
    score = evaluation.mean_return if settings.env else evaluation.success_rate
    if score is None or not math.isfinite(score):
        raise DivergedError(f"The trial's score is {score}, but must be finite.")
    return StageResult(score, time.monotonic() - start_time)


def _write_results(summary: TuningSummary, ports: TuningPorts) -> Path:
    """Write the settings file and the report, and return the path of the report."""
    conclusion = summary.format_conclusion()
    if not summary.best:
        reason = next(trial.reason for trial in summary.trials if trial.reason)
        raise RunError(f"{conclusion} The first failure: {reason} See {ports.workspace.log_path} for all failures.")
    comment = f"Found by `naocup tune` in simulation. Pass it as --config.\n{conclusion}"
    table = drop_keys(summary.plan.build_config(summary.best.point), [PLUGIN_CODE_KEY])
    return ports.output.write_config(table, comment, ports.render_report(summary))
