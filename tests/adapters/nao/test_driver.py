"""The pipe protocol and the watchdog, through real driver processes and qi, against a stub robot."""

import ast
import math
import queue
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, nullcontext
from pathlib import Path

import pytest

from adapters.nao import driver, driver_process, liveness, naoqi, watchdog
from adapters.nao.address import Address
from adapters.nao.driver.channel import Channel
from adapters.nao.link import Link, RefusedError, UnsupportedError
from adapters.nao.virtual.service import ServiceHost
from application.settings.nao import NaoSettings
from application.stop import Stop
from domain.errors import LinkError
from tests.support.virtual_nao_server import ENVIRONMENT

TIMEOUT = 60.0  # s; only a failing test waits this long
MEASURED_ANGLE = 0.25  # rad
HALT_CALLS = [
    ("kill", naoqi.ARM_JOINTS),
    ("set", naoqi.ARM_JOINTS, [MEASURED_ANGLE] * len(naoqi.ARM_JOINTS)),
    ("kill", naoqi.LEG_JOINTS),
    ("set", naoqi.LEG_JOINTS, [MEASURED_ANGLE] * len(naoqi.LEG_JOINTS)),
]
GUARDED_PROGRAM = """
import sys
from adapters.nao import watchdog
from adapters.nao.address import Address
from adapters.nao.link import Link
from application.settings.nao import NaoSettings
from application.stop import Stop

link = Link(Address("learner", "127.0.0.1", int(sys.argv[1])), 60)
watchdog._MINIMUM_TIMEOUT, watchdog._HEARTBEAT_INTERVAL = 2.0, 0.05
watchdog.Watchdog(lambda: (link,), ["echo"], NaoSettings(deadline=0.5), Stop()).attach_link(link)
for line in sys.stdin:
    print(link.call("ALMotion", "echoValue", line.strip()), flush=True)
"""


class StubMotion:
    def __init__(self):
        self.calls, self.move = queue.SimpleQueue(), Future()

    def echo_value(self, value):
        return value

    def raise_error(self):
        raise RuntimeError("motor fault")

    def start_move(self):
        self.move = Future()
        return self.move

    def get_angles(self, joints, _use_sensors):
        return [MEASURED_ANGLE] * len(joints)

    def set_angles(self, joints, angles, _speed):
        self.calls.put(("set", joints, angles))

    def kill_tasks_using_resources(self, joints):
        self.calls.put(("kill", joints))
        if not self.move.done():
            self.move.set_result(None)


@pytest.fixture(scope="module")
def host():
    with closing(ServiceHost(nullcontext)) as host:
        yield host


@pytest.fixture
def motion():
    return StubMotion()


@pytest.fixture
def address(host, motion, request):
    return Address("learner", "127.0.0.1", host.serve_robot(request.node.name, {"ALMotion": motion}))


@pytest.fixture
def link(address):
    with closing(Link(address, TIMEOUT, TIMEOUT)) as link:
        yield link


def receive_halt_calls(motion):
    return [motion.calls.get(timeout=TIMEOUT) for _ in HALT_CALLS]


def test_driver_imports_only_qi_and_the_standard_library():
    modules = set()
    for path in Path(driver.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(), feature_version=(3, 11))):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.level != 1:
                modules.add(node.module or "..")
    assert {module.partition(".")[0] for module in modules} - sys.stdlib_module_names == {"qi"}


def test_channel_discards_an_incomplete_last_line():
    sender, receiver = socket.socketpair()
    with receiver:
        with sender:
            sender.sendall(b'{"id": 1}\n{"id": 2}\n{"id"')
        assert list(Channel(receiver).receive_messages()) == [{"id": 1}, {"id": 2}]


def test_values_keep_their_types(link):
    value = [None, 7, 0.1, math.inf, True, "é\n", [], {"key": [[1.0, 2]]}, "x" * 300_000]
    assert repr(link.call("ALMotion", "echoValue", value)) == repr(value)


def test_call_if_supported_ignores_only_a_missing_service_or_method(link):
    assert link.call_if_supported("ALMissing", "echoValue", 1) is None
    assert link.call_if_supported("ALMotion", "missingMethod") is None
    with pytest.raises(UnsupportedError):
        link.call("ALMotion", "missingMethod")
    with pytest.raises(RefusedError, match="motor fault"):
        link.call_if_supported("ALMotion", "raiseError")
    assert not link.is_broken


def test_blocking_call_does_not_delay_later_calls(link):
    move = link.send_call("ALMotion", "startMove")
    assert link.call("ALMotion", "echoValue", 1) == 1
    assert not move.done
    link.send_unchecked("ALMotion", "killTasksUsingResources", [])
    assert link.wait_for_result(move) is None


def test_call_timeout_breaks_the_link(link):
    move = link.send_call("ALMotion", "startMove")
    with pytest.raises(LinkError, match=r"did not answer ALMotion\.startMove"):
        link.wait_for_result(move, duration=0.1 - TIMEOUT)
    with pytest.raises(LinkError):
        link.call("ALMotion", "echoValue", 1)


def test_connect_timeout_names_the_address():
    with socket.create_server(("127.0.0.1", 0)) as silent_server:
        port = silent_server.getsockname()[1]
        with pytest.raises(LinkError, match=rf"learner at 127.0.0.1:{port} \(no answer in 0.3 s"):
            Link(Address("learner", "127.0.0.1", port), call_timeout=1, connect_timeout=0.3)


def test_links_share_a_driver_that_ignores_terminal_signals(link, address):
    for number in (signal.SIGINT, signal.SIGHUP):
        link.driver.process.send_signal(number)
    with closing(Link(address, TIMEOUT, TIMEOUT)) as second_link:
        assert second_link.driver is link.driver


def test_hung_driver_is_replaced_and_its_pending_calls_fail(link, address, monkeypatch):
    move = link.send_call("ALMotion", "startMove")
    link.driver.process.send_signal(signal.SIGSTOP)
    monkeypatch.setattr(driver_process, "_PING_TIMEOUT", 0.2)
    with closing(Link(address, TIMEOUT, TIMEOUT)) as new_link:
        assert new_link.call("ALMotion", "echoValue", 1) == 1
    with pytest.raises(LinkError, match="driver process was killed by signal 9"):
        link.wait_for_result(move)


def test_sigstop_halts_the_robot_and_revokes_the_link_but_a_short_pause_does_not(address, motion):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-c", GUARDED_PROGRAM, str(address.port)]
    with subprocess.Popen(command, text=True, bufsize=1, env=ENVIRONMENT, **pipes) as process:
        for pause in (0.2, 0.0):
            process.stdin.write("ping\n")
            assert process.stdout.readline() == "ping\n"
            assert motion.calls.empty()
            process.send_signal(signal.SIGSTOP)
            if pause:
                threading.Event().wait(pause)
                process.send_signal(signal.SIGCONT)
        try:
            assert receive_halt_calls(motion) == HALT_CALLS
        finally:
            process.send_signal(signal.SIGCONT)
        output, errors = process.communicate("ping\n")
    assert output == ""
    assert "LinkError: naocup stalled with the motors on" in errors


def test_hung_control_loop_fails_its_move_and_new_sessions_wait_for_the_rest(link, motion, monkeypatch, tmp_path):
    monkeypatch.setattr(watchdog, "_MINIMUM_TIMEOUT", 0.0)
    monkeypatch.setattr(liveness.ControlLoopMonitor, "is_alive", lambda _: False)
    move, gate = link.send_call("ALMotion", "startMove"), tmp_path / "gate"
    rest_command = ["sh", "-c", f'until [ -e "{gate}" ]; do sleep 0.02; done; echo $0 > "{tmp_path}/rested"']
    with closing(watchdog.Watchdog(lambda: (link,), rest_command, NaoSettings(deadline=0.5), Stop())):
        assert receive_halt_calls(motion) == HALT_CALLS
        with pytest.raises(LinkError, match="watchdog halted"):
            link.wait_for_result(move)
        watchdog.wait_for_recovery(link.address, lambda _: gate.touch())
    assert (tmp_path / "rested").read_text() == "learner\n"


@pytest.mark.parametrize(
    ("behavior", "expected_seconds"),
    [("blocked", 5), ("computing", 120), ("sampling", 5), ("waiting", None), ("checking_stop", None)],
)
def test_monitor_detects_a_hung_control_loop(monkeypatch, behavior, expected_seconds):
    now, stop = 0.0, Stop()
    monkeypatch.setattr(liveness, "time", type("FakeTime", (), {"monotonic": lambda: now}))
    monkeypatch.setattr(liveness, "_last_activity", None)
    monkeypatch.setattr(liveness, "_read_cpu_ticks", lambda _: now if behavior == "computing" else 0)
    monitor, hung_at = liveness.ControlLoopMonitor(stop, busy_timeout=120), None
    liveness.record_activity(1000 if behavior == "waiting" else 0)
    while now < 200 and hung_at is None:
        now += 0.25
        if behavior == "checking_stop":
            stop.check()
        elif behavior == "sampling":
            sampler = threading.Thread(target=liveness.record_activity, name=liveness.SAMPLER_THREAD_NAME)
            sampler.start()
            sampler.join()
        hung_at = None if monitor.is_alive() else now
    assert hung_at == (expected_seconds and pytest.approx(expected_seconds, abs=0.5))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_cpu_ticks_are_read_per_thread():
    with ThreadPoolExecutor(1) as executor:
        idle_thread_id = executor.submit(threading.get_native_id).result()
        assert liveness._read_cpu_ticks(idle_thread_id) < liveness._read_cpu_ticks(threading.get_native_id())


def test_closing_a_link_with_pending_calls_does_not_block_heartbeats(link):
    """A blocked driver reads no heartbeats, so that its watchdog would mistake a frozen robot for a stall."""
    moves = [link.send_call("ALMotion", "startMove") for _ in range(200)]
    link.call("ALMotion", "echoValue", 1)
    link.close()
    assert link.driver.is_responsive(timeout=3.0)
    assert all(move.reply.received.wait(3.0) for move in moves)
    assert {move.reply.message["error"] for move in moves} == {"disconnected"}
