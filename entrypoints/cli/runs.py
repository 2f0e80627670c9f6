"""The `runs` command."""

import json as json_module
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter, validators

from application.settings.layers import parse_assignment
from application.settings.presets import RIGS
from domain.errors import InputError
from entrypoints.cli.json_output import JsonObject
from entrypoints.cli.options import Texts
from entrypoints.cli.tables import format_table

if TYPE_CHECKING:
    from application.run_listing import RunSummary

_REPEATABLE = Parameter(consume_multiple=False)
_HEADER = ("Run", "Task", "Origin", "Rig", "Preset", "Seed", "Status", "Success", "Return", "Scored on")


def runs(
    *directories: Path,
    origin: Annotated[tuple[Literal["real", "virtual", "simulated"], ...], _REPEATABLE] = (),
    rig: Texts = (),
    status: Annotated[tuple[Literal["running", "finished", "stopped", "damaged"], ...], _REPEATABLE] = (),
    min_success: Annotated[float | None, Parameter(validator=validators.Number(gte=0, lte=1))] = None,
    min_return: float | None = None,
    where: Texts = (),
    sort: Literal["newest", "name", "score"] = "newest",
    diff: tuple[Path, Path] | None = None,
    json: bool = False,
    debug: bool = False,
) -> None:
    """List runs with their origin, rig, status and score, or show the settings in which two differ.

    Args:
        directories: Runs, or directories that hold runs. The default is runs.
        origin: Only runs of this origin. A repeated filter accepts any of its values.
        rig: Only runs that start from this named rig.
        status: Only runs with this status.
        min_success: Only runs with at least this success rate, from 0 to 1.
        min_return: Only runs with at least this mean return.
        where: KEY=VALUE; only runs with this setting, such as env=Pendulum-v1 or learner.discount=0.9.
        sort: The order of the list.
        diff: Two runs. Show the settings in which they differ, instead of the list.
        json: Print the result as JSON.
        debug: Show the traceback of an error.
    """
    from application.run_listing import RunFilter, collect_setting_values
    from entrypoints.jobs import run_listing

    if unknown_rigs := [name for name in rig if name not in RIGS]:
        raise InputError(f"--rig must be one of {', '.join(RIGS)}, not {unknown_rigs[0]!r:.60}.")
    setting_values = collect_setting_values(map(parse_assignment, where))
    run_filter = RunFilter(origin, rig, status, min_success, min_return, setting_values)
    result: JsonObject
    if diff:
        if directories or run_filter != RunFilter():
            raise InputError("--diff takes two runs, and neither a filter nor a further directory.")
        differences = run_listing.compare_runs(*diff)
        result = {"runs": diff, "differences": differences}
        rows = [(key, *map(json_module.dumps, values)) for key, values in differences.items()]
        lines = format_table([("Setting", *map(str, diff)), *rows]) if rows else ["Their settings are equal."]
    else:
        summaries = run_listing.list_runs(directories, run_filter, sort)
        result, lines = {"runs": list(map(_serialize_run, summaries))}, [] if json else _format_runs(summaries)
    print(json_module.dumps(result, default=str) if json else "\n".join(lines))


def _serialize_run(run: RunSummary) -> JsonObject:
    score = run.score and {
        "success_rate": run.score.success_rate,
        "mean_return": run.score.mean_return,
        "episodes": run.score.episode_count,
        "origin": run.score.origin,
        "source": run.score.label,
    }
    return {
        "run": run.path,
        "task": run.task,
        "origin": run.origin,
        "rig": run.rig_name,
        "rig_modified": run.is_rig_modified,
        "preset": run.settings and run.settings.preset,
        "seed": run.settings and run.settings.seed,
        "status": run.status,
        "score": score,
        "error": run.error,
    }


def _format_runs(summaries: Sequence[RunSummary]) -> list[str]:
    if not summaries:
        return ["No runs found."]
    errors = [
        f"{run.path}: {run.error}" if str(run.path) not in run.error else run.error for run in summaries if run.error
    ]
    return [*format_table([_HEADER, *map(_format_run, summaries)]), *errors]


def _format_run(run: RunSummary) -> list[str]:
    settings, score = run.settings, run.score
    cells = [
        run.path,
        run.task,
        run.origin,
        f"{run.rig_name} (modified)" if run.is_rig_modified else run.rig_name,
        settings and settings.preset,
        settings and settings.seed,
        run.status,
        f"{score.success_rate:.1%}" if score and score.success_rate is not None else None,
        score and f"{score.mean_return:.2f}",
        score and f"{score.label}: {score.episode_count} {score.origin}",
    ]
    return ["-" if cell is None else str(cell) for cell in cells]
