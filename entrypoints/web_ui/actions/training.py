"""Actions that record demonstrations and train."""

from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from application.monitoring.job import JobOutcome
from application.monitoring.job_channel import JobChannel
from application.monitoring.rehearsal_status import format_verdict
from application.monitoring.target import ExecutionTarget
from application.rates import format_rate
from application.settings.layers import resolve
from application.settings.presets import Table
from entrypoints import wiring
from entrypoints.web_ui.actions import create_session, format_count
from entrypoints.wiring.web_ui import RunStatusReader

if TYPE_CHECKING:
    from entrypoints.jobs.training import TrainingOutput

_MAX_LISTED_FLAWS = 5


def record_demonstrations(
    target: ExecutionTarget, channel: JobChannel, *, teacher: str, episodes: int, file: Path
) -> JobOutcome:
    from entrypoints.jobs import dragging, inspecting, recording

    settings = target.resolve_settings()
    if teacher == "pointer":
        dragging.record_dragged(settings, episodes, file, channel)
    else:
        method = teacher if target.has_robots else None
        recording.record_demonstrations(settings, episodes, file, create_session(channel), method)
    summary = inspecting.inspect_file(file, settings)
    flaws = summary.flaws if isinstance(summary, inspecting.GameFileSummary) else []
    lines = [f"Demonstration {flaw.episode}: {flaw.detail}" for flaw in flaws[:_MAX_LISTED_FLAWS]]
    lines += [f"And {len(flaws) - _MAX_LISTED_FLAWS} more remarks."] * (len(flaws) > _MAX_LISTED_FLAWS)
    return JobOutcome(
        f"{format_count(summary.episodes, 'demonstration')} in {file}.",
        lines or ["None has a flaw."],
        files={"Download the file": file},
    )


def train_policy(target: ExecutionTarget, channel: JobChannel, *, run: Path, choices: Table) -> JobOutcome:
    """Start `run`, or resume it if it exists, as after a pause."""
    from entrypoints.jobs import training

    if wiring.is_run(run):
        return resume_training(target, channel, run=run, changes={})
    settings = resolve({"training": {"film": False}}, *target.build_layers(), choices)  # the 3D view replaces it
    return _describe_training(training.train(settings, run, create_session(channel)))


def resume_training(target: ExecutionTarget, channel: JobChannel, *, run: Path, changes: Table) -> JobOutcome:
    from entrypoints.jobs import training

    reader = RunStatusReader(run)
    backend_table = {} if reader.read_identity()[0].env else target.build_backend_table()
    previous = reader.read_training_result() or {}
    output = training.resume(run, backend_table, changes, session=create_session(channel))
    if (previous.get("episodes"), previous.get("steps")) == (output.result.episodes, output.result.steps):
        return JobOutcome(f"“{run.name}” was not trained further: it has met another of its stopping rules.")
    return _describe_training(output)


def _describe_training(output: TrainingOutput) -> JobOutcome:
    result, settings = output.result, RunStatusReader(output.run).read_identity()[0]
    if settings.rehearsal.enabled:
        headline = f"“{output.run.name}” rehearsed with {format_count(result.episodes, 'robot episode')}."
        lines = [format_verdict(attrs.asdict(result), settings)[0]]
    else:
        headline = f"“{output.run.name}” trained for {format_count(result.steps, 'step')}."
        lines = [f"It made {format_count(result.updates, 'update')}."]
        if result.best_test_rate is not None:
            lines.append(
                f"Its {result.saved_policy} policy succeeded in {format_rate(result.best_test_rate)} of a test."
            )
        elif result.best_test_return is None:
            lines.append("It was too short for a test. Extend it to learn more.")
    return JobOutcome(headline, lines, files={"Open its report": output.report})
