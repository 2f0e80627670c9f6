"""Actions that train many runs: tuning and studies."""

import json
import math
import os
from collections.abc import Callable
from pathlib import Path

from application.monitoring.job import JobOutcome
from application.monitoring.job_channel import JobChannel
from application.monitoring.target import ExecutionTarget
from application.rates import format_rate
from application.settings.presets import Table
from domain.explanation.intervals import Estimate
from entrypoints.jobs.workspace import RUNS_DIRECTORY
from entrypoints.web_ui.actions import create_session, format_count


def tune_settings(
    target: ExecutionTarget, channel: JobChannel, *, file: Path, choices: Table, trial_count: int, seed_count: int
) -> JobOutcome:
    from application.tuning.tune import TuningRequest
    from entrypoints.jobs import tuning

    channel.show("Preparing", 0, 1)
    request = TuningRequest(trial_count, seed_count, jobs=os.process_cpu_count() or 1)
    output = tuning.tune_settings(file, request, *target.build_layers(), choices, session=create_session(channel))
    summary = output.summary
    changes = summary.plan.find_changes(summary.best.point) if summary.best else {}
    rows = [(key, json.dumps(value)) for key, value in changes.items()]
    return JobOutcome(
        summary.format_conclusion(),
        [
            f"Trials: {', '.join(f'{count} {state}' for state, count in sorted(summary.counts.items()))}.",
            f"To train with them, add {file} to the settings files in the Place step.",
        ],
        files={"Open the report": output.report, "Download the settings": output.file},
        table=[("Setting", "Tuned value"), *rows] if rows else (),
    )


def run_study(_target: ExecutionTarget, channel: JobChannel, *, file: Path) -> JobOutcome:
    from entrypoints.jobs import studying

    channel.show("Preparing", 0, 1)
    output = studying.run_study(file, out=RUNS_DIRECTORY / "studies", session=create_session(channel))
    rows = [
        (
            ": ".join(filter(None, (summary.panel, summary.variant))),
            str(summary.runs),
            _format_estimate(summary.end_of_training, "{:.4g}".format),
            _format_estimate(summary.evaluated_return, "{:.4g}".format),
            _format_estimate(summary.evaluated_success, format_rate),
        )
        for summary in output.summaries
    ]
    figure = next((path for path in output.files if path.suffix == ".png"), None)
    return JobOutcome(
        f"{format_count(output.runs, 'run')} finished, {output.reused} of them earlier"
        + (f", and {len(output.failures)} failed." if output.failures else "."),
        [f"{run}: {reason}" for run, reason in output.failures.items()]
        or ["The table has the means over the seeds, with their 95% intervals."],
        files={"Download figures and tables": output.files[0].parent} if output.files else {},
        status="failed" if output.failures else "done",
        table=[("Variant", "Runs", "End of training", "Evaluated return", "Evaluated success"), *rows],
        image=figure.read_bytes() if figure else None,
    )


def _format_estimate(estimate: Estimate | None, format_value: Callable[[float], str]) -> str:
    if estimate is None:
        return "-"
    mean, low, high = map(format_value, estimate)
    return mean if math.isnan(estimate.low) else f"{mean} ({low} to {high})"
