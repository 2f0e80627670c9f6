"""The NAO backend, its operator console, and the virtual NAO."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from application.backend import GameBackend
from application.settings.schema import Settings
from application.settings.structuring import unstructure_settings
from application.stop import Stop
from domain.errors import InputError
from entrypoints.wiring.camera import check_camera_available, open_camera_tracker

if TYPE_CHECKING:
    from adapters.nao.robots import Robots
    from adapters.nao.virtual.remote import Remote
    from adapters.nao.virtual.server import VirtualNao
    from application.monitoring.job_channel import JobChannel
    from application.robot_operation.checks import RobotFacts
    from application.robot_operation.operator_console import OperatorConsole
    from application.robot_operation.rest import RestSession
    from domain.ports import Hardware, Teacher


class NaoBackend(GameBackend):
    """A learner NAO, real or virtual, with an observer NAO or a webcam."""

    is_physical = True

    def __init__(self, settings: Settings, channel: JobChannel | None = None) -> None:
        self._settings, self._channel = settings, channel
        self._origin: str | None = None  # cached, so that it is still known after the link fails

    def get_origin(self) -> str:
        from adapters.nao.facts import find_origin

        if not self._origin:  # use cases call this before they write anything
            check_camera_available(self._settings)
            self._origin = find_origin(self._settings.nao, self._settings.rules.observed)
        return self._origin

    @contextmanager
    def open_hardware(self, settings: Settings, stop: Stop) -> Iterator[tuple[Hardware, None]]:
        with connect_robots(settings, stop, self._channel) as (hardware, _):
            self._origin = self._origin or hardware.origin
            yield hardware, None

    @contextmanager
    def open_teacher(
        self, settings: Settings, stop: Stop, method: str | None, seed: int
    ) -> Iterator[tuple[Hardware, Teacher]]:
        from adapters.gamepad.joystick import Gamepad
        from adapters.nao.observer import LeaderArm
        from application.robot_operation import prompts
        from application.robot_operation.teachers import HandTeacher, SteeringTeacher
        from domain.game.scaling import ActionScaling

        if settings.nao.unattended:
            raise InputError("A demonstration takes a person, so `record` cannot be --unattended.")
        if method == "leader" and not settings.nao.observer:
            raise InputError("--teacher leader uses the observer's arm. Add --observer, or use hand or gamepad.")
        with ExitStack() as stack:
            if method == "gamepad":
                gamepad = stack.enter_context(closing(Gamepad(settings.nao.gamepad, ActionScaling(settings.game))))
            hardware, pair = stack.enter_context(connect_robots(settings, stop, self._channel))
            learner = pair.learner
            arguments = (learner.conversation, hardware, learner.arm, settings.rules, settings.nao.demonstration_time)
            if method == "gamepad":
                yield hardware, SteeringTeacher(*arguments, gamepad, prompts.HOLD_GAMEPAD)
            elif method == "leader":
                yield hardware, SteeringTeacher(*arguments, LeaderArm(pair.observer, pair.clock), prompts.HOLD_LEADER)
            else:
                yield hardware, HandTeacher(*arguments)


@contextmanager
def connect_robots(
    settings: Settings, stop: Stop, channel: JobChannel | None = None, *, may_move: bool = True
) -> Iterator[tuple[Hardware, Robots]]:
    """Connect to the robots and the camera. The operator answers through `channel`, or else at the terminal."""
    from adapters.nao.address import parse_required_addresses
    from adapters.nao.robots import open_robots
    from adapters.nao.sampling import Sampler
    from adapters.power.sleep_inhibitor import inhibit_sleep
    from application.monitoring.robot_monitor import monitor_robots
    from application.robot_operation.interruptible_clock import make_interruptible
    from application.robot_operation.unattended import make_unattended
    from application.robot_operation.warm_up import warm_up_runtime

    parse_required_addresses(settings.nao, settings.rules.observed)
    with ExitStack() as stack:
        # Closed last, so that a stalled camera cannot delay the robots' rest.
        camera = stack.enter_context(open_camera_tracker(settings)) if settings.nao.camera.source else None
        is_sleep_inhibited = stack.enter_context(inhibit_sleep())
        console = stack.enter_context(_open_console(stop, channel))
        monitoring = stack.enter_context(ExitStack())  # exits after the robots have rested
        rest_command = _build_rest_command(settings)
        pair = stack.enter_context(open_robots(settings.rules, settings.nao, console, rest_command, may_move=may_move))
        if camera:
            clock = pair.clock
            camera.start_sampling(clock, lambda sample, period: Sampler(sample, period, clock))
            pair = attrs.evolve(pair, tracker=camera)
        if may_move:
            stack.enter_context(warm_up_runtime(settings.rules))
            if not is_sleep_inhibited and pair.origin == "real":
                console.screen.say("This computer cannot be kept awake (systemd-inhibit failed). Switch its sleep off.")
        hardware = make_interruptible(stop, pair.hardware)
        if settings.nao.unattended:
            hardware = make_unattended(hardware, pair.learner.conversation, settings.rules, stop)
        if channel:
            hardware = monitoring.enter_context(
                monitor_robots(hardware, pair.get_sensor_snapshot, settings.rules, channel)
            )
        yield hardware, pair


def gather_robot_facts(settings: Settings) -> list[RobotFacts]:
    from adapters.nao.facts import gather_facts

    check_camera_available(settings)
    return gather_facts(settings.nao, settings.rules.observed)


@contextmanager
def open_virtual_nao(
    settings: Settings, ports: dict[str, int], operator: str, speed: float, log: Path | None
) -> Iterator[VirtualNao]:
    from adapters.console.screen import Screen
    from adapters.nao.virtual.components import SimulationComponents
    from adapters.nao.virtual.event_log import open_log_file
    from adapters.nao.virtual.relay import Relay
    from adapters.nao.virtual.server import VirtualNao
    from adapters.sim.teacher import SimTeacher
    from adapters.sim.world import SimWorld
    from domain.game.geometry import Geometry
    from domain.game.parking import ParkingPlanner
    from domain.game.scaling import ActionScaling

    sim, scaling = settings.sim, ActionScaling(settings.game)
    with ExitStack() as stack:
        relays = {role: stack.enter_context(closing(Relay(port, settings.seed))) for role, port in ports.items()}
        world = stack.enter_context(
            closing(SimWorld(sim, ParkingPlanner(Geometry(sim), scaling).parked, settings.seed))
        )
        components = SimulationComponents(
            world,
            world.control,
            lambda teacher_world: SimTeacher(teacher_world, sim, scaling, settings.seed),
            sim,
            scaling,
        )
        file = stack.enter_context(open_log_file(log)) if log else None
        yield VirtualNao(components, relays, operator, speed, file, Screen().say)


@contextmanager
def open_rest_session(
    settings: Settings, stop: Stop, channel: JobChannel | None = None, *, is_recovery: bool = False
) -> Iterator[RestSession]:
    from adapters.nao.robots import NaoRestSession
    from adapters.power.sleep_inhibitor import inhibit_sleep

    rest_command = [] if is_recovery else _build_rest_command(settings)
    with (
        inhibit_sleep(),
        _open_console(stop, channel) as console,
        closing(NaoRestSession(settings.rules, settings.nao, console, rest_command)) as session,
    ):
        yield session


def check_faults(faults: Sequence[str]) -> None:
    from adapters.nao.virtual.faults import parse_fault

    for fault in faults:
        parse_fault(fault)


def open_virtual_remote(port: int) -> AbstractContextManager[Remote]:
    from adapters.nao.virtual.remote import Remote

    return closing(Remote(port))


def _build_rest_command(settings: Settings) -> list[str]:
    """Return the command line with which the driver's watchdog rests the robots. Their roles are appended."""
    return [sys.executable, "-P", "-m", "entrypoints.recovery", json.dumps(unstructure_settings(settings))]


@contextmanager
def _open_console(stop: Stop, channel: JobChannel | None) -> Iterator[OperatorConsole]:
    from adapters.console.keyboard import open_keyboard
    from adapters.console.screen import Screen
    from application.robot_operation.operator_console import OperatorConsole

    if channel:
        yield channel.create_console()
    else:
        with open_keyboard(stop) as keys:
            yield OperatorConsole(Screen(), keys, stop)
