"""The preparation of an episode: cooling, and the identification of the ball."""

import attrs
import numpy as np
import pytest

from application.game.supervisor import RobotSupervisor
from application.settings.layers import resolve
from application.stop import Stop
from domain.errors import EpisodeCutError
from domain.game.joints import ROLL
from domain.game.recording import Samples
from domain.game.safety import BodyStatus
from entrypoints import wiring
from tests.support.backend_fakes import FakeRobot

SETTINGS = resolve()


class CoolingRobot(FakeRobot):
    """Its shoulder cools by 0.1 °C/s from `initial_temperature` to `room_temperature`."""

    def __init__(self, initial_temperature, room_temperature):
        super().__init__(SETTINGS)
        self._initial_temperature, self._room_temperature = initial_temperature, room_temperature

    def status(self):
        return BodyStatus({"RShoulderPitch": max(self._initial_temperature - 0.1 * self.time, self._room_temperature)})


@pytest.mark.parametrize(
    ("initial_temperature", "room_temperature", "expected_time"), [(66, 25, 0), (70, 25, 120), (70, 60, 340)]
)
def test_cooling_continues_below_the_start_temperature_for_a_limited_time(
    initial_temperature, room_temperature, expected_time
):
    robot = CoolingRobot(initial_temperature, room_temperature)
    robot.stand()
    RobotSupervisor(robot.hardware, SETTINGS.rules, Stop()).wait_until_cool()
    assert robot.time == pytest.approx(expected_time, abs=2)
    assert robot.stiffness == (expected_time == 0)


@pytest.fixture
def world():
    """A standing robot that has just caught the ball."""
    with wiring.open_simulated_world(SETTINGS, seed=0) as world:
        supervisor = RobotSupervisor(world.hardware, SETTINGS.rules, Stop())
        world.hardware.body.stand()
        supervisor.move_to(np.radians([10.0, 0, 0, 10, 60]))
        world.control.put_ball_in_cup()
        supervisor.wait_supervised(0.5)
        yield world


@pytest.mark.parametrize("is_caught", [True, False])
def test_side_move_is_skipped_only_after_a_catch(world, is_caught):
    if not is_caught:
        world.hardware.operator.free_ball()
        world.hardware.clock.wait_until(world.hardware.clock.now() + 1.0)
    roll_angles = []
    world.set_frame_callback(10, lambda snapshot: roll_angles.append(snapshot.angles[ROLL]))
    RobotSupervisor(world.hardware, SETTINGS.rules, Stop()).prepare_episode()
    assert (np.ptp(roll_angles) < np.radians(5)) == is_caught
    assert not world.truth.is_caught()


@pytest.mark.parametrize("is_decoy_at_cup", [True, False])
def test_stationary_object_after_a_catch_prevents_the_episode(world, is_decoy_at_cup):
    """The tracker reports the caught ball once, and then an object at that position or behind the learner."""
    tracker, positions = world.hardware.tracker, []

    class DecoyTracker:
        def read(self):
            samples = tracker.read()
            if positions:
                return Samples(samples.times, np.tile(positions[0], (len(samples), 1)), stamps=samples.times)
            positions.append(samples.values[-1] if is_decoy_at_cup else np.array([1.45, 0.2, 0.3]))
            return samples

    with pytest.raises(EpisodeCutError, match="no ball that follows"):
        RobotSupervisor(attrs.evolve(world.hardware, tracker=DecoyTracker()), SETTINGS.rules, Stop()).prepare_episode()
