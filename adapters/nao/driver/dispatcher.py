"""Reads the main process's requests in order, and blocks on none of them."""

import os
import signal
import socket
import threading
import traceback
from collections.abc import Sequence
from typing import Any

from .channel import Channel, ErrorCode, Message
from .client import Client
from .server import Server
from .watchdog import RecoveryPlan, Watchdog

_SESSION_OPERATIONS = ("connect", "list_services", "resolve_service", "call_method")


def run_driver(socket_descriptor: int) -> None:
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    channel = Channel(socket.socket(fileno=socket_descriptor))
    dispatcher = Dispatcher(channel)
    try:
        for message in channel.receive_messages():
            dispatcher.dispatch_message(message)
    except BaseException:
        traceback.print_exc()
        os._exit(1)  # the main process sees EOF, and rests the robots through a new driver
    dispatcher.expire_watchdogs()
    os._exit(0)  # skips interpreter finalization, during which qi's threads abort the process


class Dispatcher:
    def __init__(self, channel: Channel) -> None:
        self._channel, self._server = channel, Server(channel)
        self._clients: dict[int, Client] = {}
        self._watchdogs: dict[int, Watchdog] = {}
        self._revocation_lock = threading.Lock()  # no call of the main process may follow the watchdog's halt

    def dispatch_message(self, message: Message) -> None:
        if "operation" not in message:
            self._server.complete_call(message)
            return
        request_id, operation, parameters = message["id"], message["operation"], message["parameters"]
        if operation in _SESSION_OPERATIONS:
            self._dispatch_to_client(request_id, operation, **parameters)
            return
        try:
            self._channel.send_value(request_id, getattr(self, f"_{operation}")(**parameters))
        except Exception as error:
            self._channel.send_error(request_id, ErrorCode.REFUSED, str(error))

    def expire_watchdogs(self) -> None:
        """Return when every recovery has finished."""
        for watchdog in self._watchdogs.values():
            watchdog.trigger_recovery()
        for thread in threading.enumerate():
            if not thread.daemon and thread is not threading.current_thread():
                thread.join()

    def _dispatch_to_client(self, request_id: int | None, operation: str, session: int, **parameters: Any) -> None:
        if operation == "connect":
            self._clients[session] = Client(self._channel)
        with self._revocation_lock:
            if (client := self._clients.get(session)) and not client.revoked:
                try:
                    getattr(client, operation)(request_id, **parameters)
                except Exception as error:
                    client.report_error(request_id, error)
                return
        self._channel.send_error(request_id, ErrorCode.WATCHDOG_EXPIRED if client else ErrorCode.DISCONNECTED)

    def _revoke_sessions(self, sessions: Sequence[int]) -> dict[int, Client]:
        with self._revocation_lock:
            clients = {session: client for session in sessions if (client := self._clients.get(session))}
            for client in clients.values():
                client.revoked = True
        return clients

    def _ping(self) -> None:
        """Do nothing: the reply shows that the driver is responsive."""

    def _close_session(self, session: int) -> None:
        if client := self._clients.pop(session, None):
            client.close()

    def _serve_robot(self, robot: str, services: dict[str, list[str]]) -> int:
        return self._server.serve_robot(robot, services)

    def _set_recovery_plan(self, watchdog: int, plan: RecoveryPlan | None) -> None:
        """Arm `watchdog` with `plan`, or disarm it if `plan` is None."""
        if previous := self._watchdogs.pop(watchdog, None):
            previous.cancel_timer()
        if plan:
            self._watchdogs[watchdog] = Watchdog(plan, self._revoke_sessions)

    def _reset_timer(self, watchdog: int) -> None:
        if watchdog in self._watchdogs:
            self._watchdogs[watchdog].reset_timer()
