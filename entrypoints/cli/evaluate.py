"""The `evaluate` command."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from application.rates import format_rate
from domain.errors import InputError
from domain.evaluation_log import CAUGHT, MISSED
from entrypoints.cli import json_output
from entrypoints.cli.options import NO_OPTIONS, Count, Options, Seed, Texts
from entrypoints.cli.terminal import open_terminal_session

if TYPE_CHECKING:
    from application.evaluation import Evaluation
    from application.robot_operation.robot_evaluation import RobotEvaluation


def evaluate(
    run: Path | None = None,
    /,
    *,
    policy: Path | None = None,
    backend: str | None = None,
    rig: str | None = None,
    episodes: Count | None = None,
    seed: Seed = 0,
    out: Path | None = None,
    correct: Texts = (),
    options: Options = NO_OPTIONS,
) -> None:
    """Score a run's policy or an ONNX model, without exploration.

    Args:
        run: The run directory, or its policy.pt. With --policy it is optional, and supplies only the settings.
        policy: An ONNX file that maps an observation to an action, to score instead of the run's policy.
        backend: sim, nao, gym, or MODULE:FACTORY for your own robot. By default, the run's, but MODULE:FACTORY must
            be given again.
        rig: A named rig to play on. By default, the one it trained on.
        episodes: Number of episodes. By default, 500 in the simulator, 100 on a Gymnasium task and 50 on a robot.
        seed: Episode i is reset with this plus i. Training never uses these seeds.
        out: On a robot, the directory that stores the evaluation, to resume it. By default, inside the run directory
            or beside the ONNX file.
        correct: Instead of playing, change a verdict of a robot evaluation: ATTEMPT=caught or ATTEMPT=missed.
    """
    changes = options.build_layers({"backend": backend, "rig_name": rig})
    verdicts = dict(map(_parse_verdict, correct))
    with open_terminal_session() as session:
        from application.miss_diagnosis import format_miss_causes
        from application.robot_operation.robot_evaluation import RobotEvaluation
        from entrypoints.jobs import evaluation, robot_evaluation

        score = (
            robot_evaluation.correct_verdicts(run, verdicts, out, policy=policy)
            if verdicts
            else evaluation.evaluate(
                run, *changes, policy=policy, episodes=episodes, seed=seed, out=out, session=session
            )
        )
    text = f"{_format_successes(score)} Median {score.median_steps:g} steps, mean return {score.mean_return:.2f}."
    result = json_output.serialize_evaluation(score)
    if isinstance(score, RobotEvaluation):
        result = json_output.serialize_robot_evaluation(score)
        text = "\n".join([text, *_format_robot_evaluation(score)])
    elif score.excluded:
        text += f" {score.excluded} more were cut short by heat and left out."
    options.print_result(result, "\n".join([text, *format_miss_causes(score.miss_causes)]))


def _format_successes(score: Evaluation) -> str:
    if score.success_rate is None or score.ci95 is None:
        return f"Played {score.episodes} episodes of a task that has no notion of success."
    low, high = map(format_rate, score.ci95)
    text = f"Succeeded in {format_rate(score.success_rate)} of {score.episodes} (95 % interval {low} to {high})."
    if score.first_attempt_rate is None:
        return text
    return f"{text} At the first attempt: {format_rate(score.first_attempt_rate)}."


def _parse_verdict(text: str) -> tuple[int, str]:
    attempt, _, verdict = (part.strip().lower() for part in text.partition("="))
    if not attempt.isdecimal() or verdict not in (CAUGHT, MISSED):
        raise InputError(f"--correct takes ATTEMPT=caught or ATTEMPT=missed, such as 7=caught, not {text!r:.60}.")
    return int(attempt), verdict


def _format_robot_evaluation(score: RobotEvaluation) -> Iterator[str]:
    if score.episodes < score.planned:
        yield f"Unfinished: {score.planned} episodes are planned."
    judges = Counter(entry.note for entry in score.attempts if entry.scored)
    yield "Judged by " + "; by ".join(f"{judge}: {count}" for judge, count in judges.items()) + "."
    missed = [str(entry.attempt) for entry in score.attempts if entry.event == MISSED]
    yield f"Missed attempts: {', '.join(missed) or 'none'}."
    yield f"Corrected attempts: {', '.join(map(str, score.corrected)) or 'none'}."
    yield f"Excluded and played again: {score.excluded or 'none'}."
    yield from (f"  attempt {entry.attempt}: {entry.note}" for entry in score.attempts if not entry.scored)
