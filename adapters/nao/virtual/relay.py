"""A TCP relay in front of one virtual robot, which simulates dropped connections, latency and stalls."""

import random
import socket
import threading
import time
from contextlib import suppress

from domain.errors import InputError

HOST = "127.0.0.1"
_FAULT_DELAY = 0.1  # s
_CONNECT_DROP_RATE = 0.3  # as reported for NAOqi 2.1


class Relay:
    def __init__(self, port: int, seed: int) -> None:
        """Listen on `port`, or on any free port if it is 0."""
        try:
            self._listener = socket.create_server((HOST, port))
        except OSError as error:
            raise InputError(f"Cannot serve on port {port}: it is taken or not allowed. Choose another.") from error
        self.port: int = self._listener.getsockname()[1]
        self.latency = 0.0  # s, each way
        self.freeze_interval = (0.0, 0.0)  # start and end on `time.monotonic`; data is delayed, not lost
        self._rng = random.Random(seed)
        self._sockets: set[socket.socket] = set()

    def start(self, server_port: int) -> None:
        threading.Thread(target=self._accept_connections, args=(server_port,), daemon=True).start()

    def schedule_disconnect(self) -> None:
        """Disconnect after `_FAULT_DELAY`, so that the reply to the fault command is delivered first."""
        threading.Timer(_FAULT_DELAY, self.disconnect).start()

    def freeze_traffic(self, seconds: float) -> None:
        self.freeze_interval = (time.monotonic() + _FAULT_DELAY, time.monotonic() + _FAULT_DELAY + seconds)

    def disconnect(self) -> None:
        _shut_down(*self._sockets)

    def close(self) -> None:
        _shut_down(self._listener, *self._sockets)
        self._listener.close()

    def _accept_connections(self, server_port: int) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                if self._rng.random() < _CONNECT_DROP_RATE:
                    client.close()
                    continue
                server = socket.create_connection((HOST, server_port))
                for connection in (client, server):  # before either thread can close one
                    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    self._sockets.add(connection)
                for source, sink in ((client, server), (server, client)):
                    threading.Thread(target=self._forward_data, args=(source, sink), daemon=True).start()

    def _forward_data(self, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(65536):
                if self.latency:
                    time.sleep(self.latency * self._rng.uniform(0.5, 1.5))
                while self.freeze_interval[0] < time.monotonic() < self.freeze_interval[1]:
                    time.sleep(0.01)
                sink.sendall(data)
        _shut_down(source, sink)
        self._sockets.discard(source)
        source.close()


def _shut_down(*sockets: socket.socket) -> None:
    for connection in sockets:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
