"""The `tune` command."""

import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from entrypoints.cli import json_output
from entrypoints.cli.options import NO_OPTIONS, Options
from entrypoints.cli.terminal import open_terminal_session

if TYPE_CHECKING:
    from application.tuning.tune import TuningOutput

_LargeCount = Annotated[int, Parameter(validator=validators.Number(gte=1, lte=10_000))]
_SmallCount = Annotated[int, Parameter(validator=validators.Number(gte=1, lte=256))]
_Minutes = Annotated[float, Parameter(validator=validators.Number(gte=0, lte=1e6))]


def tune(
    *,
    out: Path,
    backend: str | None = None,
    preset: str | None = None,
    rig: str | None = None,
    demos: str | None = None,
    episodes: int | None = None,
    space: Path | None = None,
    trials: _LargeCount = 30,
    minutes: _Minutes | None = None,
    jobs: _SmallCount = 1,
    storage: str | None = None,
    seeds: _SmallCount = 3,
    scoring_episodes: _LargeCount | None = None,
    seed: int | None = None,
    options: Options = NO_OPTIONS,
) -> None:
    """Search hyperparameters in simulation. Repeat the command to resume the study.

    Args:
        out: A .toml file, for --config. The report and the study directory go beside it.
        backend: Where trials are played: sim, or gym with --env.
        preset: The named settings to start from.
        rig: A named rig: realistic (the default), standard, easy, hard or slow-link.
        demos: A file of demonstrations. Without one, the simulated teacher's are used.
        episodes: The budget of a run, tests included. By default the preset's, or 200 where it has none.
        space: A TOML file of the settings to search, in place of the default ones.
        trials: Total number of trials, the starting settings included.
        minutes: End the search in time to be finished after about this long.
        jobs: Number of processes on this machine.
        storage: postgresql://USER@HOST/DATABASE, to share the study with other machines that have the same --out.
        seeds: Runs of each trial, each on a rig of its own.
        scoring_episodes: Episodes that score each run. By default 200, or 40 on a Gymnasium task.
        seed: Random seed of the runs, their rigs and the sampler.
    """
    flags = {"backend": backend, "preset": preset, "rig_name": rig, "seed": seed}
    layers = options.build_layers({**flags, "training.demos": demos, "training.episodes": episodes})
    with open_terminal_session() as session:
        from application.tuning.tune import TuningRequest
        from entrypoints.jobs import tuning

        request = TuningRequest(trials, seeds, minutes, jobs, scoring_episodes, space, storage)
        output = tuning.tune_settings(out, request, *layers, inputs=options.config, session=session)
    _print_result(output, options)


def _print_result(output: TuningOutput, options: Options) -> None:
    summary = output.summary
    assert summary.best
    counts, changes = summary.counts, summary.plan.find_changes(summary.best.point)
    robot_flags = "" if summary.plan.start.env else "--backend nao --learner HOST --observer HOST "
    lines = [
        f"Trials: {', '.join(f'{count} {state}' for state, count in sorted(counts.items()))}.",
        summary.format_conclusion(),
        *(f"  {key} = {json.dumps(value)}" for key, value in changes.items()),
        f"Report:        {output.report}",
        f"Train it with: naocup train {robot_flags}--config {shlex.quote(str(output.file))}"
        + summary.plan.start.plugin.format_flag(),
    ]
    options.print_result(json_output.serialize_tuning(output), "\n".join(lines))
