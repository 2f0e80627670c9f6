"""Serves plain objects as qi services through a driver process. Their calls are serialized on the world's lock."""

import functools
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import Any

from adapters.nao.driver.channel import Channel, ErrorCode, Message
from adapters.nao.driver_process import start_driver
from domain.errors import RunError

WorldLock = Callable[[], AbstractContextManager[None]]  # locks the world, and advances it to the current time

_LISTEN_TIMEOUT = 30.0  # s


class ServiceHost:
    """A method returns a JSON value, or a `Future` of one if the call blocks."""

    def __init__(self, lock_world: WorldLock) -> None:
        self._lock_world = lock_world
        self._methods: dict[str, dict[str, dict[str, Callable[..., Any]]]] = {}  # by robot, service and NAOqi name
        self._driver = start_driver(self._handle_request)

    def serve_robot(self, robot: str, services: Mapping[str, object]) -> int:
        """Serve public methods under their NAOqi names, `get_angles` as `getAngles`. Return the port."""
        self._methods[robot] = {name: _find_public_methods(service) for name, service in services.items()}
        names = {service: list(methods) for service, methods in self._methods[robot].items()}
        reply = self._driver.send_request("serve_robot", robot=robot, services=names)
        if not reply.received.wait(_LISTEN_TIMEOUT) or "error" in reply.message:
            raise RunError(f"Cannot serve the virtual {robot}: {reply.message.get('message', 'timeout')}")
        return int(reply.message["value"])

    def check_driver(self) -> None:
        if self._driver.exit_reason:
            raise RunError(f"The virtual NAO has stopped. {self._driver.exit_reason}")

    def close(self) -> None:
        self._driver.kill()

    def _handle_request(self, channel: Channel, request: Message) -> None:
        request_id, call = request["id"], request["parameters"]
        try:
            with self._lock_world():
                result = self._methods[call["robot"]][call["service"]][call["method"]](*call["arguments"])
        except Exception as error:
            channel.send_error(request_id, ErrorCode.REFUSED, f"{type(error).__name__}: {error}")
            return
        if isinstance(result, Future):
            result.add_done_callback(lambda future: channel.send_value(request_id, future.result()))
        else:
            channel.send_value(request_id, result)


def _find_public_methods(service: object) -> dict[str, Callable[..., Any]]:
    members = {name: getattr(service, name) for name in dir(service) if not name.startswith("_")}
    return {_convert_to_camel_case(name): member for name, member in members.items() if callable(member)}


def _convert_to_camel_case(name: str) -> str:
    return functools.reduce(lambda head, word: head + word.title(), name.split("_"))
