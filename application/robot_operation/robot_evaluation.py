"""Scores a policy on a physical backend. Every attempt is logged, so that an interrupted evaluation can resume."""

import itertools
import statistics
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol

import attrs

from application.backend import Backend
from application.evaluation import EpisodeScore, Evaluation, get_first_attempt_steps, score_rollouts, summarize_scores
from application.evaluation_plan import PlayablePolicy, build_plan
from application.game.simulated import create_game
from application.miss_diagnosis import diagnose_miss
from application.robot_operation.budget import format_episode_budget
from application.rollout import Rollout, play_episode
from application.settings.schema import Settings
from application.stop import Stop
from domain.arrays import Floats32
from domain.errors import InputError, NaocupError, RunError
from domain.evaluation_log import (
    BEGUN,
    CAUGHT,
    EXCLUDED,
    MISSED,
    EvaluationLogEntry,
    get_final_entries,
    list_corrected_attempts,
)
from domain.game.recording import Recording
from domain.game.rules import Rules
from domain.ports import Hardware, Policy, Progress

_DEFAULT_EPISODE_COUNT = 50
_MAX_CONSECUTIVE_OVERHEATS = 5


class EvaluationLog(Protocol):
    """The append-only record of one evaluation."""

    @property
    def path(self) -> Path: ...

    @property
    def plan(self) -> Mapping[str, Any]:
        """Empty until `save_plan`."""

    def save_plan(self, plan: Mapping[str, Any]) -> None: ...

    def get_entries(self) -> Sequence[EvaluationLogEntry]: ...

    def add_entry(self, entry: EvaluationLogEntry) -> None: ...

    def save_recording(self, recording: Recording) -> None: ...


@attrs.frozen
class RobotEvaluation(Evaluation):
    planned: int
    attempts: tuple[EvaluationLogEntry, ...]  # including the excluded ones, each with its reason
    corrected: tuple[int, ...]  # numbers of the attempts whose verdict was changed


def get_evaluation_directory(policy_source: Path, origin: str) -> Path:
    return _get_log_directory(policy_source, f"evaluation-{origin}")


def iterate_playback_directories(policy_source: Path, origin: str) -> Iterator[Path]:
    """Yield the candidates for the log of a `play` on a robot, which never continues an earlier one."""
    return (_get_log_directory(policy_source, f"play-{origin}-{number}") for number in itertools.count(1))


def _get_log_directory(policy_source: Path, name: str) -> Path:
    """Return a path inside a run directory, or beside a model file."""
    is_model = policy_source.suffix.lower() == ".onnx"
    return policy_source.with_name(f"{policy_source.stem}-{name}") if is_model else policy_source / name


def evaluate_on_robot(
    policy: PlayablePolicy,
    settings: Settings,
    backend: Backend,
    log: EvaluationLog,
    episode_count: int | None,
    progress: Progress,
    stop: Stop,
) -> RobotEvaluation:
    """Play the episodes that `log` still lacks. A complete evaluation is summarized again, and never extended."""
    episode_count = episode_count or log.plan.get("episodes", _DEFAULT_EPISODE_COUNT)
    plan = build_plan(policy, settings, backend.get_origin(), episode_count)
    for key, value in plan.items():
        if log.plan and log.plan.get(key) != value:
            raise InputError(
                f"The evaluation in {log.path} was planned with other {key}, and its plan cannot change. "
                "Resume it with its original arguments, or start another with --out DIRECTORY."
            )
    first_attempt_steps = get_first_attempt_steps(settings)
    if remaining_count := episode_count - len(_list_scored_entries(log)):
        with backend.open_hardware(settings, stop) as (hardware, _):
            if not log.plan:
                log.save_plan({**plan, "first_attempt_steps": first_attempt_steps, "naocup_version": version("naocup")})
            hardware.operator.tell(format_episode_budget(remaining_count, settings.game))
            player = _AttemptPlayer(hardware, settings.rules, policy, log, stop)
            score_rollouts(
                player.iterate_attempts(), episode_count, progress, _list_scores(log), player.format_remaining_time
            )
    return _summarize_log(log, first_attempt_steps)


def correct_verdicts(log: EvaluationLog, verdicts: Mapping[int, str]) -> RobotEvaluation:
    """Append `verdicts`, by attempt number, to `log`. Nothing is appended if one of the attempts is not scored."""
    scored_entries = {entry.attempt: entry for entry in _list_scored_entries(log)}
    for attempt in verdicts:
        if attempt not in scored_entries:
            raise InputError(f"Attempt {attempt} has no verdict to correct: it was excluded or never played.")
    for attempt, verdict in verdicts.items():
        if verdict != scored_entries[attempt].event:
            note = "the operator, afterwards"
            log.add_entry(attrs.evolve(scored_entries[attempt], event=verdict, note=note, miss_cause=None))
    return _summarize_log(log, log.plan.get("first_attempt_steps"))  # absent from a plan of 0.2.0 or earlier


class _AttemptPlayer:
    """Plays attempts, obtains the operator's verdict on each, and logs it."""

    def __init__(self, hardware: Hardware, rules: Rules, policy: Policy, log: EvaluationLog, stop: Stop) -> None:
        self._hardware, self._rules, self._policy, self._log = hardware, rules, policy, log
        self._game = create_game(hardware, None, rules, stop)

    def iterate_attempts(self) -> Iterator[Rollout]:
        """Yield attempts without end, so that each excluded one is replaced."""
        if (attempts := get_final_entries(self._log.get_entries())) and attempts[-1].event == BEGUN:
            note = "The program ended in mid-episode."
            self._log.add_entry(EvaluationLogEntry(attempts[-1].attempt, EXCLUDED, note=note))
        overheat_count = 0
        while overheat_count < _MAX_CONSECUTIVE_OVERHEATS:
            yield (rollout := self._play_attempt(len(get_final_entries(self._log.get_entries())) + 1))
            overheat_count = overheat_count + 1 if rollout.cut_by else 0
        raise RunError(f"A joint overheated in {overheat_count} consecutive episodes. Lower safety.start_temperature.")

    def format_remaining_time(self) -> str:
        if not (scored := _list_scored_entries(self._log)):
            return ""
        remaining_count = self._log.plan["episodes"] - len(scored)
        return f", {remaining_count * statistics.fmean(entry.seconds for entry in scored) / 60:.0f} min to go"

    def _play_attempt(self, attempt: int) -> Rollout:
        """Play and log attempt number `attempt`. The returned episode's `success` is the verdict."""
        self._attempt, self._has_begun, self._start_time = attempt, False, self._hardware.clock.now()
        try:
            rollout = play_episode(self._game, self._select_action, seed=attempt)
        except (NaocupError, KeyboardInterrupt) as error:
            if self._has_begun:
                self._log.add_entry(EvaluationLogEntry(attempt, EXCLUDED, note=str(error) or "Stopped."))
            raise
        if rollout.cut_by:
            self._log_attempt(rollout, EXCLUDED, str(rollout.cut_by))
            return rollout
        is_caught, judge = rollout.episode.success, self._log.plan["judges"]
        try:
            is_caught = is_caught or self._hardware.operator.confirm_win()  # catch detection has false negatives
        except BaseException:
            judge = "the tracker alone, since no verdict came"
            raise
        finally:
            self._log_attempt(rollout, CAUGHT if is_caught else MISSED, judge)
        # The cause is a second entry, so that an interruption of the diagnosis cannot lose the verdict.
        if cause := None if is_caught else diagnose_miss(rollout.recording, self._rules):
            self._log.add_entry(attrs.evolve(self._log.get_entries()[-1], miss_cause=cause))
        outcome = CAUGHT if is_caught else f"{MISSED}, {cause}" if cause else MISSED
        self._hardware.operator.tell(f"Attempt {attempt}: {outcome}.")
        return attrs.evolve(rollout, episode=attrs.evolve(rollout.episode, success=is_caught))

    def _select_action(self, observation: Floats32) -> Floats32:
        if not self._has_begun:  # logged before the first move, so that a crash cannot omit the attempt
            self._log.add_entry(EvaluationLogEntry(self._attempt, BEGUN))
            self._has_begun = True
        return self._policy(observation)

    def _log_attempt(self, rollout: Rollout, event: str, note: str) -> None:
        episode, recording = rollout.episode, rollout.recording
        assert isinstance(recording, Recording)
        seconds = round(self._hardware.clock.now() - self._start_time, 1)
        self._log.add_entry(EvaluationLogEntry(self._attempt, event, len(episode), episode.total_reward, seconds, note))
        notes = {**recording.notes, "attempt": self._attempt}
        self._log.save_recording(attrs.evolve(recording, success=event == CAUGHT, notes=notes))


def _list_scored_entries(log: EvaluationLog) -> list[EvaluationLogEntry]:
    return [entry for entry in get_final_entries(log.get_entries()) if entry.scored]


def _list_scores(log: EvaluationLog) -> list[EpisodeScore]:
    return [EpisodeScore(entry.total_reward, entry.steps, entry.event == CAUGHT) for entry in _list_scored_entries(log)]


def _summarize_log(log: EvaluationLog, first_attempt_steps: int | None) -> RobotEvaluation:
    attempts, scores = get_final_entries(log.get_entries()), _list_scores(log)
    miss_causes = (entry.miss_cause for entry in attempts if entry.miss_cause)
    evaluation = summarize_scores(scores, len(attempts) - len(scores), first_attempt_steps, miss_causes)
    return RobotEvaluation(
        **attrs.asdict(evaluation, recurse=False),
        planned=log.plan["episodes"],
        attempts=tuple(attempts),
        corrected=tuple(list_corrected_attempts(log.get_entries())),
    )
