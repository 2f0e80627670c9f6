"""`UnattendedOperator`, checked against the simulator's ground truth."""

from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest

from application.game.supervisor import RobotSupervisor
from application.robot_operation import prompts
from application.robot_operation.ball_settling import MAX_AMPLITUDE
from application.robot_operation.unattended import make_unattended
from application.settings.layers import resolve
from application.stop import Stop
from domain.dynamics.pendulum import GRAVITY
from domain.game.recording import Samples
from entrypoints import wiring

WORST_SENSORS = {"camera_rate": 10, "blur_loss": 0.5, "joint_play_deg": [2] * 5}
WORLDS = [{}, {**WORST_SENSORS, "range_bias": 0.06}, {**WORST_SENSORS, "range_bias": -0.06}]


@contextmanager
def open_world_with_caught_ball(velcro, sim=None):
    """Yield a world with the ball in the cup, its supervisor, its operator and a mock `Conversation`."""
    settings = resolve({"rig": {"velcro": velcro}, "sim": sim or {}})
    with wiring.open_simulated_world(settings, seed=0) as world:
        supervisor, conversation = RobotSupervisor(world.hardware, settings.rules, Stop()), mock.Mock()
        conversation.ask.side_effect = lambda _prompt: world.hardware.operator.free_ball()
        operator = make_unattended(world.hardware, conversation, settings.rules, Stop()).operator
        world.hardware.body.stand()
        operator.free_ball()
        supervisor.move_to(np.radians([10.0, 0, 0, 10, 50]))
        world.control.put_ball_in_cup()
        assert operator.confirm_win()
        assert world.truth.is_caught()
        yield world, supervisor, operator, conversation


def compute_swing_amplitudes(world, geometry):
    ball, frequency = world.truth.get_ball_state(), np.sqrt(GRAVITY / geometry.rig.tether_length)
    knot = geometry.compute_knot_positions(geometry.compute_cup_poses(world.truth.get_angles()[None]))[0]
    return np.hypot(ball[:2] - knot[:2], ball[3:5] / frequency)


@pytest.mark.parametrize("sim", WORLDS)
def test_ball_is_ejected_and_damped_without_velcro(sim):
    with open_world_with_caught_ball(velcro=False, sim=sim) as (world, supervisor, operator, conversation):
        start_time = world.hardware.clock.now()
        operator.free_ball()
        assert world.hardware.clock.now() - start_time < 16
        assert compute_swing_amplitudes(world, supervisor.geometry).max() < MAX_AMPLITUDE
        np.testing.assert_allclose(world.truth.get_angles(), supervisor.scaling.start_pose, atol=np.radians(2.1))
        assert not world.truth.is_caught()
        assert not operator.confirm_win()
        conversation.ask.assert_not_called()


def test_robot_rests_and_prompts_with_velcro():
    with open_world_with_caught_ball(velcro=True) as (world, _, operator, conversation):
        with mock.patch.object(world.hardware.body, "rest") as rest:
            operator.free_ball()
        rest.assert_called_once()
        conversation.ask.assert_called_once_with(prompts.FREE_BALL)


def test_settling_times_out_if_the_arm_cannot_damp_the_swing():
    with open_world_with_caught_ball(velcro=False) as (world, supervisor, operator, conversation):
        supervisor.move_to(supervisor.scaling.start_pose)
        world.control.block_joints(range(5))
        supervisor.wait_supervised(1.0)
        start_time = world.hardware.clock.now()
        operator.free_ball()
        assert 18 < world.hardware.clock.now() - start_time < 21
        conversation.ask.assert_not_called()


def test_distant_object_is_rejected_without_waiting_for_the_timeout():
    with open_world_with_caught_ball(velcro=False) as (world, _, operator, conversation):
        clock, read = world.hardware.clock, world.hardware.tracker.read

        def read_decoy():
            times = read().times
            return Samples(times, np.tile([1.45, 0.2, 0.1], (len(times), 1)), stamps=times)

        start_time, conversation.ask.side_effect = clock.now(), InterruptedError
        with mock.patch.object(world.hardware.tracker, "read", read_decoy), pytest.raises(InterruptedError):
            operator.free_ball()
        assert clock.now() - start_time < 15


@pytest.mark.parametrize("sim", WORLDS)
def test_jammed_ball_is_not_a_catch_and_is_freed(sim):
    with open_world_with_caught_ball(velcro=True, sim=sim) as (world, supervisor, operator, conversation):
        world.control.jam_ball()
        assert not operator.confirm_win()
        supervisor.move_to(supervisor.scaling.start_pose)
        assert world.truth.get_ball_state()[2] > 0.3
        operator.free_ball()
        assert world.truth.get_ball_state()[2] < 0.3
        conversation.ask.assert_not_called()
