"""The main process's end of the pipe to a driver process."""

import itertools
import os
import socket
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from adapters.nao.driver.channel import Channel, ErrorCode, Message
from adapters.nao.driver_environment import ensure_environment
from domain.errors import LinkError

RequestHandler = Callable[[Channel, Message], None]

_SCRIPT = Path(__file__).resolve().parent / "driver" / "__main__.py"
_START_TIMEOUT, _PING_TIMEOUT = 30.0, 5.0  # s
_PING_INTERVAL = 0.1  # s


class PendingReply:
    def __init__(self) -> None:
        self.received = threading.Event()
        self.message: Message = {}

    def set_response(self, message: Message) -> None:
        self.message = message
        self.received.set()


class Driver:
    """`handle_request` is called on the reader thread, with each call that a served robot receives."""

    def __init__(self, interpreter: Path, handle_request: RequestHandler | None = None) -> None:
        self._socket, child_socket = socket.socketpair()
        with child_socket:
            self.process = subprocess.Popen(
                [interpreter, "-I", _SCRIPT, str(child_socket.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[child_socket.fileno()],
                cwd="/",
                start_new_session=True,  # the terminal's signals must not reach it
            )
        self._channel, self._handle_request = Channel(self._socket), handle_request
        self._request_ids, self._lock = itertools.count(), threading.Lock()
        self._pending: dict[int, PendingReply] = {}
        self.exit_reason: str | None = None
        self._reader = threading.Thread(target=self._read_messages, name="driver-reader", daemon=True)
        self._reader.start()

    def send_request(self, operation: str, **parameters: object) -> PendingReply:
        request_id, reply = next(self._request_ids), PendingReply()
        with self._lock:
            if self.exit_reason:
                reply.set_response({"error": ErrorCode.DRIVER_EXITED, "message": self.exit_reason})
                return reply
            self._pending[request_id] = reply
        self._channel.send_message({"id": request_id, "operation": operation, "parameters": parameters})
        return reply

    def send_notification(self, operation: str, **parameters: object) -> None:
        self._channel.send_message({"id": None, "operation": operation, "parameters": parameters})

    def is_responsive(self, timeout: float) -> bool:
        reply = self.send_request("ping")
        # Intervals are counted, not timed, so that a pause of this process is not attributed to the driver.
        answered = any(reply.received.wait(_PING_INTERVAL) for _ in range(round(timeout / _PING_INTERVAL)))
        return answered and "error" not in reply.message

    def kill(self) -> None:
        """Kill the driver without a recovery, and wait until `handle_request` can no longer be called."""
        self.process.kill()
        self._reader.join()

    def close_after_fork(self) -> None:
        """Close a forked child's copy of the socket, which would hide the parent's exit from the driver."""
        with suppress(OSError):
            os.close(self._socket.detach())

    def _read_messages(self) -> None:
        for message in self._channel.receive_messages():
            if "operation" not in message:
                self._pending.pop(message["id"]).set_response(message)
            elif self._handle_request:
                self._handle_request(self._channel, message)
        status = self.process.wait()
        with self._lock:
            cause = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
            self.exit_reason = f"The qi driver process {cause}."
            for reply in self._pending.values():
                reply.set_response({"error": ErrorCode.DRIVER_EXITED, "message": self.exit_reason})
        self._socket.close()


def start_driver(handle_request: RequestHandler | None = None) -> Driver:
    for verify in (False, True):  # the cached environment may be damaged
        driver = Driver(ensure_environment(verify=verify), handle_request)
        if driver.is_responsive(_START_TIMEOUT):
            return driver
        driver.kill()
    raise LinkError(f"Cannot start the qi driver. {driver.exit_reason}")


_shared_driver: Driver | None = None
_shared_driver_lock = threading.Lock()


def get_shared_driver() -> Driver:
    """Return the driver for all links of this process. One that has exited or hangs is replaced."""
    global _shared_driver
    with _shared_driver_lock:
        if _shared_driver and not _shared_driver.is_responsive(_PING_TIMEOUT):
            _shared_driver.kill()
            _shared_driver = None
        _shared_driver = _shared_driver or start_driver()
        return _shared_driver


def _reset_after_fork() -> None:
    global _shared_driver, _shared_driver_lock
    if _shared_driver:
        _shared_driver.close_after_fork()
    _shared_driver, _shared_driver_lock = None, threading.Lock()


os.register_at_fork(after_in_child=_reset_after_fork)
