"""The robot commands, through the command line and the in-process virtual NAO."""

import json
import os
import struct
from unittest import mock

import numpy as np
import pytest

from application.game.supervisor import RobotSupervisor
from application.robot_operation import prompts
from application.robot_operation.conversation import Conversation
from application.stop import Stop
from domain.errors import StoppedError
from domain.game.joints import ROLL
from entrypoints import wiring
from entrypoints.cli.main import main
from entrypoints.jobs.robots import diagnose_robots
from entrypoints.jobs.training import train
from tests.support.fault_trials import skip_report
from tests.support.virtual_nao_server import AT_REST


def run_cli(capsys, *arguments, status=0):
    exit_status = main([*map(str, arguments), "--json"])
    captured = capsys.readouterr()
    assert exit_status == status, captured.err
    return json.loads(captured.out) if captured.out else captured.err


def test_doctor_reports_faults_without_powering_the_learner(virtual_nao, capsys):
    virtual_nao.inject_fault("observer flat", "decoy")
    motor_events = [event for event in virtual_nao.read_events("motors") if event["text"] == "learner"]
    result = run_cli(capsys, "doctor", *virtual_nao.flags, "--set=nao.observer_head_yaw_deg=15", status=1)
    failed = {check["name"]: check["detail"] for check in result["checks"] if not check["ok"]}
    assert not result["ok"]
    assert set(failed) == {"observer battery", "aim", "ball"}
    assert "right" in failed["aim"]
    assert [event for event in virtual_nao.read_events("motors") if event["text"] == "learner"] == motor_events


def test_gamepad_demonstration_is_recorded_after_a_redo(virtual_nao, capsys, tmp_path):
    os.mkfifo(device_path := tmp_path / "js0")
    descriptor = os.open(device_path, os.O_RDWR)
    os.write(descriptor, struct.pack("IhBB", 0, 32767, 2, 0))  # the left stick, fully to the right
    reviews, original_ask = [prompts.REDO, prompts.KEEP], Conversation.ask

    def ask(conversation, prompt):
        if prompt == prompts.IN_CUP:
            return prompts.YES
        return reviews.pop(0) if prompts.KEEP in prompt.answers else original_ask(conversation, prompt)

    flags = ["--backend=nao", *virtual_nao.flags, f"--set=nao.gamepad={device_path}", "--set=nao.demonstration_time=2"]
    with mock.patch.object(Conversation, "ask", ask):
        result = run_cli(capsys, "record", *flags, "--teacher=gamepad", "--episodes=1", "--out", tmp_path / "d.csv")
    os.close(descriptor)
    (recording,) = wiring.read_recordings(tmp_path / "d.csv")
    assert (result["episodes"], reviews, recording.origin) == (1, [], "virtual")
    assert np.degrees(recording.joints.values[[0, -1], ROLL]) == pytest.approx([0, -31], abs=1)
    assert virtual_nao.get_state()["learner"] == AT_REST


def test_robot_evaluation_has_a_fixed_plan_and_correctable_verdicts(virtual_nao, settings_with, capsys, tmp_path):
    assignments = ("training={episodes=0, pretraining_updates=0, film=false}", "game.max_steps=2")
    train(settings_with(*assignments), run := tmp_path / "run", report_writer=skip_report)
    capsys.readouterr()  # discards the training log
    command = ["evaluate", run, "--backend=nao", *virtual_nao.flags]
    evaluation = run_cli(capsys, *command, "--episodes=1")
    assert (evaluation["episodes"], evaluation["success_rate"], evaluation["attempts"][0]["note"]) == (
        1,
        0,
        "the operator",
    )
    assert "plan cannot change" in run_cli(capsys, *command, "--episodes=2", status=2)
    assert run_cli(capsys, "evaluate", run, "--correct", "1=caught")["corrected"] == [1]
    assert run_cli(capsys, *command)["success_rate"] == 1


@pytest.mark.parametrize("move", [False, True])
def test_doctor_checks_only_the_learner_when_the_operator_judges(virtual_nao, move):
    assignments = ("preset=power", "throw.judge=operator", 'nao.observer=""', "nao.countdown=2")
    diagnosis = diagnose_robots(virtual_nao.resolve_settings(*assignments), move=move)
    names = [check.name for check in diagnosis.checks]
    assert diagnosis.ok, diagnosis.checks
    assert {"learner services", "learner battery", "period"} <= set(names)
    assert not [name for name in names if name.startswith(("observer", "aim", "ball"))]
    assert ("RWristYaw response" in names) == move


def test_stop_request_halts_a_move_within_a_tenth_of_a_second(virtual_nao):
    settings, stop, clock = virtual_nao.resolve_settings("nao.countdown=2"), Stop(), virtual_nao.clock
    with wiring.hardware(settings, stop) as (hardware, _):
        hardware.body.stand()
        supervisor = RobotSupervisor(hardware, settings.rules, stop)
        hardware.arm.follow(np.array([2.0]), supervisor.compute_side_pose(supervisor.scaling.start_pose)[None])
        clock.schedule(0.7, stop.request)
        requested_at = clock.now() + 0.7
        with pytest.raises(StoppedError):
            supervisor.wait_supervised(2.0)
        assert clock.now() - requested_at < 0.1
        clock.wait_until(clock.now() + 0.2)
        halted_angles = virtual_nao.get_state()["arm"]
        clock.wait_until(clock.now() + 1.0)
        np.testing.assert_allclose(virtual_nao.get_state()["arm"], halted_angles, atol=np.radians(0.1))


def test_hand_demonstration_is_recorded_with_stamps_and_ends_with_let_go(virtual_nao, capsys, tmp_path):
    path = tmp_path / "demonstrations.csv"
    run_cli(capsys, "record", "--backend=nao", *virtual_nao.flags, "--episodes=1", "--out", path)
    (recording,) = wiring.read_recordings(path)
    assert recording.success
    assert np.all(np.diff(recording.ball_measurements.stamps) > 0)
    assert prompts.LET_GO in [event["text"] for event in virtual_nao.read_events("said")]
    assert prompts.LET_GO not in [event["text"] for event in virtual_nao.read_events("interrupted")]


def test_doctor_passes_every_check_on_the_default_rig(virtual_nao, capsys):
    result = run_cli(capsys, "doctor", "--move", *virtual_nao.flags)
    assert {"ball", "observer's pose"} <= {check["name"] for check in result["checks"] if check["ok"]}
