"""The state of a rehearsal as its operator follows it: stage, time left, diagnosed misses and verdict."""

import itertools
import statistics
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from application.monitoring.messages import FrameEvent
from application.play import FRAME_RATE
from application.reporting.episode_sampling import sample_episodes
from application.reporting.history import Archive, RunHistory
from application.settings.schema import Settings
from domain.explanation.flight import SAMPLE_RATE, ReconstructedFlight
from domain.explanation.misses import CAUSES, classify_miss
from domain.game.recording import Recording
from domain.game.rules import Rules
from domain.reports import EpisodeRow

STAGES = ("Probe", "Fit", "Practice", "Trial")

_MAX_REPLAY_FRAMES = round(10 * FRAME_RATE)


@attrs.frozen
class DiagnosedMiss:
    label: str  # such as "test episode 12"
    cause: str
    explanation: str
    recording: Recording = attrs.field(eq=False)


@attrs.frozen
class RehearsalStatus:
    origin: str
    rules: Rules
    trial_count: int
    catch_count: int
    remaining_count: int  # robot episodes
    remaining_probe_count: int
    robot_seconds_left: float | None  # if all remaining episodes are played; None until one has been timed
    misses: Sequence[DiagnosedMiss]  # newest first
    verdict: str  # empty while the run is unfinished
    is_proven: bool

    def infer_stage(self, task: str, *, is_connected: bool) -> str:
        """Return one of `STAGES` from the running job's progress `task`, and its connection to the robots."""
        if is_connected or task in ("", "Robot episodes"):
            return "Probe" if self.remaining_probe_count else "Trial"
        return "Fit" if task == "Calibrating" else "Practice"

    def build_replay(self, miss: DiagnosedMiss) -> FrameEvent:
        snapshots = ReconstructedFlight.from_recording(miss.recording, self.rules).create_snapshots()
        frames = snapshots[:: round(SAMPLE_RATE / FRAME_RATE)]
        return FrameEvent(self.origin, self.rules.rig, frames[:_MAX_REPLAY_FRAMES])


def build_rehearsal_status(
    run: RunHistory, archive: Archive, result: Mapping[str, Any] | None, previous: RehearsalStatus | None
) -> RehearsalStatus:
    """`result` holds the fields of the run's `TrainingResult`. The diagnoses in `previous` are reused."""
    settings, rows = run.settings, run.episodes
    trials = [row for row in rows if row.kind == "test"]
    remaining_count = max(settings.training.episodes - len(rows), 0)
    probe_count = settings.rehearsal.probes if settings.rehearsal.calibrate and not trials else 0
    if previous and previous.remaining_count == remaining_count and previous.trial_count == len(trials):
        misses = previous.misses
    else:
        misses = _diagnose_misses(run, archive, previous.misses if previous else ())
    episode_seconds = _estimate_episode_seconds(rows)
    return RehearsalStatus(
        run.origin,
        settings.rules,
        len(trials),
        sum(row.success for row in trials),
        remaining_count,
        max(probe_count - sum(row.kind == "probe" for row in rows), 0),
        None if episode_seconds is None else remaining_count * episode_seconds,
        misses,
        *(format_verdict(result, settings) if result else ("", False)),
    )


def format_verdict(result: Mapping[str, Any], settings: Settings) -> tuple[str, bool]:
    """Return the verdict on a finished rehearsal, and whether its policy is proven."""
    if result.get("verdict"):
        return str(result["verdict"]), bool(result.get("proven"))
    count, required_count = result.get("catches_in_a_row") or 0, settings.rehearsal.catches_in_a_row
    if count >= required_count:
        return f"Proven: it caught {count} in a row on the robot.", True
    return f"Not proven: it ended with {count} in a row on the robot, and {required_count} are required.", False


def _diagnose_misses(run: RunHistory, archive: Archive, known_misses: Sequence[DiagnosedMiss]) -> list[DiagnosedMiss]:
    causes, misses = {miss.label: miss.cause for miss in known_misses}, []
    for sample in sample_episodes(attrs.evolve(run, evaluations={}), archive):
        for episode in sample.failures:
            if isinstance(episode.raw, Recording):
                cause = causes.get(episode.label) or classify_miss(episode.raw, run.settings.rules)
                misses.append(DiagnosedMiss(episode.label, cause, CAUSES[cause], episode.raw))
    return misses


def _estimate_episode_seconds(rows: Sequence[EpisodeRow]) -> float | None:
    """Return the median wall time of a robot episode. An interval that includes training is not a sample."""
    durations = [
        after.seconds - before.seconds
        for before, after in itertools.pairwise(rows)
        if after.total_steps == before.total_steps
    ] or [row.seconds for row in rows[:1]]
    return statistics.median(durations) if durations else None
