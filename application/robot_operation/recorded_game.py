"""The game on a physical backend, for a caller that runs its own loop, such as another library's learner."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress

import attrs

from application.backend import Backend
from application.demonstration_recording import OpenSink
from application.game.simulated import create_game
from application.robot_operation.budget import format_episode_budget
from application.rollout import MAX_RESTARTS
from application.settings.schema import Settings
from application.stop import Stop
from domain.arrays import Floats32
from domain.episode import Episode, Step
from domain.errors import InputError, OverheatedError
from domain.game.recording import Recording
from domain.ports import RawEpisode


class RecordedRobotGame:
    """Implements `Environment`. It stores every episode, and refuses to start more than `episode_limit`.

    `reset` connects if necessary. `close`, and any error other than an overheated joint, rests the robot.
    """

    def __init__(self, settings: Settings, backend: Backend, open_sink: OpenSink, episode_limit: int) -> None:
        self._settings, self._backend, self._open_sink = settings, backend, open_sink
        self._episode_limit, self._episode_count = episode_limit, 0
        self._step_count: int | None = None  # None between episodes
        self._connection: ExitStack | None = None
        self.observation_size, self.action_size = settings.rules.observation_size, len(settings.game.joints)

    def reset(self, seed: int) -> Floats32:
        with self._close_on_error():
            self._abandon_episode()
            if self._episode_count >= self._episode_limit:
                raise InputError(
                    f"The limit of {self._episode_limit} episodes on the robot is reached. "
                    "More must be requested explicitly, with max_robot_episodes=N."
                )
            if not self._connection:
                self._open_connection()
            observation = self._reset_game(seed)
        self._step_count = 0
        return observation

    def step(self, action: Floats32) -> Step:
        if self._step_count is None:
            raise InputError("No episode is in progress on the robot. Call reset() before step().")
        with self._close_on_error():
            try:
                step = self._game.step(action)
            except OverheatedError as error:  # the next reset waits for the joint to cool
                self._abandon_episode()
                overheating = error
            else:
                self._episode_count += not self._step_count
                self._step_count += 1
                return step
        raise overheating

    def finish_episode(self) -> RawEpisode:
        with self._close_on_error():
            return self._save_episode(is_cut=False)

    def derive_episode(self, recording: Recording) -> Episode:
        return self._game.derive_episode(recording)

    def restore_conditions(self, notes: Mapping[str, float]) -> None:
        """Do nothing: the conditions of physical hardware cannot be set."""

    def close(self) -> None:
        """Store an unfinished episode, and rest the robot; idempotent."""
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def _open_connection(self) -> None:
        self._connection = connection = ExitStack()
        settings, stop = self._settings, Stop()
        self._sink = connection.enter_context(self._open_sink(self._backend.get_origin()))
        hardware, _ = connection.enter_context(self._backend.open_hardware(settings, stop))
        connection.callback(self._abandon_episode)
        remaining_count = self._episode_limit - self._episode_count
        hardware.operator.tell(format_episode_budget(remaining_count, settings.game, is_upper_bound=True))
        self._game = create_game(hardware, None, settings.rules, stop)

    def _reset_game(self, seed: int) -> Floats32:
        for _ in range(MAX_RESTARTS):
            with suppress(OverheatedError):
                return self._game.reset(seed)
        return self._game.reset(seed)

    def _abandon_episode(self) -> None:
        if self._step_count:
            self._save_episode(is_cut=True)
        self._step_count = None

    def _save_episode(self, *, is_cut: bool) -> Recording:
        self._step_count, recording = None, self._game.finish_episode()
        self._sink.append_episode(recording := attrs.evolve(recording, cut=recording.cut or is_cut))
        return recording

    @contextmanager
    def _close_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            connection, self._connection = self._connection, None
            with connection or ExitStack():  # its contexts receive the error, and add a failure to rest as a note
                raise
