"""A client for the control service of a running virtual NAO."""

from typing import Any

from adapters.nao.address import Address
from adapters.nao.link import Link
from adapters.nao.naoqi import VIRTUAL_SERVICE
from adapters.nao.virtual.relay import HOST
from domain.errors import InputError

_CALL_TIMEOUT = 5.0  # s


class Remote:
    """`port` is that of either robot. A link fault of that robot also affects this connection."""

    def __init__(self, port: int) -> None:
        self._link = Link(Address("virtual NAO", HOST, port), _CALL_TIMEOUT)
        if VIRTUAL_SERVICE not in self._link.services:
            self.close()
            raise InputError(f"The server on port {port} is not a virtual NAO.")

    def inject_fault(self, fault: str) -> None:
        self._link.call(VIRTUAL_SERVICE, "inject", fault)

    def get_state(self) -> dict[str, Any]:
        state: dict[str, Any] = self._link.call(VIRTUAL_SERVICE, "state")
        return state

    def close(self) -> None:
        self._link.close()
