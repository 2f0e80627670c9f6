"""The robot port of a rehearsal, and its implementation on `Hardware`."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Protocol

import attrs

from application.calibration.probe import probe
from application.game.simulated import create_game
from application.primitives.throw_settings import limit_to_single_throw
from application.rollout import play_episode
from application.settings.schema import Settings
from application.stop import Stop
from application.training.hardware import OpenHardware
from domain.errors import EpisodeCutError, InputError
from domain.game.recording import Recording
from domain.game.safety import is_cool_enough
from domain.ports import Hardware, Policy, World

PlayedEpisode = tuple[Recording, EpisodeCutError | None]  # the error is set if a safety rule cut the episode


class Robot(Protocol):
    origin: str
    is_physical: bool

    def open_session(self, settings: Settings, last_recording: Recording | None) -> AbstractContextManager[None]:
        """Enclose consecutive episodes. The motors are off between sessions, so the robot cools during training."""

    def play_probe(self, seed: int) -> PlayedEpisode: ...

    def play_policy(self, policy: Policy, seed: int) -> PlayedEpisode: ...

    def needs_cooling(self) -> bool: ...


class HardwareRobot:
    """Connects at the first episode of a session. A simulator's ground truth is used only for verdicts and scores."""

    def __init__(self, open_hardware: OpenHardware, origin: str, is_physical: bool, stop: Stop) -> None:
        self._open_hardware, self._stop = open_hardware, stop
        self.origin, self.is_physical = origin, is_physical
        self._connection: tuple[Hardware, World | None] | None = None

    @contextmanager
    def open_session(self, settings: Settings, last_recording: Recording | None) -> Iterator[None]:
        self._settings, self._last_recording = limit_to_single_throw(settings), last_recording
        try:
            with ExitStack() as self._exit_stack:
                yield
        finally:
            self._connection = None

    def play_probe(self, seed: int) -> PlayedEpisode:
        hardware, world = self._connect_hardware()
        if world:
            world.reset(seed)
        recording, cut_error = probe(hardware, self._settings.rules, self._stop, seed)
        conditions = world.get_conditions() if world else {}
        return attrs.evolve(recording, notes={**recording.notes, **conditions}), cut_error

    def play_policy(self, policy: Policy, seed: int) -> PlayedEpisode:
        rollout = play_episode(create_game(*self._connect_hardware(), self._settings.rules, self._stop), policy, seed)
        assert isinstance(rollout.recording, Recording)
        return rollout.recording, rollout.cut_by

    def needs_cooling(self) -> bool:
        """Return False for a simulated robot, whose clock does not advance between sessions."""
        if not self._connection:
            return False
        hardware, world = self._connection
        return not world and not is_cool_enough(hardware.body.status(), self._settings.safety)

    def _connect_hardware(self) -> tuple[Hardware, World | None]:
        if not self._connection:
            hardware, world = self._exit_stack.enter_context(self._open_hardware(self._settings, self._stop))
            if last := self._last_recording:
                if last.origin != hardware.origin:
                    raise InputError(
                        f"This run holds {last.origin} episodes, and cannot continue on a {hardware.origin} robot."
                    )
                if world:
                    world.restore_conditions(last.notes)
            self._connection = hardware, world
        return self._connection
