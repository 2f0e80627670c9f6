"""The adapter's postures and its stiffness and fall monitoring, against the behaviour documented for a real NAO."""

import json
import re
import signal
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from adapters.nao.link import RefusedError
from adapters.nao.naoqi import LEG_JOINTS
from application.game.game import Game
from application.game.supervisor import RobotSupervisor
from application.robot_operation import prompts
from application.robot_operation.motion_checks import run_motion_checks
from application.rollout import play_episode
from application.settings.structuring import unstructure_settings
from application.stop import Stop
from domain.errors import BlockedError, EpisodeCutError, InputError, OverheatedError, RunError
from domain.game.joints import ROLL, WRIST
from domain.game.legs import PITCH_JOINTS, STANDING
from entrypoints import wiring
from entrypoints.cli.main import main
from entrypoints.recovery import run_recovery
from tests.support.lockstep import LocalCall, LocalLink
from tests.support.virtual_nao_server import AT_REST

COUNTDOWN = "nao.countdown=2"
JOINT_PLAY_DEG = 1.0  # of the default rig
SIDEWAYS_JOINTS = ["LHipYawPitch", "LHipRoll", "LAnkleRoll", "RHipRoll", "RAnkleRoll"]


@contextmanager
def open_standing_robot(server, *assignments):
    """Yield a standing session's hardware and rules. Without `assignments`, the observer is not connected."""
    settings = server.resolve_settings(COUNTDOWN, *(assignments or ("preset=power", "throw.judge=operator")))
    with wiring.hardware(settings, Stop()) as (hardware, _):
        hardware.body.stand()
        yield hardware, settings.rules


def run_rest(server, *flags):
    return main(["rest", server.flags[0], f"--set={COUNTDOWN}", *flags])


def get_motion(server):
    return server.services["learner"]["ALMotion"]


def read_angles(server, joints):
    return np.array(get_motion(server).get_angles(joints, True))


@pytest.fixture
def server(virtual_nao):
    """Rest the learner after the test."""
    yield virtual_nao
    virtual_nao.inject_fault("mend")
    assert run_rest(virtual_nao) == 0


@pytest.mark.parametrize("fault", ["life", "splay"])
def test_rest_aligns_unclamped_feet_and_balances_the_torso(server, fault):
    server.inject_fault(fault)
    sentence_count = len(server.read_events("said"))
    assert run_rest(server) == 0
    np.testing.assert_allclose(read_angles(server, SIDEWAYS_JOINTS), 0, atol=0.01)
    np.testing.assert_allclose(read_angles(server, ["LHipPitch", "RHipPitch"]), -0.85, atol=0.01)
    sentences = [event["text"] for event in server.read_events("said")[sentence_count:]]
    assert sentences.index(prompts.UNCLAMP_FEET.text) < sentences.index(prompts.CLAMP_FEET.text)


def test_unattended_session_does_not_turn_clamped_feet(server):
    server.inject_fault("splay")
    with pytest.raises(RunError, match="Unclamp"), open_standing_robot(server, "nao.unattended=true"):
        pass
    assert run_rest(server, "--unattended") == 1
    assert read_angles(server, ["LHipYawPitch"]) == pytest.approx([-0.25])
    assert server.get_state()["learner"] == AT_REST


def test_squat_is_not_distorted_by_the_limp_left_arm(server):
    with open_standing_robot(server):
        pass
    np.testing.assert_allclose(read_angles(server, ["LHipPitch", "RHipPitch"]), -0.85, atol=0.01)
    reflexes = {event["text"]: event["on"] for event in server.read_events("reflex") if event["robot"] == "learner"}
    assert all(reflexes[f"collision protection of {arm}"] for arm in ("LArm", "RArm"))


@pytest.mark.parametrize("joint", ["RShoulderRoll", "LKneePitch"])
def test_loss_of_stiffness_cuts_the_episode(server, joint):
    def select_action(_observation):
        server.inject_fault(f"limp {joint}")
        return np.zeros(3, np.float32)

    with open_standing_robot(server, "game.max_steps=8") as (hardware, rules):
        rollout = play_episode(Game(hardware, rules, Stop()), select_action, seed=0)
        server.inject_fault("mend")
    assert rollout.recording.cut
    assert f"{joint} lost its stiffness" in str(rollout.cut_by)
    assert server.get_state()["learner"] == AT_REST


def test_loss_of_stiffness_from_heat_is_reported_as_overheating(server):
    with open_standing_robot(server) as (hardware, rules):
        supervisor = RobotSupervisor(hardware, rules, Stop())
        for _ in range(5):  # at each phase of the slower temperature polling
            server.inject_fault("hot 90")
            with pytest.raises(OverheatedError):  # noqa: PT012
                for _ in range(100):
                    supervisor.wait_supervised(0.01)
            server.inject_fault("mend")
            hardware.arm.set_stiffness(1.0)
            hardware.body.status()
            hardware.clock.wait_until(hardware.clock.now() + 0.6)


def test_fall_reflex_at_a_small_tilt_ends_only_its_own_session(server):
    with pytest.raises(EpisodeCutError, match="has fallen"), open_standing_robot(server) as (hardware, rules):  # noqa: PT012
        server.inject_fault("reflex")
        RobotSupervisor(hardware, rules, Stop()).wait_supervised(1.0)
    assert not server.get_state()["learner"]["motors_on"]
    server.inject_fault("mend")
    with open_standing_robot(server) as (hardware, _):  # the events are still set in ALMemory
        assert not hardware.body.status().fallen


@pytest.mark.parametrize(("gap_deg", "expected_ok"), [(3.2, True), (4.7, False)])
def test_doctor_reports_the_gap_and_fails_near_the_block_limit(server, gap_deg, expected_ok):
    server.inject_fault(f"deadband {gap_deg - JOINT_PLAY_DEG}")
    with open_standing_robot(server) as (hardware, rules):
        checks = list(run_motion_checks(hardware, rules, Stop(), attended=True, has_tracker=False))
    assert [check.ok for check in checks] == [expected_ok] * 3
    gaps_deg = [float(re.search(r"ends (\S+)°", check.detail)[1]) for check in checks]
    assert gaps_deg == pytest.approx([gap_deg] * 3, abs=0.2)


@pytest.mark.parametrize(("gap_deg", "is_blocked"), [(7, False), (10, True)])
def test_legs_have_a_wider_block_limit(server, gap_deg, is_blocked):
    with open_standing_robot(server) as (hardware, _):
        get_motion(server).set_angles(["LHipRoll"], [np.radians(6.5)], 1.0)  # where the dead band will keep it
        hardware.clock.wait_until(hardware.clock.now() + 0.1)
        server.inject_fault(f"deadband 0 {gap_deg}")
        if is_blocked:
            with pytest.raises(BlockedError, match=r"Pitch (is blocked|stopped)"):
                hardware.body.rest()
            assert server.get_state()["learner"]["motors_on"]
            server.inject_fault("mend")
        else:
            hardware.body.rest()
    assert server.get_state()["learner"] == AT_REST


def test_moves_stay_below_the_no_load_speed(server):
    with open_standing_robot(server) as (hardware, rules):
        supervisor = RobotSupervisor(hardware, rules, Stop())
        path = np.tile(supervisor.scaling.start_pose, (2, 1))
        path[1, [ROLL, WRIST]] = np.radians([-30, 60])
        hardware.arm.follow(np.array([0.5, 0.51]), path)
        tolerance = 0.01 + np.radians(JOINT_PLAY_DEG)
        np.testing.assert_allclose(supervisor.collect_samples(1.5)[0].values[-1], path[1], atol=tolerance)


def test_step_beyond_the_no_load_speed_is_refused_only_on_a_robot(server):
    settings, move_count = (
        server.resolve_settings("game.arm.RShoulderRoll.step_deg=40"),
        len(server.read_events("command")),
    )
    with pytest.raises(InputError, match=r"step_deg = 40 .* at most 34"), wiring.hardware(settings, Stop()):
        pass
    assert len(server.read_events("command")) == move_count


@pytest.mark.parametrize(
    ("fault", "message", "motors_on"),
    [
        ("block RShoulderPitch", "not parked. RShoulderPitch is blocked", False),
        ("limp RWristYaw", "not parked. RWristYaw has no stiffness", False),
        ("limp RKneePitch", "motors stay on. RKneePitch has no stiffness", True),
    ],
)
def test_failed_rest_exits_with_1_and_names_the_joint(server, capsys, monkeypatch, fault, message, motors_on):
    with monkeypatch.context() as crash:
        crash.setattr("adapters.nao.controlled_robot.ControlledRobot.rest", lambda *_: None)
        with open_standing_robot(server):
            server.inject_fault(fault)
    assert run_rest(server) == 1
    output = capsys.readouterr()
    assert message in output.err
    assert "motors off" not in output.out
    assert server.get_state()["learner"]["motors_on"] == motors_on
    assert "8 s" in output.err
    assert "twice" not in output.err


def test_failed_parking_fails_a_session_that_had_no_other_error(server):
    with pytest.raises(RunError, match="could not be rested"), open_standing_robot(server):
        server.inject_fault("block RShoulderPitch")


def test_refused_reflex_call_is_reported_after_the_robot_has_rested(server, monkeypatch):
    refusal = mock.Mock(side_effect=RuntimeError("busy"))
    with (
        monkeypatch.context() as patches,
        pytest.raises(RunError, match="setBreathEnabled"),
        open_standing_robot(server),
    ):
        patches.setattr(get_motion(server), "set_breath_enabled", refusal)
    assert server.get_state()["learner"] == AT_REST


def test_refused_sampler_call_does_not_prevent_the_rest(server, monkeypatch):
    battery = server.services["learner"]["ALBattery"]
    with open_standing_robot(server) as (hardware, _), monkeypatch.context() as patches:
        patches.setattr(battery, "get_battery_charge", mock.Mock(side_effect=RuntimeError("busy")))
        hardware.clock.wait_until(hardware.clock.now() + 3)
        with pytest.raises(RefusedError, match="getBatteryCharge"):
            hardware.body.status()
    assert server.get_state()["learner"] == AT_REST


def test_keyboard_interrupt_before_the_rest_starts_does_not_skip_it(server, monkeypatch):
    with monkeypatch.context() as patches:
        patches.setattr("adapters.nao.robots.defer_signals", mock.Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt), open_standing_robot(server):
            pass
    assert server.get_state()["learner"] == AT_REST


def test_signal_during_the_rest_is_handled_after_it(server):
    states = []
    previous_handler = signal.signal(signal.SIGTERM, lambda *_: states.append(server.get_state()["learner"]))
    try:
        with open_standing_robot(server):
            server.clock.schedule(0.5, lambda: signal.raise_signal(signal.SIGTERM))
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    assert states == [AT_REST]


def test_receipt_of_a_refused_move_raises(server, monkeypatch):
    with open_standing_robot(server) as (hardware, _), monkeypatch.context() as patches:
        patches.setattr(get_motion(server), "angle_interpolation", mock.Mock(side_effect=RuntimeError("too fast")))
        receipt = hardware.arm.follow(np.array([0.15]), hardware.arm.read().values[-1:])
        with pytest.raises(RefusedError, match="too fast"):
            receipt.was_sent()


def test_stand_detects_autonomous_life_on_a_standing_robot(server):
    with open_standing_robot(server, "nao.unattended=true", server.flags[1].replace("--", "nao.")) as (hardware, _):
        server.inject_fault("life")
        with pytest.raises(RunError, match="Autonomous Life"):
            hardware.body.stand()
        server.services["learner"]["ALAutonomousLife"]._robot.life = "disabled"


def test_recovery_rests_a_learner_whose_autonomous_life_was_enabled(server, monkeypatch, capfd):
    with monkeypatch.context() as crash:
        crash.setattr("adapters.nao.controlled_robot.ControlledRobot.rest", lambda *_: None)
        with open_standing_robot(server):
            server.inject_fault("life")
    settings = server.resolve_settings(COUNTDOWN)
    assert run_recovery(json.dumps(unstructure_settings(settings)), "learner") == 1
    assert "Autonomous Life is on" in capfd.readouterr().err
    assert server.get_state()["learner"] == AT_REST


def test_emergency_advice_in_the_docs_is_the_long_press():
    text = (Path(__file__).parents[3] / "docs" / "first-day.md").read_text(encoding="utf-8")
    (row,) = (line for line in text.splitlines() if line.startswith("| Release the motors"))
    assert "8 s" in row
    assert "Alive by default" in text


def stall_link(clock, duration, *, delays_requests):
    """Delay the next two calls and any cancellation, or only their replies, by `duration` s. The order is kept."""
    send, queue, patches = LocalLink.send_call, [], pytest.MonkeyPatch()

    def send_delayed(link, *arguments):
        future, call = Future(), None if delays_requests else send(link, *arguments)
        queue.append((future, lambda: call or send(link, *arguments)))
        return LocalCall("delayed", future)

    def deliver_calls():
        patches.undo()
        for future, get_call in queue:
            get_call().future.add_done_callback(lambda done, future=future: future.set_result(done.result()))

    patches.setattr(LocalLink, "send_call", lambda *arguments: (send_delayed if len(queue) < 2 else send)(*arguments))
    patches.setattr(LocalLink, "send_unchecked", send_delayed)
    clock.schedule(duration, deliver_calls)


@pytest.mark.parametrize("delays_requests", [True, False])
def test_receipt_distinguishes_a_withdrawn_step_from_a_late_reply(server, delays_requests):
    with open_standing_robot(server) as (hardware, rules):
        target = RobotSupervisor(hardware, rules, Stop()).scaling.start_pose + np.radians([0, 10, 0, 0, 0])
        stall_link(server.clock, 0.6, delays_requests=delays_requests)
        receipt = hardware.arm.follow(np.array([0.15]), target[None])
        hardware.arm.read()
        assert receipt.was_sent() == (not delays_requests)
        hardware.clock.wait_until(hardware.clock.now() + 0.5)
        roll_deg = np.degrees(hardware.arm.read().values[-1, ROLL])
        assert roll_deg == pytest.approx(0 if delays_requests else 10, abs=1 + JOINT_PLAY_DEG)


def test_step_delayed_by_the_previous_moves_cancellation_is_dropped(server, monkeypatch):
    with open_standing_robot(server) as (hardware, rules), monkeypatch.context() as patches:
        start_pose, motion = RobotSupervisor(hardware, rules, Stop()).scaling.start_pose, get_motion(server)
        hardware.arm.follow(np.array([2.0]), start_pose[None])
        kill_tasks, move_count = motion.kill_tasks_using_resources, len(server.read_events("command"))

        def kill_tasks_slowly(names):
            server.clock.time += 0.2
            kill_tasks(names)

        patches.setattr(motion, "kill_tasks_using_resources", kill_tasks_slowly)
        assert not hardware.arm.follow(np.array([0.15]), start_pose[None]).was_sent()
        assert len(server.read_events("command")) == move_count


def test_standing_learner_with_turned_out_feet_crouches_only_after_confirmation(server, capsys):
    server.inject_fault("splay")
    motion = get_motion(server)
    motion.stiffness_interpolation(LEG_JOINTS, 1.0, 0.5)
    motion.set_angles(list(PITCH_JOINTS), np.tile(STANDING, 2).tolist(), 0.2)
    server.clock.wait_until(server.clock.now() + 2.0)
    initial_angles = read_angles(server, LEG_JOINTS)
    assert run_rest(server, "--unattended") == 1
    assert "stands with its feet turned out" in capsys.readouterr().err
    np.testing.assert_array_equal(read_angles(server, LEG_JOINTS), initial_angles)
    assert server.get_state()["learner"] == {"motors_on": True, "crouched": False}
    assert run_rest(server) == 0
    assert server.get_state()["learner"] == AT_REST


def test_rest_fails_if_autonomous_life_was_enabled_during_the_session(server):
    with pytest.raises(RunError, match=r"could not be rested.*Autonomous Life is on"), open_standing_robot(server):
        server.inject_fault("life")


def test_rest_fails_if_a_motor_stays_on(server, monkeypatch):
    with (  # noqa: PT012
        monkeypatch.context() as patches,
        pytest.raises(RunError, match="motors are still on"),
        open_standing_robot(server),
    ):
        get_motion(server).stiffness_interpolation(["HeadYaw"], 1.0, 0.5)
        patches.setattr(get_motion(server), "set_stiffnesses", lambda *_: None)
