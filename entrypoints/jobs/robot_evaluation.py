"""Python API: correct the verdicts of an evaluation on a robot."""

from collections.abc import Mapping
from pathlib import Path

from application.robot_operation import robot_evaluation
from application.robot_operation.robot_evaluation import RobotEvaluation, get_evaluation_directory
from domain.errors import InputError
from domain.game.recording import ORIGINS
from entrypoints import wiring
from entrypoints.jobs.evaluation import get_policy_source


def correct_verdicts(
    run: Path | None, verdicts: Mapping[int, str], out: Path | None = None, *, policy: Path | None = None
) -> RobotEvaluation:
    """Correct the evaluation in `out`, or else the first that `policy` or `run` has in the order of `ORIGINS`."""
    if not (source := out or get_policy_source(run, policy)):
        raise InputError("Name the evaluation to correct: its run directory, --policy FILE.onnx or --out DIRECTORY.")
    candidates = [out] if out else [get_evaluation_directory(source, origin) for origin in ORIGINS]
    directory = next(filter(wiring.contains_evaluation_log, candidates), None)
    if directory is None:
        raise InputError(f"There is no evaluation to correct in {candidates[0]}. Name its directory with --out.")
    with wiring.open_evaluation_log(directory) as log:
        return robot_evaluation.correct_verdicts(log, verdicts)
