"""Jobs and alarms of the web UI, on an in-memory store."""

from pathlib import Path

import attrs
import pytest

from application.monitoring.alarms import SERVER_ENDED, AlarmRegistry
from application.monitoring.job import Job, JobOutcome, JobRequest
from application.monitoring.job_board import JobBoard
from application.monitoring.messages import HaltCommand, ProgressEvent, SpeechEvent
from application.monitoring.target import ExecutionTarget
from application.robot_operation.posture import RobotPosture
from domain.errors import InputError, RunError, StoppedError

ROBOTS = ExecutionTarget("real", (), "learner.test", "observer.test")
TRAINING = JobRequest("Train", "Training", print, ROBOTS, resumable=True, training_run=Path("a"))
CHECKS = JobRequest("Checks", "Checking", print, ROBOTS, "recovery", is_target_specific=True)
EVALUATION = JobRequest("Evaluate", "Evaluating", print, ROBOTS, scored_run=Path("a"))
DONE = JobOutcome("Done.")
ALARM_EVENT = SpeechEvent("NOT SAFELY AT REST. If its motors are on, run `naocup rest`.", alarm=True)
RESTING, STANDING = RobotPosture("learner"), RobotPosture("learner", are_motors_on=True, is_crouched=False)
UNREACHABLE = RobotPosture("learner", is_reachable=False)


class InMemoryAlarmStore:
    def __init__(self):
        self.alarms = []

    def load_alarms(self):
        return self.alarms

    def save_alarms(self, alarms):
        self.alarms = list(alarms)


@pytest.fixture
def store():
    return InMemoryAlarmStore()


@pytest.fixture
def board(store):
    return JobBoard(AlarmRegistry(store))


def run_job(board, request, outcome=DONE, *events):
    job = board.start_job(request, request.target.origin)
    for event in events:
        board.handle_event(event)
    board.finish_job(job, outcome)
    return job


def list_reasons_after_restart(store):
    return [alarm.reason for alarm in AlarmRegistry(store).list_unresolved()]


def test_alarm_survives_checks_and_restarts_until_rest_is_verified(board, store):
    run_job(board, TRAINING, JobOutcome.from_error(RunError("Blocked.")), ALARM_EVENT)
    run_job(board, CHECKS)
    registry = board.alarm_registry
    (alarm,) = registry.list_unresolved()
    registry.record_postures(alarm, [STANDING, RobotPosture("observer")])
    registry.dismiss_alarm(alarm)
    assert list_reasons_after_restart(store) == ["NOT SAFELY AT REST. If its motors are on, press “Rest the robots”."]
    with pytest.raises(InputError, match="alarm"):
        board.start_job(TRAINING, "real")
    run_job(board, attrs.evolve(TRAINING, target=ExecutionTarget()))

    registry.record_postures(alarm, [RESTING, RobotPosture("observer")])
    assert (registry.alarms, list_reasons_after_restart(store)) == ([alarm], [])
    run_job(board, TRAINING)
    assert registry.alarms == []


@pytest.mark.parametrize(
    ("postures", "is_dismissed"),
    [
        ([], False),
        ([UNREACHABLE], True),
        ([UNREACHABLE, RobotPosture("observer", are_motors_on=True)], False),
        ([RobotPosture("learner", is_crouched=False)], False),
        ([RobotPosture("learner", has_fallen=True)], False),
    ],
)
def test_operator_can_dismiss_an_unresolved_alarm_only_for_unreachable_robots(store, postures, is_dismissed):
    (registry := AlarmRegistry(store)).raise_alarm(ROBOTS, "Reason.")
    registry.record_postures(alarm := registry.alarms[0], postures)
    assert not alarm.is_resolved
    registry.dismiss_alarm(alarm)
    assert (store.alarms == []) == is_dismissed


def test_reading_from_before_an_alarm_does_not_resolve_it(store):
    (registry := AlarmRegistry(store)).raise_alarm(ROBOTS, "First.")
    first_alarm = registry.alarms[0]
    registry.raise_alarm(ROBOTS, "Second.")
    registry.raise_alarm(attrs.evolve(ROBOTS, learner="other.test"), "Other robots.")
    registry.record_postures(first_alarm, [RESTING])
    assert list_reasons_after_restart(store) == ["Second.", "Other robots."]


@pytest.mark.parametrize(("target", "expected_reasons"), [(ROBOTS, ["Died."]), (ExecutionTarget(), [])])
def test_worker_death_raises_an_alarm_on_robots(board, store, target, expected_reasons):
    run_job(board, attrs.evolve(TRAINING, target=target), JobOutcome("Died.", status="failed", is_cleanup_skipped=True))
    assert list_reasons_after_restart(store) == expected_reasons


def test_server_death_during_a_robot_job_raises_an_alarm_on_restart(board, store):
    job = board.start_job(TRAINING, "real")
    assert list_reasons_after_restart(store) == [SERVER_ENDED]
    with pytest.raises(InputError, match="Training is still running"):
        board.start_job(CHECKS, "real")
    board.finish_job(job, DONE)
    assert list_reasons_after_restart(store) == []


@pytest.mark.parametrize(
    ("error", "halt", "is_fault"),
    [(RunError("Hot."), None, True), (StoppedError("Touched."), None, True), (StoppedError(""), HaltCommand(), False)],
)
def test_job_that_ends_unasked_is_a_fault_until_the_next_job(board, error, halt, is_fault):
    (job := board.start_job(TRAINING, "real")).halt = halt
    board.finish_job(job, JobOutcome.from_error(error))
    assert board.faulted_job is (job if is_fault else None)
    board.start_job(CHECKS, "real")
    assert board.faulted_job is None


def test_resume_uses_the_addresses_in_the_form(board):
    run_job(board, TRAINING, JobOutcome.from_error(RunError("Unreachable.")))
    request = board.build_resume_request(attrs.evolve(ROBOTS, learner="new.test"))
    assert request.target.resolve_settings().nao.learner == "new.test"
    assert board.build_resume_request(ExecutionTarget("virtual")) is None
    run_job(board, request)
    assert board.build_resume_request(ROBOTS) is None


def test_result_is_shown_only_for_its_run_and_origin_and_policy(board):
    job = run_job(board, EVALUATION)
    assert board.find_result("Evaluate", ROBOTS, Path("a")) is job
    assert board.find_result("Evaluate", ROBOTS, Path("b")) is None
    assert board.find_result("Evaluate", ExecutionTarget(), Path("a")) is None
    run_job(board, TRAINING)
    assert board.find_result("Evaluate", ROBOTS, Path("a")) is None


def test_checks_are_obsolete_after_a_change_of_the_rig_or_an_alarm(board):
    job = run_job(board, CHECKS)
    assert board.find_result("Checks", ROBOTS, None) is job
    assert board.find_result("Checks", attrs.evolve(ROBOTS, layers=({"rig_name": "hard"},)), None) is None
    run_job(board, TRAINING, DONE, ALARM_EVENT)
    assert board.find_result("Checks", ROBOTS, None) is None


def test_stopped_job_claims_only_the_save_that_its_use_case_reports(board):
    assert run_job(board, TRAINING, JobOutcome.from_error(StoppedError())).outcome.lines == ["Nothing new was saved."]
    (error := StoppedError()).add_note("The run is saved. Carry on with: naocup resume runs/a")
    assert run_job(board, TRAINING, JobOutcome.from_error(error)).outcome.lines == ["The run is saved."]


def test_time_left_is_extrapolated_within_one_task():
    job = Job(TRAINING, "real")
    job.handle_event(ProgressEvent("Runs", 0.2, ""), 100.0)
    job.handle_event(ProgressEvent("Runs", 0.4, ""), 110.0)
    assert job.seconds_left == pytest.approx(30)
    job.handle_event(ProgressEvent("Final", 0.5, ""), 120.0)
    assert job.seconds_left is None
