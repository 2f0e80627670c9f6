"""A qi session with one robot."""

import threading
from collections.abc import Callable
from typing import Any

import qi

from .channel import Channel, ErrorCode

_DISCONNECT_MARKERS = ("socket", "session closed")  # qi raises RuntimeError for every kind of failure


class Client:
    """The methods that take a `request_id` return immediately, and reply when the robot has answered."""

    def __init__(self, channel: Channel) -> None:
        self._channel, self._session = channel, qi.Session()
        self._proxies: dict[str, Any] = {}
        self.revoked = self._is_closed = False

    def connect(self, request_id: int, url: str) -> None:
        self._reply_when_done(request_id, self._session.connect(url, _async=True))

    def list_services(self, request_id: int) -> None:
        listing = self._session.services(_async=True)
        self._reply_when_done(request_id, listing, lambda services: [service["name"] for service in services])

    def resolve_service(self, request_id: int, service: str) -> None:
        lookup = self._session.service(service, _async=True)
        self._reply_when_done(request_id, lookup, lambda proxy: self._proxies.update({service: proxy}))

    def call_method(self, request_id: int | None, service: str, method: str, arguments: list[Any]) -> None:
        if not hasattr(self._proxies[service], method):
            self._channel.send_error(request_id, ErrorCode.UNSUPPORTED)
        else:
            self._reply_when_done(request_id, self.start_call(service, method, arguments))

    def start_call(self, service: str, method: str, arguments: list[Any]) -> Any:
        """Return the `qi.Future` of a call to a resolved service."""
        return getattr(self._proxies[service], method)(*arguments, _async=True)

    def report_error(self, request_id: int | None, error: Exception) -> None:
        # `isConnected` comes last: it blocks during a close, and blocked callbacks exhaust qi's thread pool.
        is_closed = self._is_closed or any(marker in str(error).lower() for marker in _DISCONNECT_MARKERS)
        code = ErrorCode.DISCONNECTED if is_closed or not self._session.isConnected() else ErrorCode.REFUSED
        self._channel.send_error(request_id, code, str(error))

    def close(self) -> None:
        """Fail all pending calls. qi's close blocks, so it runs off the thread that reads the heartbeats."""
        self._is_closed = True
        threading.Thread(target=self._session.close, daemon=True).start()

    def _reply_when_done(
        self, request_id: int | None, future: Any, convert: Callable[[Any], Any] = lambda value: value
    ) -> None:
        def send_reply(finished: Any) -> None:
            if self.revoked:  # a move that the watchdog has killed must not be reported as completed
                self._channel.send_error(request_id, ErrorCode.WATCHDOG_EXPIRED)
                return
            try:
                self._channel.send_value(request_id, convert(finished.value(0)))
            except Exception as error:
                self.report_error(request_id, error)

        future.addCallback(send_reply)
