"""The contract of the hardware ports, checked on the simulator and on the NAO adapter with the virtual NAO."""

from contextlib import ExitStack

import numpy as np
import pytest

from application.game.game import Game
from application.game.supervisor import RobotSupervisor
from application.rollout import create_random_actor, play_episode
from application.settings.layers import resolve
from application.stop import Stop
from domain.game.ball_detection import compute_rest_positions
from domain.game.geometry import Geometry
from domain.game.joints import JOINT_NAMES, ROLL
from domain.game.recording import ORIGINS
from entrypoints import wiring
from tests.support.lockstep import open_lockstep_nao

OVERRIDES = {"game": {"max_steps": 8}, "nao": {"countdown": 2}}
RULES = resolve(OVERRIDES).rules
JOINT_PLAY = np.radians(max(resolve().sim.joint_play_deg))
ANGLE_TOLERANCE = np.radians(1.0) + JOINT_PLAY


@pytest.fixture(scope="module", params=["sim", "nao"])
def hardware(request, tmp_path_factory):
    with ExitStack() as stack:
        layers = []
        if request.param == "nao":
            layers = stack.enter_context(open_lockstep_nao(tmp_path_factory.mktemp("lockstep"))).build_layers()
        yield stack.enter_context(wiring.hardware(resolve(*layers, OVERRIDES), Stop()))[0]


@pytest.fixture
def supervisor(hardware):
    supervisor = RobotSupervisor(hardware, RULES, Stop())
    hardware.body.stand()
    supervisor.move_to(supervisor.scaling.start_pose, speed=1.0)
    return supervisor


def create_rolled_pose(supervisor, degrees):
    pose = supervisor.scaling.start_pose.copy()
    pose[ROLL] = np.radians(degrees)
    return pose


def test_clock_is_monotonic(hardware):
    start = hardware.clock.now()
    hardware.clock.wait_until(start + 0.2)
    hardware.clock.wait_until(start - 5)
    assert hardware.clock.now() >= start + 0.199


def test_status_includes_all_arm_joints(hardware):
    status = hardware.body.status()
    assert all(15 < status.temperatures[name] < 60 for name in JOINT_NAMES)
    assert 0 < status.battery <= 1
    assert not any([status.fallen, status.touched, status.blocked, status.weakened])
    assert hardware.origin in ORIGINS


def test_follow_is_nonblocking_and_sampled(hardware, supervisor):
    hardware.arm.read()
    send_time = hardware.clock.now()
    hardware.arm.follow(
        np.array([1.5, 3.0]), np.array([create_rolled_pose(supervisor, -25), create_rolled_pose(supervisor, 10)])
    )
    assert hardware.clock.now() < send_time + 1.5
    joints, _ = supervisor.collect_samples(3.5)
    assert len(joints) > 20
    assert np.all(np.diff(joints.times) > 0)
    assert joints.times[-1] <= hardware.clock.now() + 1e-9
    assert joints.values[:, ROLL].min() < np.radians(-18)
    np.testing.assert_allclose(joints.values[-1], create_rolled_pose(supervisor, 10), atol=ANGLE_TOLERANCE)


def test_multipoint_path_is_followed(hardware, supervisor):
    times = 0.04 * np.arange(1, 101)
    hardware.arm.follow(
        times, np.array([create_rolled_pose(supervisor, 15 * np.sin(np.pi * time / 2)) for time in times])
    )
    rolls = np.concatenate([supervisor.collect_samples(1.5)[0].values[:, ROLL] for _ in range(3)])
    assert rolls.argmax() < rolls.argmin()
    np.testing.assert_allclose([rolls.max(), rolls.min(), rolls[-1]], np.radians([15, -15, 0]), atol=np.radians(3))


def test_read_consumes_samples_and_ends_with_a_current_one(hardware, supervisor):
    first, request_time = hardware.arm.read(), hardware.clock.now()
    second = hardware.arm.read()
    assert second.times[0] > first.times[-1]
    assert second.times[-1] >= request_time


def test_new_move_replaces_running_move(hardware, supervisor):
    hardware.arm.follow(np.array([20.0]), create_rolled_pose(supervisor, -25)[None])
    hardware.arm.follow(np.array([0.5]), create_rolled_pose(supervisor, 10)[None])
    np.testing.assert_allclose(
        supervisor.collect_samples(1.5)[0].values[-1], create_rolled_pose(supervisor, 10), atol=ANGLE_TOLERANCE
    )


def test_halt_cancels_running_move(hardware, supervisor):
    hardware.arm.follow(np.array([6.0]), create_rolled_pose(supervisor, -30)[None])
    supervisor.wait_supervised(1.5)
    hardware.arm.halt()
    halted_angles = supervisor.collect_samples(0.3)[0].values[-1]
    assert np.radians(-25) < halted_angles[ROLL] < np.radians(-1)
    np.testing.assert_allclose(supervisor.collect_samples(1.5)[0].values[-1], halted_angles, atol=ANGLE_TOLERANCE)


def test_limp_arm_ignores_commands_and_stiffens_at_measured_angles(hardware, supervisor):
    stiff_angles = hardware.arm.read().values[-1]
    hardware.arm.set_stiffness(0.0)
    hardware.arm.follow(np.array([0.5]), create_rolled_pose(supervisor, -20)[None])
    limp_angles = supervisor.collect_samples(1.0)[0].values[-1]
    np.testing.assert_allclose(limp_angles, stiff_angles, atol=ANGLE_TOLERANCE)
    hardware.arm.set_stiffness(1.0)
    tolerance = ANGLE_TOLERANCE + JOINT_PLAY  # a link may cross from one end of its play to the other
    np.testing.assert_allclose(supervisor.collect_samples(0.5)[0].values[-1], limp_angles, atol=tolerance)


def test_freed_ball_is_measured_at_rest_position_and_not_caught(hardware, supervisor):
    hardware.operator.free_ball()
    joints, ball_measurements = supervisor.collect_samples(2.7)
    assert len(ball_measurements) > 15
    assert np.all(np.diff(ball_measurements.times) > 0)
    rest_position = compute_rest_positions(supervisor.geometry, joints.values[-1:])[0]
    positions = Geometry(RULES.rig, resolve().sim.range_bias).from_observer(ball_measurements.values)
    np.testing.assert_allclose(positions.mean(axis=0), rest_position, atol=0.025)
    assert not hardware.operator.confirm_win()


def test_derived_episode_equals_played_episode(hardware):
    game = Game(hardware, RULES, Stop())
    rollout = play_episode(game, create_random_actor(game.action_size, np.random.default_rng(0)), seed=0)
    derived = game.derive_episode(rollout.recording)
    assert len(derived) == len(rollout.episode) > 0
    np.testing.assert_array_equal(derived.observations, rollout.episode.observations)
    np.testing.assert_array_equal(derived.actions, rollout.episode.actions)


def test_rest_is_idempotent_and_leaves_arm_limp(hardware, supervisor):
    hardware.body.rest()
    hardware.body.rest()
    rest_angles = hardware.arm.read().values[-1]
    hardware.arm.follow(np.array([1.0]), (rest_angles + np.radians([0, 15, 0, 0, 0]))[None])
    np.testing.assert_allclose(supervisor.collect_samples(1.3)[0].values[-1], rest_angles, atol=ANGLE_TOLERANCE)
