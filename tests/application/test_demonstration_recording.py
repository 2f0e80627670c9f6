from contextlib import nullcontext

import pytest

from application.demonstration_recording import collect_demonstrations, record_from_policy, record_from_teacher
from application.settings.layers import resolve
from application.stop import Stop
from domain.errors import InputError, RunError, StoppedError
from tests.support.backend_fakes import ConstantPolicy, FakeBackend, FakeRobot, NullProgress

SETTINGS = resolve({"game": {"max_steps": 1}})


class InMemorySink:
    def __init__(self):
        self.recordings = []

    def append_episode(self, recording):
        self.recordings.append(recording)


def record_teacher(backend, sink, episode_count, method=None):
    return record_from_teacher(
        SETTINGS, backend, method, episode_count, lambda _: nullcontext(sink), NullProgress(), Stop()
    )


def test_interrupted_recording_resumes_with_a_new_seed_and_discards_misses():
    backend = FakeBackend(FakeRobot(SETTINGS, verdicts=[False, True, StoppedError("Stopped."), True]))
    with pytest.raises(StoppedError, match="1 demonstrations are saved"):
        record_teacher(backend, sink := InMemorySink(), 2)
    assert [recording.success for recording in record_teacher(backend, sink, 2)] == [True, True]
    assert len(record_teacher(backend, sink, 2)) == 2
    assert len(set(backend.teacher_seeds)) == backend.connection_count == 2


def test_budget_is_announced_before_the_first_demonstration():
    robot = FakeRobot(SETTINGS, verdicts=[StoppedError("Stopped.")])
    with pytest.raises(StoppedError):
        record_teacher(FakeBackend(robot), InMemorySink(), 8)
    assert robot.messages[0].startswith("8 demonstrations to record. That takes 1 minute with")


def test_teacher_method_needs_a_physical_backend():
    with pytest.raises(InputError, match="--teacher hand"):
        record_teacher(FakeBackend(FakeRobot(SETTINGS), is_physical=False), InMemorySink(), 1, "hand")


@pytest.mark.parametrize(
    ("is_physical", "error_type", "message"), [(True, InputError, "--backend sim"), (False, RunError, "30 times")]
)
def test_policy_is_not_recorded_on_a_robot_or_without_success(is_physical, error_type, message):
    backend, sink = FakeBackend(FakeRobot(SETTINGS), is_physical=is_physical), InMemorySink()
    with pytest.raises(error_type, match=message):
        record_from_policy(SETTINGS, backend, ConstantPolicy(), 1, lambda _: nullcontext(sink), NullProgress(), Stop())
    assert (sink.recordings, backend.connection_count) == ([], 0 if is_physical else 1)


@pytest.mark.parametrize(("rig_name", "shipped_count"), [("realistic", 2), ("easy", 0)])
def test_shipped_demonstrations_are_used_only_on_the_default_rig(rig_name, shipped_count):
    settings = resolve({"rig_name": rig_name, "training": {"teacher_demos": 3}})
    backend = FakeBackend(FakeRobot(settings, verdicts=[True] * 3))
    demonstrations = collect_demonstrations(
        settings,
        list,
        lambda: ["shipped"] * 2,
        lambda seed: backend.open_teacher(settings, Stop(), None, seed),
        NullProgress(),
        Stop(),
    )
    assert (len(demonstrations), demonstrations.count("shipped")) == (3, shipped_count)
