"""A connection to one robot through the driver process, with a timeout on every call."""

import itertools
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import attrs

from adapters.nao.address import Address
from adapters.nao.driver.channel import ErrorCode
from adapters.nao.driver_process import PendingReply, get_shared_driver
from adapters.nao.liveness import record_activity
from domain.errors import EpisodeCutError, LinkError

_CONNECT_TIMEOUT = 4.0  # s
_CONNECT_ATTEMPTS, _RETRY_DELAY = 20, 0.1  # NAOqi 2.1 drops up to a third of connection attempts
_POLL_INTERVAL = 0.02  # s
_WATCHDOG_EXPIRED = "naocup stalled with the motors on, so the driver's watchdog halted the robots."
_session_ids = itertools.count()


class RefusedError(EpisodeCutError):
    """The robot answered a call with an error."""


class UnsupportedError(RefusedError):
    """The robot's NAOqi version has no such service or method."""


@attrs.frozen
class Call:
    name: str
    reply: PendingReply

    @property
    def done(self) -> bool:
        return self.reply.received.is_set()


class Link:
    """A link stays broken after one timeout, because any later command would be based on outdated state."""

    def __init__(self, address: Address, call_timeout: float, connect_timeout: float = _CONNECT_TIMEOUT) -> None:
        self.address, self._call_timeout = address, call_timeout
        self.driver, self.session_id = get_shared_driver(), next(_session_ids)
        self.before_send: Callable[[], None] = lambda: None
        self._resolved_services: set[str] = set()
        self._failure_message: str | None = None
        try:
            self._open_session(connect_timeout)
            self.services = set(self.wait_for_result(Call("services", self._send_request("list_services"))))
        except BaseException:
            self.close()
            raise

    @property
    def is_broken(self) -> bool:
        return self._failure_message is not None

    def call(self, service: str, method: str, *arguments: object) -> Any:
        """Call `service.method` and return its result. `arguments` must be JSON types, not numpy's."""
        return self.wait_for_result(self.send_call(service, method, *arguments))

    def call_if_supported(self, service: str, method: str, *arguments: object) -> Any:
        """Return None if the service or method does not exist. Any other error is raised."""
        with suppress(UnsupportedError):
            return self.call(service, method, *arguments)

    def send_call(self, service: str, method: str, *arguments: object) -> Call:
        """Start a call. `wait_for_result` raises its errors, including that of a missing method."""
        self.check_connection()
        record_activity()
        self.before_send()
        if service not in self._resolved_services:
            self._resolve_service(service)
        reply = self._send_request("call_method", service=service, method=method, arguments=arguments)
        return Call(f"{service}.{method}", reply)

    def send_unchecked(self, service: str, method: str, *arguments: object) -> None:
        """Send a cancellation, even on a broken link: a stalled robot later executes all queued calls in order."""
        self.driver.send_notification(
            "call_method", session=self.session_id, service=service, method=method, arguments=arguments
        )

    def wait_for_result(self, call: Call, duration: float = 0.0, check_abort: Callable[[], None] | None = None) -> Any:
        """Return the result of `call`, which is expected to block for `duration` s. `check_abort` may raise."""
        # Intervals are counted, not timed, so that a pause of this process is not attributed to the robot.
        for _ in range(round((duration + self._call_timeout) / _POLL_INTERVAL)):
            record_activity()
            if call.reply.received.wait(_POLL_INTERVAL):
                if "error" in call.reply.message:
                    raise self._convert_error(call)
                return call.reply.message["value"]
            self.check_connection()
            if check_abort:
                check_abort()
        raise self._mark_unreachable(f"did not answer {call.name} within {duration + self._call_timeout:g} s")

    def check_connection(self) -> None:
        if self._failure_message:
            raise LinkError(self._failure_message)

    def close(self) -> None:
        self.driver.send_notification("close_session", session=self.session_id)

    def _send_request(self, operation: str, **parameters: object) -> PendingReply:
        return self.driver.send_request(operation, session=self.session_id, **parameters)

    def _open_session(self, timeout: float) -> None:
        end_time, reason = time.monotonic() + timeout, f"no answer in {timeout:g} s"
        for _ in range(_CONNECT_ATTEMPTS):
            record_activity(timeout)
            reply = self._send_request("connect", url=f"tcp://{self.address.text}")
            if not reply.received.wait(max(end_time - time.monotonic(), _RETRY_DELAY)):
                break
            if "error" not in reply.message:
                return
            reason = _get_first_line(reply.message["message"])
            if time.monotonic() >= end_time:
                break
            self.close()
            time.sleep(_RETRY_DELAY)
        raise LinkError(
            self.driver.exit_reason
            or f"Cannot reach the {self.address} ({reason}). Check the address, the robot's power and the network."
        )

    def _resolve_service(self, service: str) -> None:
        try:
            self.wait_for_result(Call(service, self._send_request("resolve_service", service=service)))
        except RefusedError as error:
            if service in self.services:
                raise
            raise UnsupportedError(f"The {self.address} has no service {service}.") from error
        self._resolved_services.add(service)

    def _convert_error(self, call: Call) -> EpisodeCutError:
        text = call.reply.message["message"]
        match call.reply.message["error"]:
            case ErrorCode.UNSUPPORTED:
                return UnsupportedError(f"The {self.address} has no method {call.name}.")
            case ErrorCode.DISCONNECTED:
                return self._mark_unreachable("has disconnected")
            case ErrorCode.WATCHDOG_EXPIRED:
                return self._mark_broken(_WATCHDOG_EXPIRED)
            case ErrorCode.DRIVER_EXITED:
                return self._mark_broken(text)
        return RefusedError(f"The {self.address} refused {call.name}: {_get_first_line(text)}")

    def _mark_unreachable(self, symptom: str) -> LinkError:
        return self._mark_broken(f"The {self.address} {symptom}. Check its power and the network.")

    def _mark_broken(self, message: str) -> LinkError:
        self._failure_message = self._failure_message or message
        return LinkError(self._failure_message)


def _get_first_line(text: str) -> str:
    return text.strip().partition("\n")[0]
