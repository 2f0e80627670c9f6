"""Selects the `Backend` for the settings, and implements those of the simulator and of Gymnasium."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import TYPE_CHECKING, NoReturn

import attrs

from application.backend import Backend, GameBackend
from application.settings.schema import Settings
from application.stop import Stop
from domain.errors import InputError
from entrypoints.wiring.live import monitor_world
from entrypoints.wiring.nao import NaoBackend
from entrypoints.wiring.plugin import PluginBackend

if TYPE_CHECKING:
    from adapters.gym.drawing import Screen
    from application.monitoring.job_channel import JobChannel
    from domain.gym_trajectory import TaskSpace
    from domain.ports import Environment, Hardware, Teacher, World


def create_backend(settings: Settings, channel: JobChannel | None = None) -> Backend:
    """Return the backend `settings.backend`, without connecting or importing. It reports its state to `channel`."""
    match settings.backend:
        case "sim":
            return SimulatorBackend(channel)
        case "gym":
            return GymBackend(settings.env)
        case "nao":
            return NaoBackend(settings, channel)
        case _:
            return PluginBackend(settings)


def hardware(settings: Settings, stop: Stop) -> AbstractContextManager[tuple[Hardware, World | None]]:
    """Open the hardware of `settings.backend` for a script. The world is None except in the simulator."""
    return create_backend(settings).open_hardware(settings, stop)


def open_environment(settings: Settings, stop: Stop) -> AbstractContextManager[Environment]:
    """Open the environment of `settings.backend` for a script."""
    return create_backend(settings).open_environment(settings, stop)


@attrs.frozen
class SimulatorBackend(GameBackend["World"]):
    """The PyBullet simulator."""

    _channel: JobChannel | None = None
    is_physical = False

    def get_origin(self) -> str:
        return "simulated"

    @contextmanager
    def open_hardware(self, settings: Settings, stop: Stop) -> Iterator[tuple[Hardware, World]]:
        with open_simulated_world(settings, settings.seed, self._channel) as world:
            yield world.hardware, world

    def open_teacher(
        self, settings: Settings, stop: Stop, method: str | None, seed: int
    ) -> AbstractContextManager[tuple[Hardware, Teacher]]:
        return open_simulated_teacher(settings, seed, self._channel)


@attrs.frozen
class GymBackend:
    """A Gymnasium task."""

    _env_id: str
    is_physical = False

    def get_origin(self) -> str:
        return "simulated"

    def get_task_space(self) -> TaskSpace:
        return get_task_space(self._env_id)

    def open_hardware(self, settings: Settings, stop: Stop) -> NoReturn:
        raise InputError(f"The Gymnasium task {self._env_id} has no hardware. Use a backend that plays the game.")

    @contextmanager
    def open_environment(self, settings: Settings, stop: Stop) -> Iterator[Environment]:
        from adapters.gym.environment import GymEnvironment
        from adapters.gym.tasks import open_task

        with closing(open_task(self._env_id)) as task:
            yield GymEnvironment(task, stop)

    def open_teacher(self, settings: Settings, stop: Stop, method: str | None, seed: int) -> NoReturn:
        raise InputError(f"{self._env_id} has no teacher. Train an agent on it, and record that with --from RUN.")


def open_simulated_world(
    settings: Settings, seed: int, channel: JobChannel | None = None
) -> AbstractContextManager[World]:
    from adapters.sim.world import SimWorld
    from domain.game.scaling import ActionScaling

    return monitor_world(SimWorld(settings.sim, ActionScaling(settings.game).start_pose, seed), settings, channel)


@contextmanager
def open_simulated_teacher(
    settings: Settings, seed: int, channel: JobChannel | None = None
) -> Iterator[tuple[Hardware, Teacher]]:
    """Open the simulator's teacher, whatever `settings.backend` is."""
    from adapters.sim.teacher import SimTeacher
    from domain.game.scaling import ActionScaling

    with open_simulated_world(settings, seed, channel) as world:
        yield world.hardware, SimTeacher(world, settings.sim, ActionScaling(settings.game), seed)


def open_simulated_game(
    settings: Settings, stop: Stop, channel: JobChannel | None = None
) -> AbstractContextManager[tuple[Environment, World]]:
    """Open the game in the simulator, whatever `settings.backend` is."""
    return SimulatorBackend(channel).open_game(settings, stop)


def get_task_space(env_id: str) -> TaskSpace:
    """Return the observation size and action bounds of the Gymnasium task `env_id`."""
    from adapters.gym.tasks import get_task_space, open_task

    with closing(open_task(env_id)) as task:
        return get_task_space(task)


@contextmanager
def open_rendered_task(env_id: str, stop: Stop, *, window: bool) -> Iterator[tuple[Environment, Screen]]:
    from adapters.gym.drawing import Screen
    from adapters.gym.environment import GymEnvironment

    with closing(Screen(env_id, window=window)) as screen:
        yield GymEnvironment(screen.task, stop), screen
