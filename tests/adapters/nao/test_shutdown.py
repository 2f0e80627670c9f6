"""Every exit path leaves a reachable robot crouched, with its motors off."""

import json
import os
import pty
import signal
import subprocess
import time

import pytest

from application.stop import Stop
from domain.errors import LinkError
from entrypoints import wiring
from entrypoints.cli.main import main
from tests.support.virtual_nao_server import AT_REST, ENVIRONMENT, NAOCUP

SETTING_FLAGS = ["--set=nao.countdown=2", "--set=nao.deadline=10"]


def start_moving_session(virtual_nao_server, stdin=subprocess.DEVNULL):
    move_count = len(virtual_nao_server.read_events("command"))
    command = [*NAOCUP, "doctor", "--move", *virtual_nao_server.flags, *SETTING_FLAGS]
    process = subprocess.Popen(command, stdin=stdin, stderr=subprocess.PIPE, text=True, env=ENVIRONMENT)
    while (
        sum(event["text"] == "learner" for event in virtual_nao_server.read_events("command")[move_count:]) < 2
    ):  # the legs are rising
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.05)
    return process


def test_repeated_signals_do_not_interrupt_the_rest(virtual_nao_server):
    process = start_moving_session(virtual_nao_server)
    for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGINT, signal.SIGINT):
        process.send_signal(number)
        time.sleep(0.1)
    _, stderr = process.communicate(timeout=60)
    assert process.returncode == 130
    assert virtual_nao_server.get_state()["learner"] == AT_REST, stderr


def test_ctrl_z_stops_and_does_not_suspend(virtual_nao_server):
    controller, terminal = pty.openpty()
    process = start_moving_session(virtual_nao_server, terminal)
    os.write(controller, b"\x1a")
    process.communicate(timeout=60)
    os.close(controller)
    os.close(terminal)
    assert process.returncode == 130
    assert virtual_nao_server.get_state()["learner"] == AT_REST


def test_watchdog_rests_the_robots_after_sigkill_and_rest_waits_for_it(virtual_nao_server, capsys):
    process = start_moving_session(virtual_nao_server)
    process.kill()
    assert any("Watchdog: naocup has exited with the motors on" in line for line in process.stderr)
    assert main(["rest", virtual_nao_server.flags[0], *SETTING_FLAGS]) == 0
    assert "Hands clear" not in capsys.readouterr().err  # `rest` had nothing left to move
    assert "Watchdog: the robots are at rest" in process.stderr.read()
    process.communicate()
    assert virtual_nao_server.get_state()["learner"] == virtual_nao_server.get_state()["observer"] == AT_REST


def test_driver_death_is_reported_and_a_new_driver_rests_the_robots(virtual_nao_server):
    def kill_driver_while_standing():
        with wiring.connect_robots(
            virtual_nao_server.resolve_settings("nao.countdown=2", "nao.deadline=10"), Stop()
        ) as (
            hardware,
            robots,
        ):
            hardware.body.stand()
            robots.learner.link.driver.kill()
            hardware.arm.read()

    with pytest.raises(LinkError, match="The qi driver process was killed by signal 9"):
        kill_driver_while_standing()
    assert virtual_nao_server.get_state()["learner"] == virtual_nao_server.get_state()["observer"] == AT_REST


def test_virtual_nao_exits_with_130_after_repeated_sigint():
    command = [*NAOCUP, "virtual-nao", "--learner-port=0", "--observer-port=0"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=ENVIRONMENT)
    assert "robots are up" in process.stdout.readline()
    while process.poll() is None:  # signals arrive in every phase of the shutdown
        process.send_signal(signal.SIGINT)
        time.sleep(0.005)
    assert process.communicate()[1].splitlines()[-1] == "Stopped."
    assert process.returncode == 130


@pytest.mark.parametrize("robot", ["learner", "observer"])
def test_dropped_link_is_reconnected_for_the_rest(virtual_nao_server, robot):
    def poll_until_disconnected():
        with wiring.hardware(virtual_nao_server.resolve_settings("nao.countdown=2"), Stop()) as (hardware, _):
            hardware.body.stand()
            virtual_nao_server.inject_fault(f"{robot} drop")
            for _ in range(1000):
                hardware.body.status()
                time.sleep(0.02)

    with pytest.raises(LinkError, match=f"{robot} at 127.0.0.1"):
        poll_until_disconnected()
    assert virtual_nao_server.get_state()["learner"] == virtual_nao_server.get_state()["observer"] == AT_REST


def test_successful_command_exits_without_native_output(virtual_nao_server):
    """qi's C++ threads can log or abort during interpreter shutdown. The driver shares this stderr."""
    command = [*NAOCUP, "rest", *virtual_nao_server.flags, *SETTING_FLAGS, "--json"]
    result = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=ENVIRONMENT, timeout=120
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert json.loads(result.stdout) == {"rested": ["learner", "observer"]}
