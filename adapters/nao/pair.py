"""The links to the two robots, and the shutdown sequence of every session."""

from collections.abc import Callable, Sequence

from adapters.nao import autonomy, naoqi
from adapters.nao.address import Address
from adapters.nao.chain import JointChain
from adapters.nao.controlled_robot import ControlledRobot
from adapters.nao.cup_memory import check_holds_no_cup
from adapters.nao.identity import create_clock
from adapters.nao.link import Link, RefusedError
from adapters.nao.observer import rest_observer
from adapters.nao.signals import defer_signals
from adapters.nao.speaker import Speaker
from adapters.nao.watchdog import Watchdog, wait_for_recovery
from application.robot_operation.operator_console import OperatorConsole
from application.settings.nao import NaoSettings
from domain.errors import LinkError, NaocupError
from domain.game.parking import ParkingPlanner
from domain.game.settings import SafetySettings


class RobotPair:
    """The driver's watchdog runs `rest_command` if this process dies or stalls. It is empty in that command itself.

    Unless `may_move`, the learner is neither guarded nor rested.
    """

    def __init__(
        self,
        create_parking_planner: Callable[[Link], ParkingPlanner],
        safety: SafetySettings,
        settings: NaoSettings,
        console: OperatorConsole,
        rest_command: Sequence[str],
        *,
        may_move: bool = True,
    ) -> None:
        self._create_parking_planner, self._safety, self._settings, self._console = (
            create_parking_planner,
            safety,
            settings,
            console,
        )
        self.learner: ControlledRobot | None = None
        self.observer: Link | None = None
        self.observer_at_rest = False
        self._may_move, self._is_recovery = may_move, not rest_command
        self._is_autonomous = False  # whether Autonomous Life controlled the learner at the first connect
        self._watchdog = Watchdog(self._get_guarded_links, rest_command, settings, console.stop)

    def connect_learner(self, address: Address) -> ControlledRobot:
        link = self._open_link(address)
        try:
            if self._may_move and not self.learner:
                self._is_autonomous = autonomy.is_life_enabled(link)
            self.learner = ControlledRobot(
                link,
                create_clock(link),
                self._create_parking_planner(link),
                self._safety,
                self._settings,
                self._console,
            )
            self.learner.has_control = self._is_recovery  # inherited from the process that died
        except BaseException:
            link.close()
            raise
        return self.learner

    def connect_observer(self, address: Address) -> Link:
        link = self._open_link(address)
        try:
            check_holds_no_cup(link)
        except BaseException:
            link.close()
            raise
        self.observer = link
        return link

    def rest_robots(self) -> list[str]:
        """Rest both robots, with signals deferred. Sound the alarm for each failure, and return the messages."""
        failures, rest_functions = [], {"learner": self._rest_learner} if self._may_move else {}
        with defer_signals():
            for role, rest in {**rest_functions, "observer": self._rest_observer}.items():
                try:
                    rest()
                except Exception as error:
                    reason = str(error) if isinstance(error, NaocupError) else repr(error)
                    failures.append(f"The {role} could not be rested: {reason}")
                    self._sound_alarm(role, reason)
        return failures

    def close(self) -> None:
        self._watchdog.close()
        self._close_learner()
        if self.observer:
            self.observer.close()

    def _open_link(self, address: Address) -> Link:
        if not self._is_recovery:
            wait_for_recovery(address, self._console.screen.say)
        link = Link(address, self._settings.deadline)
        self._watchdog.attach_link(link)
        return link

    def _get_guarded_links(self) -> tuple[Link, ...]:
        """Return the links to the robots that must be rested if this process dies now."""
        learner, observer_links = self.learner, (self.observer,) if self.observer else ()
        if self._may_move and learner and learner.is_powered and (learner.has_control or not self._is_autonomous):
            return (learner.link, *observer_links)
        return () if self.observer_at_rest else observer_links

    def _rest_learner(self) -> None:
        if not (learner := self.learner):
            return
        try:
            _rest_unless_autonomous(learner)
        except (LinkError, RefusedError) as error:  # a sampler keeps its error, so only a new connection can rest
            if isinstance(error, RefusedError) and not learner.is_powered:
                raise
            if learner.is_powered or learner.parks_limp_arm:
                self._console.screen.say(f"{error} Reconnecting to rest the learner.")
                learner.posture.halt()
                self._close_learner()
                reconnected = self.connect_learner(learner.link.address)
                reconnected.parks_limp_arm, reconnected.has_control = learner.parks_limp_arm, learner.has_control
                if reconnected.has_control:  # a move that was sent on the old link may still be running
                    for joints in (naoqi.ARM_JOINTS, naoqi.LEG_JOINTS):
                        JointChain(reconnected.link, reconnected.clock, joints).hold_position()
                _rest_unless_autonomous(reconnected)

    def _rest_observer(self) -> None:
        if not (observer := self.observer):
            return
        try:
            rest_observer(observer)
        except LinkError:
            if not self.observer_at_rest:
                observer.close()
                rest_observer(self.connect_observer(observer.address))

    def _sound_alarm(self, role: str, reason: str) -> None:
        self._console.screen.say(
            f"\a!!! THE {role.upper()} IS NOT SAFELY AT REST !!!\n{reason}\n"
            "Go to it now. If its motors are on, run `naocup rest`. If that fails, hold its torso and the cup, "
            "and hold the chest button down for 8 s: the robot powers off and goes limp."
        )
        if self.observer:
            Speaker(self.observer).say(f"Help. The {role} could not be rested.")

    def _close_learner(self) -> None:
        if self.learner:
            self.learner.link.close()  # first, to fail any call that a sampler is waiting for
            self.learner.close()


def _rest_unless_autonomous(learner: ControlledRobot) -> None:
    if learner.has_control or not autonomy.is_life_enabled(learner.link):
        learner.rest()
