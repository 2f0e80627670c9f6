"""The qi side of the virtual NAO: services that forward every call to the main process."""

import itertools
from collections.abc import Callable
from typing import Any

import qi

from .channel import Channel, Message


class Server:
    def __init__(self, channel: Channel) -> None:
        self._channel, self._request_ids = channel, itertools.count()
        self._promises: dict[int, Any] = {}
        self._sessions: list[Any] = []

    def serve_robot(self, robot: str, services: dict[str, list[str]]) -> int:
        """Serve `services`, which maps service names to method names, on 127.0.0.1. Return the port."""
        session = qi.Session()
        self._sessions.append(session)
        session.listenStandalone("tcp://127.0.0.1:0")
        for service, methods in services.items():
            members = {method: self._create_forwarder(robot, service, method) for method in methods}
            session.registerService(service, type(service, (), members)())
        return int(session.endpoints()[0].rpartition(":")[2])

    def complete_call(self, reply: Message) -> None:
        promise = self._promises.pop(reply["id"])
        if "error" in reply:
            promise.setError(reply["message"])
        else:
            promise.setValue(reply["value"])

    def _create_forwarder(self, robot: str, service: str, method: str) -> Callable[..., Any]:
        def forward_call(_self: object, *arguments: Any) -> Any:
            """Return a future: qi serializes a service's calls, and a stop must not queue behind a move."""
            request_id, promise = next(self._request_ids), qi.Promise()
            self._promises[request_id] = promise
            parameters = {"robot": robot, "service": service, "method": method, "arguments": arguments}
            self._channel.send_message({"id": request_id, "operation": "call_method", "parameters": parameters})
            return promise.future()

        return forward_call
