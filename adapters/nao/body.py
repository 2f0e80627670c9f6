"""The status of both robots, and the learner's posture."""

from adapters.nao.controlled_robot import ControlledRobot
from adapters.nao.health_monitor import HealthMonitor
from adapters.nao.no_observer import NoObserver
from application.settings.nao import NaoSettings
from application.stop import Stop
from domain.errors import StoppedError
from domain.game.safety import TOUCHED, BodyStatus, check_charge, check_may_move
from domain.game.settings import SafetySettings


class NaoBody:
    """Implements `Body`."""

    def __init__(
        self,
        learner: ControlledRobot,
        observer: HealthMonitor | NoObserver,
        safety: SafetySettings,
        settings: NaoSettings,
        stop: Stop,
    ) -> None:
        self._learner, self._observer, self._stop = learner, observer, stop
        self._safety, self._battery_floor = safety, settings.battery_floor_percent

    def stand(self) -> None:
        self._learner.stand(self._check_safety)

    def rest(self) -> None:
        self._learner.rest(extra_check=self._check_observer_touch)

    def status(self) -> BodyStatus:
        status = self.get_cached_status()
        check_charge(status, self._battery_floor)
        return status

    def get_temperatures(self) -> dict[str, float]:
        observer_temperatures = {
            _label_observer_joint(joint): celsius for joint, celsius in self._observer.temperatures.items()
        }
        return self._learner.health.temperatures | observer_temperatures

    def get_cached_status(self) -> BodyStatus:
        """Return the samplers' latest values, without a call to a robot."""
        learner, observer = self._learner.health, self._observer
        limp_joint = learner.take_limp_joint()  # first, since its causes are sampled before it
        return BodyStatus(
            temperatures=self.get_temperatures(),
            battery=learner.battery,
            fallen=learner.fallen or observer.fallen,
            touched=bool({**learner.take_touches(), **observer.take_touches()}),
            weakened=(*learner.weakened, *map(_label_observer_joint, observer.weakened)),
            blocked=self._learner.arm.take_blocked_joint(),
            observer_battery=observer.battery,
            limp=limp_joint,
        )

    def _check_safety(self) -> None:
        self._stop.check()
        check_may_move(self.status(), self._safety)

    def _check_observer_touch(self) -> None:
        if self._observer.take_touches():
            raise StoppedError(TOUCHED)


def _label_observer_joint(joint: str) -> str:
    return f"The observer's {joint}"
