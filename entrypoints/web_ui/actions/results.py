"""Actions on a trained run: play, evaluate, report and export."""

from collections.abc import Mapping
from pathlib import Path

from application.monitoring.job import JobOutcome
from application.monitoring.job_channel import JobChannel
from application.monitoring.target import ExecutionTarget
from application.rates import format_rate
from domain.errors import InputError
from entrypoints import wiring
from entrypoints.jobs.workspace import EXPORTS_DIRECTORY, REPORTS_DIRECTORY, find_unused_path
from entrypoints.web_ui.actions import create_session, format_count


def play_policy(_target: ExecutionTarget, channel: JobChannel, *, run: Path, episodes: int) -> JobOutcome:
    from entrypoints.jobs import playing

    if not wiring.open_archive(run).read_identity()[0].env:
        catches = playing.play_policy(run, episodes=episodes, session=create_session(channel))
        return JobOutcome(f"“{run.name}” caught {catches.count(True)} of {len(catches)}.")
    (video := run / "play.mp4").unlink(missing_ok=True)
    playing.play_policy(run, video=video, session=create_session(channel))
    return JobOutcome(f"Filmed an episode of “{run.name}”.", files={"Open the film": video})


def evaluate_policy(
    target: ExecutionTarget, channel: JobChannel, *, run: Path, episodes: int, directories: Mapping[str, Path]
) -> JobOutcome:
    """Evaluate `run` on the rig of `target` if that has robots, and otherwise on the run's own rig.

    `directories` has the log's directory for each origin, which only the connected robots can tell.
    """
    from entrypoints.jobs import evaluation

    run_settings, directory = wiring.open_archive(run).read_identity()[0], None
    changes = {} if run_settings.env else target.build_backend_table()
    if target.has_robots:
        changes = target.build_evaluation_changes(run_settings)
        directory = directories[wiring.create_backend(target.resolve_settings()).get_origin()]
    score = evaluation.evaluate(run, changes, episodes=episodes, out=directory, session=create_session(channel))
    episode_text = format_count(score.episodes, "episode")
    if score.ci95 is None or score.success_rate is None:
        return JobOutcome(f"“{run.name}” has a mean return of {score.mean_return:.1f} in {episode_text}.")
    low, high = map(format_rate, score.ci95)
    lines = [f"The true rate lies between {low} and {high}, with 95% confidence."]
    if score.first_attempt_rate is not None:
        lines.append(f"It caught at the first attempt in {format_rate(score.first_attempt_rate)} of the episodes.")
    lines.append(f"Median {score.median_steps:g} steps, mean return {score.mean_return:.2f}.")
    lines += [f"{format_count(score.excluded, 'more episode')} cut short, and left out."] * bool(score.excluded)
    success_count = round(score.success_rate * score.episodes)
    return JobOutcome(
        f"“{run.name}” succeeded in {success_count} of {episode_text}: {format_rate(score.success_rate)}.", lines
    )


def create_report(_target: ExecutionTarget, channel: JobChannel, *, runs: list[Path]) -> JobOutcome:
    from entrypoints.jobs import reporting

    output_path = find_unused_path(REPORTS_DIRECTORY, "comparison" if runs[1:] else runs[0].name, ".html")
    reporting.write_report(runs, output_path, session=create_session(channel))
    return JobOutcome(
        "The report is ready.",
        [f"It is one file, {output_path}. The Export step downloads it."],
        files={"Open the report": output_path},
    )


def export_figures(_target: ExecutionTarget, channel: JobChannel, *, run: Path) -> JobOutcome:
    from entrypoints.jobs import reporting

    directory = find_unused_path(EXPORTS_DIRECTORY, run.name)
    reported = reporting.write_report([run], directory / "report.html", directory, create_session(channel))
    return JobOutcome(
        f"Exported {len(reported.exported)} figures and tables.", files={"Download figures and tables": directory}
    )


def export_policy(_target: ExecutionTarget, _channel: JobChannel, *, run: Path) -> JobOutcome:
    from entrypoints.jobs import exporting

    model = exporting.export_policy(run, find_unused_path(EXPORTS_DIRECTORY, run.name, ".onnx"))
    shape = f"It maps {model.observations} observations to {model.actions} actions."
    return JobOutcome("Exported the policy.", [shape], files={"Download the model": model.file})


def export_demonstrations(_target: ExecutionTarget, _channel: JobChannel, *, run: Path) -> JobOutcome:
    from entrypoints.jobs import inspecting

    if not (file := run / "demonstrations.csv").exists():
        raise InputError(f"“{run.name}” has no demonstrations.")
    directory = find_unused_path(EXPORTS_DIRECTORY, run.name, ".lerobot")
    summary = inspecting.inspect_file(file, wiring.open_archive(run).read_identity()[0], directory)
    return JobOutcome(
        f"Exported {format_count(summary.episodes, 'demonstration')} as a LeRobot dataset.",
        files={"Download the dataset": directory},
    )
