"""Backend decorators that replace or check the hardware of a run."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import attrs

from application.backend import Backend, GameBackend
from application.robot_operation.budget import format_episode_budget
from application.settings.schema import Settings
from application.stop import Stop
from application.training.ports import Run
from domain.errors import InputError
from domain.ports import Hardware, Teacher, World

OpenHardware = Callable[[Settings, Stop], AbstractContextManager[tuple[Hardware, World | None]]]


@attrs.frozen
class HardwareOverride(GameBackend):
    """A `Backend` that delegates to `backend`, but plays the game on the hardware of `open_replacement`."""

    _backend: Backend
    _open_replacement: OpenHardware

    @property
    def is_physical(self) -> bool:
        return self._backend.is_physical

    def get_origin(self) -> str:
        return self._backend.get_origin()

    def open_hardware(self, settings: Settings, stop: Stop) -> AbstractContextManager[tuple[Hardware, World | None]]:
        return self._open_replacement(settings, stop)

    def open_teacher(
        self, settings: Settings, stop: Stop, method: str | None, seed: int
    ) -> AbstractContextManager[tuple[Hardware, Teacher]]:
        return self._backend.open_teacher(settings, stop, method, seed)


def check_origin(run_path: Path, run_origin: str, backend_origin: str) -> None:
    if backend_origin != run_origin:
        raise InputError(
            f"The episodes of {run_path} are {run_origin}, and these robots are {backend_origin}. A run has one "
            f"origin: resume it on {run_origin} robots, or start a new run from it with `train --from`."
        )


def add_connection_checks(backend: Backend, run: Run, origin: str) -> Backend:
    """Return a backend that verifies `origin` at every connection, and announces the episode budget at the first."""
    is_budget_announced = False

    @contextmanager
    def open_checked_hardware(settings: Settings, stop: Stop) -> Iterator[tuple[Hardware, World | None]]:
        nonlocal is_budget_announced
        with backend.open_hardware(settings, stop) as (hardware, world):
            check_origin(run.path, origin, hardware.origin)
            remaining_count = settings.training.episodes - run.count_episodes()
            if remaining_count > 0 and not is_budget_announced:
                hardware.operator.tell(format_episode_budget(remaining_count, settings.game, is_upper_bound=True))
                is_budget_announced = True
            yield hardware, world

    return HardwareOverride(backend, open_checked_hardware)
