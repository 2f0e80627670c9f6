"""The port through which use cases reach a robot, the simulator or a Gymnasium task."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Protocol

from application.settings.schema import Settings
from application.stop import Stop

if TYPE_CHECKING:
    from domain.gym_trajectory import TaskSpace
    from domain.ports import Environment, Hardware, Teacher, World


class Backend(Protocol):
    """The source of episodes.

    The `open_` methods can be called repeatedly. They take `settings` because a rehearsal refits `[model]` in between.
    """

    @property
    def is_physical(self) -> bool:
        """Whether episodes cost robot time, so that the episode budget and the evaluation log apply."""

    def get_origin(self) -> str:
        """Return "real", "virtual" or "simulated". The first call may connect to the robot."""

    def get_task_space(self) -> TaskSpace | None:
        """Return the observation size and action bounds of a Gymnasium task, or None for the game."""

    def open_hardware(self, settings: Settings, stop: Stop) -> AbstractContextManager[tuple[Hardware, World | None]]:
        """Open the devices, with the simulated world if there is one. Exiting the context rests the robot."""

    def open_environment(self, settings: Settings, stop: Stop) -> AbstractContextManager[Environment]: ...

    def open_teacher(
        self, settings: Settings, stop: Stop, method: str | None, seed: int
    ) -> AbstractContextManager[tuple[Hardware, Teacher]]:
        """Open a source of demonstrations. `method` is `--teacher`, and `seed` applies to a simulated teacher."""


class GameBackend[WorldType: World | None = World | None](ABC):
    """Base class for a `Backend` that plays the game on its `Hardware`."""

    @abstractmethod
    def open_hardware(self, settings: Settings, stop: Stop) -> AbstractContextManager[tuple[Hardware, WorldType]]: ...

    def get_task_space(self) -> None:
        return None

    @contextmanager
    def open_environment(self, settings: Settings, stop: Stop) -> Iterator[Environment]:
        with self.open_game(settings, stop) as (game, _):
            yield game

    @contextmanager
    def open_game(self, settings: Settings, stop: Stop) -> Iterator[tuple[Environment, WorldType]]:
        from application.game.simulated import create_game  # imports numba, which would delay every command's start

        with self.open_hardware(settings, stop) as (hardware, world):
            yield create_game(hardware, world, settings.rules, stop), world
