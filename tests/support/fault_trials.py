"""Fault trials: a training run on the virtual NAO receives one fault, and its outcome is verified."""

import csv
import io
import random
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any, Protocol
from unittest import mock

import attrs

from application.game.game import Game
from domain.errors import EpisodeCutError, RunError, StoppedError
from entrypoints import wiring
from entrypoints.jobs import training
from tests.support.virtual_nao_server import AT_REST, VirtualNaoProcess

KINDS = ("killed", "frozen", "overheated", "flat", "blind", "limp", "deadband", "still")
HARMLESS_KINDS = ("deadband", "still")  # normal for a real robot, so they must neither end a run nor cut an episode
EPISODE_COUNT = 2
SETTINGS = (
    "preset=default",
    f"training.episodes={EPISODE_COUNT}",
    "training.teacher_demos=1",
    "training.pretraining_updates=10",
    "training.film=false",
    "training.planned_openings=0",
    "game.max_steps=30",
    "nao.countdown=2",
)
RUN_TIME = 50.0  # s on the robots' clock, from connecting to the end of the rest
_MAX_FAULT_STEP = 6  # of an episode, before which an in-play fault is injected
_COOLING_TIME = 12.0  # s on the robots' clock, in place of minutes
_RECONNECT_TIMEOUT, _TIME_MARGIN = 4.0, 5.0  # s
_MAX_SHUTDOWN_DURATION = 55.0  # s on the robots' clock: six ball searches, the prompts, the crouch and the parking


@attrs.frozen
class FaultTrial:
    kind: str
    ended_by: str  # the error's class, or "nothing"
    seconds_to_end: float  # after the fault
    cut_count: int  # episodes
    problems: list[str]


class Scheduler(Protocol):
    """Times are in s of real time."""

    def now(self) -> float: ...

    def schedule(self, delay: float, callback: Callable[[], None]) -> None: ...

    def join(self) -> None:
        """Wait for all scheduled callbacks, including those that they schedule."""


class ThreadScheduler:
    def __init__(self) -> None:
        self._timers: list[threading.Timer] = []

    def now(self) -> float:
        return time.monotonic()

    def schedule(self, delay: float, callback: Callable[[], None]) -> None:
        self._timers.append(timer := threading.Timer(delay, callback))
        timer.start()

    def join(self) -> None:
        while self._timers:
            self._timers.pop(0).join()


def skip_report(run_directory: Path) -> tuple[Path, Path]:
    """Write nothing: the report takes seconds, and no trial reads it."""
    return run_directory, run_directory


def run_fault_trial(
    server: VirtualNaoProcess,
    run_directory: Path,
    kind: str,
    seed: int,
    speed: float,
    in_play: bool,
    scheduler: Scheduler,
    assignments: Sequence[str] = (),
) -> FaultTrial:
    """Train with one fault of `kind`, resume if it ends the run, and verify the stored episodes and the rest.

    With `in_play`, the fault is injected between two early steps of an episode, and otherwise at a random time.
    """
    rng, settings = random.Random(seed), server.resolve_settings(*SETTINGS, *assignments, f"seed={seed}")
    injector = _FaultInjector(server, kind, rng, speed, scheduler)
    stderr, problems, ended_by = io.StringIO(), [], "nothing"
    fault_step = (rng.randrange(EPISODE_COUNT), rng.randrange(_MAX_FAULT_STEP)) if in_play else None
    with (
        _record_episode_outcomes(fault_step, injector.inject_fault) as played_episodes,
        redirect_stderr(stderr),
        wiring.configure_logging(),
    ):
        if not in_play:
            scheduler.schedule(rng.uniform(0, RUN_TIME) / speed, injector.inject_fault)
        try:
            training.train(settings, run_directory, report_writer=skip_report)
        except (RunError, StoppedError) as error:  # an answer by touch that arrives during a rest is a stop request
            if injector.injection_time is None:
                scheduler.join()
                raise RuntimeError("The run failed before any fault. Is the machine overloaded?") from error
            ended_by = type(error).__name__
        end_time = scheduler.now()
        scheduler.join()
        if injector.injection_time is None:  # the last episode was won before `fault_step`
            injector.inject_fault()
            scheduler.join()
        seconds = max(end_time - (injector.injection_time or end_time), 0.0)
        if (
            ended_by != "nothing"
            and seconds > 2 * settings.nao.deadline + _RECONNECT_TIMEOUT + _MAX_SHUTDOWN_DURATION / speed + _TIME_MARGIN
        ):
            problems.append(f"it took {seconds:.1f} s to end")
        was_alarm_raised = "NOT SAFELY AT REST" in stderr.getvalue()
        if kind == "killed":
            motor_events = [event for event in server.read_events("motors") if event["text"] == "learner"][
                injector.motor_event_count :
            ]
            if motor_events and motor_events[-1]["on"] and not was_alarm_raised:
                problems.append("the motors were left on without an alarm")
            server.start()
        elif server.get_state()["learner"] != AT_REST and not (was_alarm_raised and kind in ("frozen", "limp")):
            problems.append("the learner was not rested")
        server.inject_fault("mend", "observer mend")
        if ended_by != "nothing" and (run_directory / "settings.toml").exists():
            training.resume(run_directory, report_writer=skip_report)
        elif ended_by != "nothing":
            training.train(settings, run_directory, report_writer=skip_report)
    with (run_directory / "episodes.csv").open(encoding="utf-8") as file:
        table_episodes = [(row["kind"] == "cut", int(row["steps"])) for row in csv.DictReader(file)]
    recorded_episodes = [
        (recording.cut, len(recording.step_records) - 1)
        for recording in wiring.read_recordings(run_directory / "experience.csv")
    ]
    if not (played_episodes == table_episodes == recorded_episodes and len(table_episodes) == EPISODE_COUNT):
        problems.append(f"played {played_episodes}, but the run holds {table_episodes} and {recorded_episodes}")
    cut_count = sum(cut for cut, _ in table_episodes)
    if kind in HARMLESS_KINDS and (ended_by != "nothing" or cut_count):
        problems.append(f"a harmless fault ended the run with {ended_by}, and cut {cut_count} episodes")
    if kind == "limp" and in_play and seconds > 0 and ended_by == "nothing":
        problems.append("the loss of stiffness was not detected")
    if server.get_state()["learner"] != AT_REST or server.get_state()["observer"] != AT_REST:
        problems.append("the robots were not rested in the end")
    return FaultTrial(kind, ended_by, round(seconds, 1), cut_count, problems)


class _FaultInjector:
    def __init__(
        self, server: VirtualNaoProcess, kind: str, rng: random.Random, speed: float, scheduler: Scheduler
    ) -> None:
        self._server, self._kind, self._rng, self._speed, self._scheduler = server, kind, rng, speed, scheduler
        self.motor_event_count = sum(event["text"] == "learner" for event in server.read_events("motors"))
        self.injection_time: float | None = None

    def inject_fault(self) -> None:
        server, rng, schedule = self._server, self._rng, self._scheduler.schedule
        self.injection_time, robot = self._scheduler.now(), rng.choice(["learner", "learner", "observer"])
        match self._kind:
            case "killed":
                server.process.kill()
                server.process.wait()
            case "frozen":  # for less than the deadline, until the reconnect, or for longer
                server.process.send_signal(signal.SIGSTOP)
                duration = rng.choice([0.3, 1.5, 3.5, 9.0])
                schedule(duration, lambda: server.process.send_signal(signal.SIGCONT))
                schedule(duration + 0.2, lambda: None)  # lets the server process its backlog
            case "overheated":
                server.inject_fault(
                    f"{robot} hot {rng.uniform(76, 84):.0f} {rng.choice(['RShoulderPitch', 'LKneePitch'])}"
                )
                schedule(_COOLING_TIME / self._speed, lambda: server.inject_fault(f"{robot} mend"))
            case "flat":
                server.inject_fault(f"{robot} flat")
            case "blind":
                server.inject_fault(rng.choice(["blind", "stale", "decoy"]))
            case "limp":
                server.inject_fault(
                    f"limp {rng.choice(['RShoulderPitch', 'RShoulderRoll', 'RWristYaw', 'LKneePitch'])}"
                )
            case "deadband":
                server.inject_fault("deadband 3 5")
            case "still":  # the velcro holds the ball, so it is stationary whenever the arm is
                server.inject_fault("still", "catch")


@contextmanager
def _record_episode_outcomes(
    fault_step: tuple[int, int] | None, inject_fault: Callable[[], None]
) -> Iterator[list[tuple[bool, int]]]:
    """Yield a list that receives (is_cut, step_count) of each episode, as observed at `Game`.

    `inject_fault` is called once, before the first step at or after `fault_step`: (episode index, step index).
    """
    played_episodes: list[tuple[bool, int]] = []
    original_step, original_finish, step_count = Game.step, Game.finish_episode, 0

    def step(game: Game, action: Any) -> Any:
        nonlocal step_count, fault_step
        if fault_step and (len(played_episodes), step_count) >= fault_step:
            fault_step = None
            inject_fault()
        try:
            outcome = original_step(game, action)
        except EpisodeCutError:
            record_outcome(cut=True)
            raise
        step_count += 1
        if outcome.terminated or outcome.truncated:
            record_outcome(cut=False)
        return outcome

    def finish_episode(game: Game) -> Any:
        recording = original_finish(game)
        record_outcome(recording.cut)  # training has a time limit of its own
        return recording

    def record_outcome(cut: bool) -> None:
        nonlocal step_count
        played_episodes.extend([(cut, step_count)] if step_count else [])
        step_count = 0

    with mock.patch.object(Game, "step", step), mock.patch.object(Game, "finish_episode", finish_episode):
        yield played_episodes
