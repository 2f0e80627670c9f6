import numpy as np
import pytest

from application.record import record_demonstrations
from application.settings.schema import Settings
from application.stop import Stop
from domain.errors import LinkError, StoppedError
from domain.game.recording import Samples
from tests.support.backend_fakes import FakeRobot, FakeTeacher, NullProgress

SETTINGS = Settings()


class InterruptedTeacher(FakeTeacher):
    def __init__(self, clock, error):
        super().__init__(clock)
        self._error = error

    def should_keep(self, recording):
        raise self._error


class RepeatingRobot(FakeRobot):
    """Reads the encoders twice within a microsecond, as a sampler thread and the control loop can."""

    def read(self):
        samples = super().read()
        return Samples.concatenate([samples, Samples(samples.times + 1e-7, samples.values)])


def iterate_recordings(robot, teacher):
    return record_demonstrations(robot.hardware, teacher, SETTINGS.rules, 1, NullProgress(), Stop())


@pytest.mark.parametrize(("error", "expected_count"), [(StoppedError("Stopped."), 0), (LinkError("Lost."), 1)])
def test_stop_at_the_review_discards_the_demonstration_and_a_fault_keeps_it(error, expected_count):
    robot, recordings = FakeRobot(SETTINGS, verdicts=[True]), []
    with pytest.raises(type(error)):
        recordings.extend(iterate_recordings(robot, InterruptedTeacher(robot, error)))
    assert len(recordings) == expected_count


def test_recording_repeats_no_time():
    robot = RepeatingRobot(SETTINGS, verdicts=[True])
    (recording,) = iterate_recordings(robot, FakeTeacher(robot))
    assert np.diff(recording.joints.times).min() > 0
