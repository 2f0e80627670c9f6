"""Safety monitoring during moves. The tests share one unattended session."""

import numpy as np
import pytest

from application.game.game import Game
from application.game.supervisor import RobotSupervisor
from application.stop import Stop
from domain.errors import BlockedError, DivergedError, EpisodeCutError, OverheatedError, StoppedError
from domain.game.joints import ROLL, WRIST
from entrypoints import wiring


@pytest.fixture(scope="module")
def session(shared_virtual_nao):
    settings = shared_virtual_nao.resolve_settings("nao.countdown=2", "nao.unattended=true")
    with wiring.hardware(settings, Stop()) as (hardware, world):
        assert world is None
        assert wiring.create_backend(settings).get_origin() == hardware.origin == "virtual"
        yield hardware, settings.rules


@pytest.fixture
def hardware(session, virtual_nao):
    hardware, _ = session
    hardware.body.stand()
    yield hardware
    virtual_nao.inject_fault("mend", "observer mend")
    hardware.clock.wait_until(hardware.clock.now() + 1.0)  # until the slow sensors have been read again


@pytest.fixture
def supervisor(session, hardware):
    supervisor = RobotSupervisor(hardware, session[1], Stop())
    supervisor.move_to(supervisor.scaling.start_pose, speed=1.0)
    return supervisor


def start_slow_move(hardware, supervisor, seconds):
    hardware.arm.follow(np.array([seconds]), supervisor.compute_side_pose(supervisor.scaling.start_pose)[None])


@pytest.mark.parametrize(
    ("fault", "error", "expected_text"),
    [
        ("touch front", StoppedError, "touch"),
        ("observer touch", StoppedError, "touch"),
        ("hot 76 LKneePitch", OverheatedError, "LKneePitch reached 76"),
        ("observer hot 77 HeadPitch", OverheatedError, "observer's HeadPitch"),
        ("flat 19", EpisodeCutError, "learner's battery"),
        ("observer flat", EpisodeCutError, "observer's battery"),
        ("observer fall", EpisodeCutError, "fallen"),
    ],
)
def test_fault_halts_the_move(virtual_nao, hardware, supervisor, fault, error, expected_text):
    start_slow_move(hardware, supervisor, 30.0)
    virtual_nao.inject_fault(fault)
    with pytest.raises(error, match=expected_text):
        supervisor.wait_supervised(20.0)
    assert hardware.arm.read().values[-1, ROLL] > np.radians(-15)
    assert_arm_is_stationary(hardware)


def assert_arm_is_stationary(hardware):
    hardware.clock.wait_until(hardware.clock.now() + 0.3)
    before = hardware.arm.read().values[-1]
    hardware.clock.wait_until(hardware.clock.now() + 1.5)
    np.testing.assert_allclose(hardware.arm.read().values[-1], before, atol=np.radians(0.1))


def test_blocked_joint_is_halted(virtual_nao, hardware, supervisor):
    virtual_nao.inject_fault("block RShoulderRoll")
    start_slow_move(hardware, supervisor, 3.0)
    with pytest.raises(BlockedError, match="RShoulderRoll"):
        supervisor.wait_supervised(5.0)
    virtual_nao.inject_fault("mend")
    assert_arm_is_stationary(hardware)


def test_temperature_reset_does_not_interrupt_a_move(virtual_nao, hardware, supervisor):
    start_slow_move(hardware, supervisor, 3.0)
    virtual_nao.inject_fault("mend")
    assert np.ptp(supervisor.collect_samples(2.0)[0].values, axis=0).max() > np.radians(5)


def test_target_is_clamped_and_nan_is_rejected(hardware, supervisor):
    target = supervisor.scaling.start_pose.copy()
    target[WRIST] = -9.0
    hardware.arm.follow(np.array([0.4]), target[None])
    assert np.degrees(supervisor.collect_samples(1.0)[0].values[-1, WRIST]) == pytest.approx(
        -104.5 - 1, abs=0.5
    )  # joint play
    hardware.arm.set_stiffness(1.0)  # holds the measured angles, which the fixture checks against the joint ranges
    with pytest.raises(DivergedError):
        hardware.arm.follow(np.array([0.4]), np.full((1, 5), np.nan))


def test_command_computed_before_a_stall_is_not_sent(virtual_nao, session, hardware):
    game, action = Game(hardware, session[1], Stop()), np.ones(3, np.float32)
    game.reset(0)
    move_count = len(virtual_nao.read_events("command"))
    hardware.clock.wait_until(hardware.clock.now() + 0.5)
    assert np.abs(game.step(action).action).max() < 0.5  # the stored action is the hold
    hardware.clock.wait_until(hardware.clock.now() + 6.0)
    with pytest.raises(EpisodeCutError, match="stalled"):
        game.step(action)
    assert len(virtual_nao.read_events("command")) == move_count


def test_event_log_records_limit_violations(shared_virtual_nao, session):
    """The `virtual_nao` fixture is not used, because it fails on any violation."""
    hardware, rules = session
    supervisor, before = RobotSupervisor(hardware, rules, Stop()), len(shared_virtual_nao.read_events("violation"))
    hardware.body.stand()
    supervisor.move_to(supervisor.scaling.start_pose, speed=1.0)
    supervisor.move_to(
        supervisor.scaling.start_pose
    )  # the log measures a step from any reading since the previous move began
    hardware.arm.follow(np.array([0.15]), (supervisor.scaling.start_pose + np.radians([15, 0, 0, 0, 45]))[None])
    supervisor.move_to(supervisor.scaling.start_pose, speed=1.0)
    assert [event["text"] for event in shared_virtual_nao.read_events("violation")[before:]] == [
        "RShoulderPitch was sent outside its range of play",
        "RWristYaw was sent further than one step",
    ]


def test_observer_displacement_shifts_ball_measurements(virtual_nao, supervisor):
    virtual_nao.inject_fault("free")
    before = supervisor.collect_samples(2.7)[1].values.mean(axis=0)
    virtual_nao.inject_fault("nudge 0 0.1 0")
    after = supervisor.collect_samples(2.7)[1].values.mean(axis=0)
    virtual_nao.inject_fault("nudge 0 -0.1 0")
    np.testing.assert_allclose(after - before, (0, -0.1, 0), atol=0.03)


@pytest.mark.parametrize("fault", ["blind", "stale"])
def test_lost_ball_gives_no_measurements(virtual_nao, supervisor, fault):
    virtual_nao.inject_fault(fault)
    supervisor.collect_samples(0.5)
    assert len(supervisor.collect_samples(1.5)[1]) == 0
