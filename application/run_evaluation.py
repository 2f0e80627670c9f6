"""The use case `evaluate`, which scores a policy on a backend and stores the result, and `play` on a robot."""

import functools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

import attrs

from application.backend import Backend
from application.evaluation import PROTOCOL_EPISODES, Evaluation, evaluate_policy, get_first_attempt_steps
from application.evaluation_plan import PlayablePolicy
from application.miss_diagnosis import diagnose_miss
from application.reporting.history import StoredEvaluation
from application.robot_operation.robot_evaluation import (
    EvaluationLog,
    RobotEvaluation,
    evaluate_on_robot,
    get_evaluation_directory,
    iterate_playback_directories,
)
from application.settings.layers import find_differences, revise_settings
from application.settings.schema import Settings
from application.stop import Stop
from domain.errors import InputError, RunError, StoppedError
from domain.ports import Progress

_TASK_EPISODES = 100  # default episode count for a Gymnasium task
_SCORE_INDEPENDENT_KEYS = ("backend", "nao.", "training.")


type OpenLog = Callable[[Path], AbstractContextManager[EvaluationLog]]


class ScoreArchive(Protocol):
    """The part of a run directory that stores simulated evaluations."""

    def compute_policy_fingerprint(self) -> str: ...

    def read_identity(self) -> tuple[Settings, str, str]:
        """Return the run's settings, origin and naocup version."""

    def append_evaluation(self, evaluation: StoredEvaluation, /) -> None: ...


@attrs.frozen
class EvaluationRequest:
    policy_source: Path | None  # a run directory or a model file; None for a callable
    episode_count: int | None = None  # None selects the backend's default
    seed: int = 0  # episode i is reset with seed + i
    output_directory: Path | None = None  # of the evaluation log, on a physical backend


def evaluate_run(
    request: EvaluationRequest,
    policy: PlayablePolicy,
    settings: Settings,
    backend: Backend,
    open_archive: Callable[[], ScoreArchive] | None,
    open_log: OpenLog,
    progress: Progress,
    stop: Stop,
) -> Evaluation:
    """Score `policy`. A simulated score is stored only with the run that trained `policy`.

    `open_archive` is None for any other policy, and raises `InputError` for a lone policy file.
    """
    if backend.is_physical:
        return _evaluate_with_log(request, policy, settings, backend, open_log, progress, stop)
    if request.output_directory:
        raise InputError("--out names the directory of an evaluation on a robot. Add --backend nao, or remove --out.")
    episode_count = request.episode_count or (_TASK_EPISODES if backend.get_task_space() else PROTOCOL_EPISODES)
    save_score = _create_score_saver(open_archive, settings, request.seed) if open_archive else None
    diagnose = functools.partial(diagnose_miss, rules=settings.rules)
    with backend.open_environment(settings, stop) as environment:
        score = evaluate_policy(
            environment, policy, episode_count, request.seed, progress, get_first_attempt_steps(settings), diagnose
        )
    if save_score:
        save_score(score)
    return score


def play_on_robot(
    policy_source: Path | None,
    episode_count: int,
    policy: PlayablePolicy,
    settings: Settings,
    backend: Backend,
    is_in_use: Callable[[Path], bool],
    open_log: OpenLog,
    progress: Progress,
    stop: Stop,
) -> tuple[RobotEvaluation, Path]:
    """Play episodes as an evaluation does, but always into a new log. Return them with the log's directory."""
    candidates = iterate_playback_directories(policy_source or Path(), backend.get_origin())
    directory = next(candidate for candidate in candidates if not is_in_use(candidate))
    with open_log(directory) as log, _add_note_on_failure(log, f"The episodes are saved in {log.path}."):
        return evaluate_on_robot(policy, settings, backend, log, episode_count, progress, stop), log.path


def _evaluate_with_log(
    request: EvaluationRequest,
    policy: PlayablePolicy,
    settings: Settings,
    backend: Backend,
    open_log: OpenLog,
    progress: Progress,
    stop: Stop,
) -> RobotEvaluation:
    if request.seed:
        raise InputError("--seed would have no effect: it selects simulated episodes. Remove it on robots.")
    if not (source := request.output_directory or request.policy_source):
        raise InputError("To evaluate a callable on a robot, name a directory for its log with out=DIRECTORY.")
    origin = backend.get_origin()  # before the log's directory is created, in case the connection fails
    with (
        open_log(request.output_directory or get_evaluation_directory(source, origin)) as log,
        _add_note_on_failure(log, f"The evaluation is saved in {log.path}. The same command resumes it."),
    ):
        return evaluate_on_robot(policy, settings, backend, log, request.episode_count, progress, stop)


@contextmanager
def _add_note_on_failure(log: EvaluationLog, note: str) -> Iterator[None]:
    try:
        yield
    except (StoppedError, RunError) as error:
        if log.plan:  # nothing is saved before the first connection
            error.add_note(note)
        raise


def _create_score_saver(
    open_archive: Callable[[], ScoreArchive], settings: Settings, seed: int
) -> Callable[[Evaluation], None] | None:
    """Read the policy's fingerprint before playing, because a run that is still training may replace its policy."""
    try:
        archive = open_archive()
        fingerprint, stored = archive.compute_policy_fingerprint(), archive.read_identity()[0]
    except InputError:
        return None
    changes = _find_scored_changes(stored, settings)

    def save_score(score: Evaluation) -> None:
        statistics = (
            score.episodes,
            score.success_rate,
            score.mean_return,
            score.median_steps,
            score.first_attempt_rate,
        )
        archive.append_evaluation(StoredEvaluation(fingerprint, changes, seed, *statistics))

    return save_score


def _find_scored_changes(stored: Settings, settings: Settings) -> dict[str, str]:
    """Return the changes from `stored` that affect a score. Another named rig counts as one change."""
    rig_change = {"rig_name": settings.rig_name} if settings.rig_name != stored.rig_name else {}
    baseline = revise_settings(stored, rig_change, {"env": stored.env, "backend": stored.backend})
    changes = rig_change | find_differences(baseline, settings)
    return {key: str(value) for key, value in changes.items() if not key.startswith(_SCORE_INDEPENDENT_KEYS)}
