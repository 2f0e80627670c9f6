"""Executes the main process's recovery plan when that process exits or its heartbeats stop."""

import fcntl
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any, TypedDict

from .client import Client

_TICK_INTERVAL = 0.1  # s
_CALL_TIMEOUT_MS = 1000
_COMMAND_TIMEOUT = 180.0  # s


class PlannedCall(TypedDict):
    session: int
    service: str
    method: str
    arguments: list[Any]  # an argument that is itself a PlannedCall is replaced with its result


class RecoveryPlan(TypedDict):
    timeout: float  # s without a heartbeat
    sessions: list[int]  # revoked first, so that a main process that resumes cannot move the robots
    halt_calls: list[PlannedCall]
    rest_command: list[str]  # may be empty
    environment: dict[str, str]  # added to that of `rest_command`
    lock_paths: list[str]  # held with a shared flock until `rest_command` exits


class Watchdog:
    def __init__(self, plan: RecoveryPlan, revoke_sessions: Callable[[Sequence[int]], dict[int, Client]]) -> None:
        self._plan, self._revoke_sessions = plan, revoke_sessions
        self._tick_count, self._cancelled, self._wakeup = 0, False, threading.Event()
        self._thread = threading.Thread(target=self._monitor_heartbeats)
        self._thread.start()

    def reset_timer(self) -> None:
        self._tick_count = 0

    def cancel_timer(self) -> None:
        """A recovery that has started continues."""
        self._cancelled = True
        self._wakeup.set()

    def trigger_recovery(self) -> None:
        self._wakeup.set()

    def _monitor_heartbeats(self) -> None:
        # Ticks are counted, not timed, so that a pause of the whole computer is not attributed to the main process.
        while self._tick_count * _TICK_INTERVAL < self._plan["timeout"] and not self._wakeup.wait(_TICK_INTERVAL):
            self._tick_count += 1
        if not self._cancelled:
            self._recover_robots(self._plan, "has exited" if self._wakeup.is_set() else "has stalled")

    def _recover_robots(self, plan: RecoveryPlan, cause: str) -> None:
        with ExitStack() as stack:
            lock_descriptors = []
            for path in plan["lock_paths"]:
                with suppress(OSError):  # a read-only or full disk must not prevent the recovery
                    lock_file = stack.enter_context(open(path, "a"))
                    fcntl.flock(lock_file, fcntl.LOCK_SH)
                    lock_descriptors.append(lock_file.fileno())
            clients = self._revoke_sessions(plan["sessions"])
            for call in plan["halt_calls"]:
                with suppress(KeyError, AttributeError, RuntimeError):
                    _execute_call(call, clients)
            _print_message(f"Watchdog: naocup {cause} with the motors on. Motion is halted.")
            if not (plan["rest_command"] and _run_rest_command(plan, lock_descriptors)):
                _print_message("\aWatchdog: THE ROBOTS ARE NOT AT REST. Go to them, and run `naocup rest`.")


def _execute_call(call: Any, clients: dict[int, Client]) -> Any:
    arguments = [_execute_call(value, clients) if isinstance(value, dict) else value for value in call["arguments"]]
    return clients[call["session"]].start_call(call["service"], call["method"], arguments).value(_CALL_TIMEOUT_MS)


def _run_rest_command(plan: RecoveryPlan, lock_descriptors: list[int]) -> bool:
    """Run `plan["rest_command"]`, and return whether it exited with status 0."""
    environment = os.environ | plan["environment"]
    try:
        subprocess.run(
            plan["rest_command"], env=environment, pass_fds=lock_descriptors, timeout=_COMMAND_TIMEOUT, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return False
    return True


def _print_message(text: str) -> None:
    """Write `text` to stderr without blocking or raising: it may be a full pipe or a closed terminal."""

    def write_line() -> None:
        with suppress(OSError):
            os.write(sys.stderr.fileno(), f"{text}\n".encode())

    writer = threading.Thread(target=write_line, daemon=True)
    writer.start()
    writer.join(_TICK_INTERVAL)
