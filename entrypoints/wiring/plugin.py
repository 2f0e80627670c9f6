"""The backend `MODULE:FACTORY`: a user's `Hardware`, from a module outside the project."""

import os
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TYPE_CHECKING, get_protocol_members, is_protocol

import attrs

from application.backend import GameBackend
from application.settings.schema import Settings
from application.stop import Stop
from domain.errors import InputError, NaocupError, RunError

if TYPE_CHECKING:
    from domain.ports import Hardware, Teacher


class PluginBackend(GameBackend):
    """Calls `FACTORY(settings, stop)` for each connection. `MODULE` is imported at the first one."""

    is_physical = True

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._origin: str | None = None

    def get_origin(self) -> str:
        if self._origin:
            return self._origin
        with self._enter_factory(self._settings, Stop()) as hardware:
            return hardware.origin

    @contextmanager
    def open_hardware(self, settings: Settings, stop: Stop) -> Iterator[tuple[Hardware, None]]:
        from adapters.power.sleep_inhibitor import inhibit_sleep
        from application.robot_operation.interruptible_clock import make_interruptible
        from application.robot_operation.warm_up import warm_up_runtime
        from domain.game.safety import check_step_speeds

        check_step_speeds(settings.game)
        with ExitStack() as stack:
            if is_real := self.get_origin() == "real":
                is_sleep_inhibited = stack.enter_context(inhibit_sleep())
            hardware = stack.enter_context(self._enter_factory(settings, stop))
            stack.callback(hardware.body.rest)  # also if the factory has no cleanup of its own
            stack.enter_context(warm_up_runtime(settings.rules))
            if is_real and not is_sleep_inhibited:
                hardware.operator.tell("This computer cannot be kept awake. Switch its sleep off.")
            yield make_interruptible(stop, hardware), None

    @contextmanager
    def open_teacher(
        self, settings: Settings, stop: Stop, method: str | None, seed: int
    ) -> Iterator[tuple[Hardware, Teacher]]:
        from application.limp_arm_teacher import LimpArmTeacher

        if method not in (None, "hand"):
            raise InputError(f"--teacher {method} needs --backend nao. With {settings.backend}, use --teacher hand.")
        with self.open_hardware(settings, stop) as (hardware, _):
            yield hardware, LimpArmTeacher(hardware, settings.rules, settings.nao.demonstration_time)

    @contextmanager
    def _enter_factory(self, settings: Settings, stop: Stop) -> Iterator[Hardware]:
        name = self._settings.backend
        if "" not in sys.path and os.getcwd() not in sys.path:
            sys.path.append(os.getcwd())  # last, so that its files cannot shadow installed packages
        with self._translate_errors(f"Cannot import --backend {name}"):
            factory = pkgutil.resolve_name(name)
        with ExitStack() as stack:
            with self._translate_errors(f"Cannot open --backend {name}"):
                context = factory(settings, stop)
                if not isinstance(context, AbstractContextManager):
                    raise TypeError(f"the factory must return a context manager, not {type(context).__name__}")
                hardware = stack.enter_context(context)
                _validate_hardware(hardware, self._origin)
                if settings.throw.judge == "operator" and not hasattr(hardware.operator, "rate_miss"):
                    raise TypeError("Hardware.operator has no method rate_miss, which throw.judge = operator requires")
            self._origin = hardware.origin
            yield hardware

    @contextmanager
    def _translate_errors(self, summary: str) -> Iterator[None]:
        """Report a failure as bad input at the first connection, and as a failed run at later ones."""
        try:
            yield
        except NaocupError:
            raise
        except (Exception, SystemExit) as error:
            error_type = RunError if self._origin else InputError
            raise error_type(f"{summary}: {type(error).__name__}: {error!s:.300}") from error


def _validate_hardware(hardware: object, expected_origin: str | None) -> None:
    """Raise before the robot moves if `hardware` lacks a method, or its origin is unknown or not `expected_origin`."""
    from domain.game.recording import ORIGINS
    from domain.ports import Hardware

    origins = (expected_origin,) if expected_origin else ORIGINS
    if not isinstance(hardware, Hardware):
        raise TypeError(f"the factory must yield a domain.ports.Hardware, not {type(hardware).__name__}")
    if hardware.origin not in origins:
        raise ValueError(f"Hardware.origin must be {' or '.join(origins)}, not {hardware.origin!r}")
    for field in attrs.fields(Hardware):
        for method in sorted(get_protocol_members(field.type)) if field.type and is_protocol(field.type) else ():
            if not callable(getattr(getattr(hardware, field.name), method, None)):
                raise TypeError(f"Hardware.{field.name} has no method {method}")
