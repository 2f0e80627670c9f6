"""The `doctor` use case, on in-memory ports."""

from contextlib import nullcontext
from types import SimpleNamespace

import attrs
import numpy as np
import pytest

from application.robot_operation.checks import RobotFacts
from application.robot_operation.doctor import diagnose_robots, diagnose_simulator
from application.settings.schema import Settings
from application.stop import Stop
from domain.errors import InputError
from domain.game.ball_detection import compute_rest_positions
from domain.game.geometry import Geometry
from domain.game.recording import Samples
from domain.game.safety import BodyStatus
from domain.game.scaling import ActionScaling
from domain.ports import Hardware

SETTINGS = Settings()
LEARNER = RobotFacts("learner", "2.1.4.13", (), False, (0.001, 0.002))
OBSERVER = attrs.evolve(LEARNER, role="observer", version="2.8.7.4")
HEALTHY_STATUS = BodyStatus({"RShoulderPitch": 40.0})


class FakeRobots:
    """Implements `DiagnosticSensors`, `Clock`, `Arm` and `Body`. The arm reaches each target instantly."""

    def __init__(self, status=HEALTHY_STATUS, camera_yaw=0.0, measurement_count=60):
        self._status, self._camera_yaw, self._measurement_count = status, camera_yaw, measurement_count
        self.time, self.has_stood, self._angles = 0.0, False, ActionScaling(SETTINGS.game).start_pose

    def get_cached_status(self):
        return self._status

    status = get_cached_status

    def read_camera_pose(self):
        return np.array([0.06, 0.0, 0.414, 0.0, np.radians(6.2), self._camera_yaw])

    def now(self):
        return self.time

    def wait_until(self, time):
        self.time = time

    def stand(self):
        self.has_stood = True

    def follow(self, _times, angles):
        self._angles = angles[-1]

    def read(self):
        times = np.arange(self.time, self.time - 1.0, -0.02)[::-1]
        return Samples(times, np.tile(self._angles, (len(times), 1)))

    def read_ball(self):
        geometry, times = Geometry(SETTINGS.rules.rig), np.linspace(0.0, 2.0, self._measurement_count)
        position = geometry.to_observer(compute_rest_positions(geometry, self._angles[None]))
        return Samples(times, np.tile(position, (len(times), 1)), times)


def run_doctor(robots, facts=(LEARNER, OBSERVER), move=False):
    hardware = Hardware(robots, robots, robots, SimpleNamespace(read=robots.read_ball), None, "real")
    return diagnose_robots(
        facts, lambda: nullcontext((hardware, robots)), SETTINGS.rules, SETTINGS.nao, Stop(), move=move
    )


def get_failed_names(diagnosis):
    return [check.name for check in diagnosis.checks if not check.ok]


def test_healthy_robots_pass_without_motion():
    diagnosis = run_doctor(robots := FakeRobots())
    assert get_failed_names(diagnosis) == []
    assert (diagnosis.ok, diagnosis.period, robots.has_stood) == (True, SETTINGS.game.period, False)


@pytest.mark.parametrize(
    ("arguments", "learner_changes", "expected_names"),
    [
        ({"camera_yaw": 0.5}, {}, ["aim"]),
        ({"measurement_count": 0}, {}, ["ball"]),
        ({"measurement_count": 15}, {}, ["ball"]),
        ({}, {"version": "2.4.3"}, ["learner version"]),
        ({}, {"is_life_enabled": True}, ["learner Autonomous Life"]),
        ({}, {"round_trips": (0.15,)}, ["learner link", "period"]),
    ],
)
def test_each_fault_fails_only_its_own_checks(arguments, learner_changes, expected_names):
    diagnosis = run_doctor(FakeRobots(**arguments), (attrs.evolve(LEARNER, **learner_changes), OBSERVER))
    assert (diagnosis.ok, get_failed_names(diagnosis)) == (False, expected_names)


def test_missing_service_ends_the_diagnosis_before_connecting():
    facts = [attrs.evolve(LEARNER, missing_services=("ALMotion",), round_trips=())]
    diagnosis = diagnose_robots(facts, pytest.fail, SETTINGS.rules, SETTINGS.nao, Stop(), move=True)
    assert (get_failed_names(diagnosis), diagnosis.period) == (["learner services"], None)


@pytest.mark.parametrize(
    ("changes", "expected_names"),
    [
        ({}, []),
        ({"battery": 0.1}, ["learner battery"]),
        ({"fallen": True}, ["balance"]),
        ({"temperatures": {"LKneePitch": 70.0}}, ["heat"]),
    ],
)
def test_learner_moves_only_if_the_condition_checks_pass(changes, expected_names):
    robots = FakeRobots(attrs.evolve(HEALTHY_STATUS, **changes))
    diagnosis = run_doctor(robots, [LEARNER], move=True)
    assert get_failed_names(diagnosis) == expected_names
    assert robots.has_stood == diagnosis.checks[-1].name.endswith("response") == (not expected_names)


def test_simulator_diagnosis_reports_input_errors_as_failed_checks():
    def reject_rig():
        raise InputError("No catch.")

    assert diagnose_simulator(SETTINGS.sim, SETTINGS.game, lambda: None).ok
    diagnosis = diagnose_simulator(SETTINGS.sim, SETTINGS.game, reject_rig)
    assert [(check.name, check.detail) for check in diagnosis.checks if not check.ok] == [("catch", "No catch.")]
