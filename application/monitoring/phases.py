"""Detects episode phases from the game's calls to the hardware ports."""

from collections.abc import Callable
from typing import Any, Literal

import attrs

from domain.ports import Hardware

Phase = Literal["preparing", "playing", "resting"]


def add_phase_callbacks(hardware: Hardware, on_phase: Callable[[Phase], None]) -> Hardware:
    """Return `hardware` with `on_phase` called before `stand` and `rest`, and after `free_ball`."""
    body, operator = hardware.body, hardware.operator

    def stand() -> None:
        on_phase("preparing")
        body.stand()

    def rest() -> None:
        on_phase("resting")
        body.rest()

    def free_ball() -> None:
        operator.free_ball()
        on_phase("playing")

    body_proxy: Any = _MethodOverrideProxy(body, stand=stand, rest=rest)
    operator_proxy: Any = _MethodOverrideProxy(operator, free_ball=free_ball)
    return attrs.evolve(hardware, body=body_proxy, operator=operator_proxy)


class _MethodOverrideProxy:
    def __init__(self, original: object, **methods: Callable[[], None]) -> None:
        vars(self).update(methods, _original=original)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)
