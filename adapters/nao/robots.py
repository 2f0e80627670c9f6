"""Sessions with the learner and the observer. Every exit path rests the robots."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Protocol

import attrs

from adapters.nao.address import Address, parse_required_addresses
from adapters.nao.body import NaoBody
from adapters.nao.clock import WallClock
from adapters.nao.controlled_robot import ControlledRobot
from adapters.nao.cup_memory import load_rig, store_rig
from adapters.nao.facts import measure_round_trips, read_camera_pose
from adapters.nao.health_monitor import HealthMonitor
from adapters.nao.identity import detect_origin
from adapters.nao.link import Link
from adapters.nao.no_observer import NoObserver
from adapters.nao.observer import aim_head, rest_observer
from adapters.nao.pair import RobotPair
from adapters.nao.signals import defer_signals
from adapters.nao.tracker import NaoTracker
from application.monitoring.robot_monitor import SensorSnapshot
from application.robot_operation.attended import AttendedOperator
from application.robot_operation.operator_console import OperatorConsole
from application.settings.nao import NaoSettings
from domain.arrays import Floats
from domain.errors import InputError, RunError
from domain.game.geometry import Geometry
from domain.game.parking import ParkingPlanner
from domain.game.rig import Rig
from domain.game.rules import Rules
from domain.game.safety import BodyStatus, check_step_speeds
from domain.game.scaling import ActionScaling
from domain.ports import BallTracker, Hardware

_MIN_SENSING_TIME = 0.045  # s; gives ball measurements the same age as in the simulator
_COMPUTE_TIME = 0.025  # s
_PING_COUNT = 10


class _Tracker(BallTracker, Protocol):
    @property
    def latest_position(self) -> Floats | None: ...


@attrs.frozen
class Robots:
    origin: str  # "real" or "virtual"
    clock: WallClock
    learner: ControlledRobot
    _observer: Link | None
    body: NaoBody
    tracker: _Tracker
    sensing_time: float  # s

    @property
    def observer(self) -> Link:
        if self._observer is None:
            raise InputError("This command needs the observer. Name it with --observer HOST[:PORT].")
        return self._observer

    @property
    def hardware(self) -> Hardware:
        """The hardware ports, with a human operator."""
        arm = self.learner.arm
        operator = AttendedOperator(self.learner.conversation, arm, self.body)
        return Hardware(self.clock, arm, self.body, self.tracker, operator, self.origin, self.sensing_time)

    def get_sensor_snapshot(self) -> SensorSnapshot:
        return SensorSnapshot(
            self.learner.arm.latest_angles, self.tracker.latest_position, self.body.get_temperatures()
        )

    def get_cached_status(self) -> BodyStatus:
        return self.body.get_cached_status()

    def read_camera_pose(self) -> Floats:
        return read_camera_pose(self.observer)


@contextmanager
def open_robots(
    rules: Rules, settings: NaoSettings, console: OperatorConsole, rest_command: Sequence[str], *, may_move: bool = True
) -> Iterator[Robots]:
    """Connect the robots, and rest them on exit. Unless `may_move`, the learner is only read."""
    addresses = parse_required_addresses(settings, rules.observed)
    if may_move:
        check_step_speeds(rules.game)
    parking = _create_parking_planner(rules.rig, rules)
    with (
        ExitStack() as signal_scope,
        closing(RobotPair(lambda _: parking, rules.safety, settings, console, rest_command, may_move=may_move)) as pair,
        _rest_on_exit(pair),
        ExitStack() as samplers,
    ):
        try:
            learner = pair.connect_learner(addresses[0])
            clock, observer = learner.clock, pair.connect_observer(addresses[1]) if addresses[1:] else None
            origin = detect_origin(learner.link, observer or learner.link)
            if may_move:
                store_rig(learner.link, rules.rig)
            health: HealthMonitor | NoObserver = NoObserver()
            tracker: _Tracker = NoObserver()
            if observer:
                rest_observer(observer)
                aim_head(observer, clock, settings)
                pair.observer_at_rest = True
                health = samplers.enter_context(closing(HealthMonitor(observer, clock, learner.arm.halt)))
                tracker = samplers.enter_context(closing(NaoTracker(observer, clock, rules.rig)))
            samplers.callback(learner.posture.halt)
            body = NaoBody(learner, health, rules.safety, settings, console.stop)
            sensing_time = max(
                _MIN_SENSING_TIME, _COMPUTE_TIME + 2 * max(measure_round_trips(learner.link, _PING_COUNT))
            )
            yield Robots(origin, clock, learner, observer, body, tracker, sensing_time)
        finally:
            # Until the links are closed. A KeyboardInterrupt that preempts this call still passes `_rest_on_exit`.
            signal_scope.enter_context(defer_signals())


@contextmanager
def _rest_on_exit(pair: RobotPair) -> Iterator[None]:
    """Report a failure to rest as a note on the propagating error, or else as a `RunError`."""
    try:
        yield
    except BaseException as error:
        for failure in pair.rest_robots():
            error.add_note(failure)
        raise
    if failures := pair.rest_robots():
        raise RunError(" ".join(failures))


class NaoRestSession:
    """Implements `RestSession`. `rest_command` is empty in the watchdog's own recovery."""

    def __init__(
        self, rules: Rules, settings: NaoSettings, console: OperatorConsole, rest_command: Sequence[str]
    ) -> None:
        texts = {"learner": settings.learner, "observer": settings.observer}
        self._addresses = {role: Address.parse(role, text) for role, text in texts.items() if text}
        self.roles = list(self._addresses)
        self._pair = RobotPair(
            lambda link: _create_parking_planner(load_rig(link, rules.rig), rules),
            rules.safety,
            settings,
            console,
            rest_command,
        )

    def connect_robot(self, role: str) -> None:
        connect = self._pair.connect_learner if role == "learner" else self._pair.connect_observer
        connect(self._addresses[role])

    def prepare_learner(self) -> None:
        if learner := self._pair.learner:
            learner.parks_limp_arm = True
            learner.take_control()

    def rest_connected_robots(self) -> list[str]:
        return self._pair.rest_robots()

    def close(self) -> None:
        self._pair.close()


def _create_parking_planner(rig: Rig, rules: Rules) -> ParkingPlanner:
    return ParkingPlanner(Geometry(rig), ActionScaling(rules.game))
