"""The objects that commands print with `--json`. Their keys are a public interface, independent of field names."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

if TYPE_CHECKING:
    from application.calibration.calibrate import CalibrationOutput
    from application.calibration.probe_recording import ProbeCounts
    from application.evaluation import Evaluation
    from application.export import ExportOutput
    from application.reporting.comparison import Comparison
    from application.reporting.report import ReportOutput
    from application.robot_operation.doctor import Diagnosis
    from application.robot_operation.robot_evaluation import RobotEvaluation
    from application.setup import SetupOutput
    from application.studies.study import StudyOutput
    from application.tuning.tune import TuningOutput
    from entrypoints.jobs.inspecting import GameFileSummary, TaskFileSummary
    from entrypoints.jobs.recording import RecordingOutput
    from entrypoints.jobs.training import TrainingOutput

type JsonObject = dict[str, object]


def serialize_training(output: TrainingOutput) -> JsonObject:
    result = output.result
    return {
        "run": output.run,
        "episodes": result.episodes,
        "training_episodes": result.training_episodes,
        "steps": result.steps,
        "updates": result.updates,
        "seconds": result.seconds,
        "best_test_rate": result.best_test_rate,
        "catches_in_a_row": result.catches_in_a_row,
        "best_test_return": result.best_test_return,
        "saved_policy": result.saved_policy,
        "verdict": result.verdict,
        "proven": result.proven,
        "predicted_rate": result.predicted_rate,
        "learning_curve": output.learning_curve,
        "film": output.film,
        "report": output.report,
    }


def serialize_evaluation(score: Evaluation) -> JsonObject:
    from domain.explanation.misses import ADVICE  # imports numba, which most commands do not need

    return {
        "episodes": score.episodes,
        "mean_return": score.mean_return,
        "success_rate": score.success_rate,
        "ci95": score.ci95,
        "first_attempt_rate": score.first_attempt_rate,
        "median_steps": score.median_steps,
        "excluded": score.excluded,
        "miss_causes": [
            {"cause": cause, "count": count, "advice": ADVICE[cause]} for cause, count in score.miss_causes.items()
        ],
    }


def serialize_robot_evaluation(score: RobotEvaluation) -> JsonObject:
    attempts = [
        {
            "attempt": entry.attempt,
            "event": entry.event,
            "steps": entry.steps,
            "total_reward": entry.total_reward,
            "seconds": entry.seconds,
            "note": entry.note,
            "miss_cause": entry.miss_cause,
        }
        for entry in score.attempts
    ]
    return {**serialize_evaluation(score), "planned": score.planned, "attempts": attempts, "corrected": score.corrected}


def serialize_playback(
    successes: Sequence[bool | None], video: Path | None, log_directory: Path | None = None
) -> JsonObject:
    """Serialize one success flag per episode. The flags are None if the task defines no success."""
    success_count = None if set(successes) == {None} else successes.count(True)
    result: JsonObject = {"episodes": len(successes), "catches": success_count, "video": video}
    return result | {"directory": log_directory} if log_directory else result


def serialize_recording(output: RecordingOutput) -> JsonObject:
    return {"file": output.file, "episodes": output.episodes, "steps": output.steps}


def serialize_game_file(summary: GameFileSummary) -> JsonObject:
    return {
        "file": summary.file,
        "episodes": summary.episodes,
        "steps": summary.steps,
        "mean_return": summary.mean_return,
        "catches": summary.catches,
        "origins": summary.origins,
        "clipped_steps": summary.clipped_steps,
        "flaws": [{"episode": flaw.episode, "kind": flaw.kind, "detail": flaw.detail} for flaw in summary.flaws],
    }


def serialize_task_file(summary: TaskFileSummary) -> JsonObject:
    return {
        "file": summary.file,
        "episodes": summary.episodes,
        "steps": summary.steps,
        "mean_return": summary.mean_return,
        "unfinished": summary.unfinished,
        "end_states": summary.end_states,
        "time_outs": summary.time_outs,
        "assumptions": summary.assumptions,
    }


def serialize_diagnosis(diagnosis: Diagnosis) -> JsonObject:
    checks = [{"name": check.name, "ok": check.ok, "detail": check.detail} for check in diagnosis.checks]
    return {"ok": diagnosis.ok, "checks": checks, "period": diagnosis.period}


def serialize_setup(output: SetupOutput) -> JsonObject:
    return {"file": output.file, "drawing": output.drawing, "start_deg": output.start_deg, "rig": output.rig}


def serialize_probes(counts: ProbeCounts, file: Path) -> JsonObject:
    return {"file": file, "played": counts.played, "episodes": counts.stored}


def serialize_calibration(output: CalibrationOutput) -> JsonObject:
    calibration, validation = output.calibration, output.validation
    return {
        **attrs.asdict(calibration.model),  # its field names are the settings keys of [model]
        "unsettled": calibration.unsettled,
        "unexplained": calibration.unexplained,
        "episodes": output.episodes,
        "origin": output.origin,
        "excluded_other_origin": output.other_origin_count,
        "excluded_other_rig": output.other_rig_count,
        "changes": output.changes,
        "sightings": calibration.ball_measurements,
        "explained": calibration.explained,
        "left_out": [comparison.episode for comparison in validation.comparisons if validation.left_out],
        "prediction_error": validation.compute_rms_error("fitted"),
        "uncalibrated_error": validation.compute_rms_error("uncalibrated"),
        "file": output.file,
        "plot": output.plot,
    }


def serialize_tuning(output: TuningOutput) -> JsonObject:
    summary = output.summary
    best, baseline, counts = summary.best, summary.start, summary.counts
    assert best
    return {
        "trials": counts.total() - counts["unfinished"],
        **{state: counts[state] for state in ("complete", "pruned", "failed", "unfinished")},
        "best_score": best.score,
        "baseline_score": baseline and baseline.score,
        "best_at_budget": best.curve[-1],
        "baseline_at_budget": baseline and baseline.curve[-1],
        "improved": summary.improved,
        "changes": summary.plan.find_changes(best.point),
        "file": output.file,
        "report": output.report,
        "study": output.study,
    }


def serialize_study(output: StudyOutput) -> JsonObject:
    """Serialize a study. Each estimate becomes the array [mean, low, high], with null bounds for a single run."""
    summaries = [
        {
            "panel": summary.panel,
            "variant": summary.variant,
            "runs": summary.runs,
            "whole_training": _serialize_numbers(summary.whole_training),
            "end_of_training": _serialize_numbers(summary.end_of_training),
            "evaluated_return": _serialize_numbers(summary.evaluated_return),
            "evaluated_success": _serialize_numbers(summary.evaluated_success),
            "first_attempt_rate": _serialize_numbers(summary.first_attempt_rate),
        }
        for summary in output.summaries
    ]
    return {
        "runs": output.runs,
        "reused": output.reused,
        "failures": output.failures,
        "summaries": summaries,
        **_serialize_comparisons([output.comparison]),
        "files": output.files,
    }


def serialize_report(output: ReportOutput) -> JsonObject:
    return {
        "report": output.report,
        "runs": output.runs,
        "exported": output.exported,
        **_serialize_comparisons(output.comparisons),
    }


def serialize_export(output: ExportOutput) -> JsonObject:
    return {
        "file": output.file,
        "observations": output.observations,
        "actions": output.actions,
        "largest_difference": output.largest_difference,
    }


def _serialize_comparisons(comparisons: Sequence[Comparison]) -> JsonObject:
    aggregates = [
        {
            "origin": comparison.origin,
            "panel": row.panel,
            "variant": row.variant,
            "metric": row.metric,
            "runs": row.run_count,
            "censored_runs": row.censored_count,
            "iqm": _serialize_numbers(row.iqm),
            "is_lower_bound": row.is_lower_bound,
        }
        for comparison in comparisons
        for row in comparison.aggregates
    ]
    improvements = [
        {
            "origin": comparison.origin,
            "panel": row.panel,
            "variant": row.variant,
            "baseline": row.baseline,
            "metric": row.metric,
            "probability": _serialize_numbers(row.probability),
        }
        for comparison in comparisons
        for row in comparison.improvements
    ]
    return {"aggregates": aggregates, "improvements": improvements}


def _serialize_numbers(values: Sequence[float] | None) -> list[float | None] | None:
    """Replace NaN and infinity, which JSON lacks, with null."""
    return None if values is None else [value if math.isfinite(value) else None for value in values]
