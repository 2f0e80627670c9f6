"""In-memory implementations of the hardware, backend and storage ports."""

from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np

from application.backend import GameBackend
from domain.game.ball_detection import compute_rest_positions
from domain.game.geometry import Geometry
from domain.game.recording import Samples
from domain.game.safety import BodyStatus
from domain.game.scaling import ActionScaling
from domain.ports import Hardware, Teacher

_SAMPLE_INTERVAL = 1 / 30  # s


class NullProgress:
    def show(self, task, done, total, detail=""):
        pass


class FakeRobot:
    """Clock, arm, body and operator. The arm reaches its target at once, and `verdicts` may hold exceptions."""

    def __init__(self, settings, origin="real", verdicts=()):
        self.time, self.angles, self.stiffness = 0.0, ActionScaling(settings.game).start_pose, 0.0
        self.messages, self.verdicts, self.answer = [], list(verdicts), True
        self.hardware = Hardware(self, self, self, _FakeTracker(self, Geometry(settings.rig)), self, origin)

    def now(self):
        return self.time

    def wait_until(self, time):
        self.time = max(self.time, time)

    def read(self):
        self.time += 0.01
        return Samples(np.array([self.time]), self.angles[None])

    def follow(self, times, angles):
        self.angles = angles[-1]

    def halt(self):
        pass

    def set_stiffness(self, stiffness):
        self.stiffness = stiffness

    def stand(self):
        self.stiffness = 1.0

    def rest(self):
        self.stiffness = 0.0

    def status(self):
        return BodyStatus({"RShoulderPitch": 30.0})

    def tell(self, message):
        self.messages.append(message)

    def ask(self, question):
        return self.answer

    def free_ball(self):
        pass

    def confirm_win(self):
        if isinstance(verdict := self.verdicts.pop(0) if self.verdicts else False, BaseException):
            raise verdict
        return verdict


class _FakeTracker:
    """Reports a ball at rest under the knot."""

    def __init__(self, robot, geometry):
        self._robot, self._geometry, self._next_time = robot, geometry, 0.0

    def read(self):
        times = np.arange(self._next_time, self._robot.time, _SAMPLE_INTERVAL)
        self._next_time += len(times) * _SAMPLE_INTERVAL
        position = self._geometry.to_observer(compute_rest_positions(self._geometry, self._robot.angles[None]))
        return Samples(times, np.repeat(position, len(times), axis=0), stamps=times)


class FakeTeacher(Teacher):
    """Holds the arm still for one second."""

    def __init__(self, clock):
        self._clock = clock

    def begin_demonstration(self):
        self._clock.wait_until(self._clock.now() + 1.0)

    def advance_demonstration(self):
        return False


class FakeBackend(GameBackend):
    def __init__(self, robot, *, is_physical=True):
        self.robot, self.is_physical, self.connection_count, self.teacher_seeds = robot, is_physical, 0, []

    def get_origin(self):
        return self.robot.hardware.origin

    def open_hardware(self, settings, stop):
        self.connection_count += 1
        return nullcontext((self.robot.hardware, None))

    @contextmanager
    def open_teacher(self, settings, stop, method, seed):
        self.teacher_seeds.append(seed)
        with self.open_hardware(settings, stop) as (hardware, _):
            yield hardware, FakeTeacher(hardware.clock)


class ConstantPolicy:
    """Returns zero actions. If `error` is given, the second call raises it."""

    def __init__(self, error=None, weight=0.0):
        self._error, self._weight, self._call_count = error, weight, 0

    def __call__(self, observation):
        self._call_count += 1
        if self._error and self._call_count == 2:
            raise self._error
        return np.zeros(3, np.float32)

    def get_state(self):
        return {"weights": np.array([self._weight])}


class InMemoryEvaluationLog:
    def __init__(self):
        self.path, self.plan, self.entries, self.recordings = Path("log"), {}, [], []

    def save_plan(self, plan):
        self.plan = dict(plan)

    def get_entries(self):
        return self.entries

    def add_entry(self, entry):
        self.entries.append(entry)

    def save_recording(self, recording):
        self.recordings.append(recording)
