"""The Gymnasium tasks that `entrypoints.gym` offers."""

import atexit
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adapters.gym.as_task import EnvironmentTask
from adapters.gym.as_vector_task import BatchEnvironmentTask
from adapters.gym.landers import SPARSE_LANDER as SPARSE_LANDER
from application.plugins.validation import check_plugin_playable, validate_game_functions
from application.robot_operation.budget import DEFAULT_EPISODE_LIMIT
from application.settings.layers import is_snapshot, nest_value, resolve
from application.settings.presets import Table
from application.settings.schema import Settings, is_physical_backend
from application.settings.usage import check_keys_used, check_preset_used, list_stated_keys
from application.stop import Stop
from domain.errors import InputError
from domain.ports import Snapshot
from entrypoints.wiring.backends import create_backend, open_simulated_game
from entrypoints.wiring.display import open_viewer
from entrypoints.wiring.files import open_episode_file, read_settings
from entrypoints.wiring.plugin_loader import load_plugin

if TYPE_CHECKING:
    from application.robot_operation.recorded_game import RecordedRobotGame

_OBSERVATION_BOUND = 1000.0  # exceeds any angle in degrees, position or speed
_MAX_WORLD_COUNT = 65_536  # about 10 kB each
_SNAPSHOT_RATE = 100.0  # Hz; `render` draws the latest snapshot


class BallInCupTask(EnvironmentTask):
    """The game. The arguments are `--rig`, `--preset`, `--config`, `--backend`, `--plugin` and `--set`.

    `settings` is `--set` as a dictionary. On a robot, every episode is appended to the file `out`, and at most
    `max_robot_episodes` are played.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012
    _robot_game: RecordedRobotGame | None = None

    def __init__(
        self,
        rig: str | None = None,
        preset: str | None = None,
        config: str | Path | None = None,
        settings: Table | None = None,
        render_mode: str | None = None,
        backend: str | None = None,
        out: str | Path | None = None,
        max_robot_episodes: int = DEFAULT_EPISODE_LIMIT,
        plugin: str | Path | None = None,
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"The game has no render mode {render_mode!r}. It has rgb_array.")
        arguments = [*(settings or {}).items(), ("rig_name", rig), ("preset", preset)]
        resolved = _resolve_arguments(config, plugin, arguments, backend)
        self.render_mode, self.metadata = render_mode, {**self.metadata, "render_fps": 1 / resolved.game.step_time}
        self._exit_stack = ExitStack()
        if resolved.is_physical:
            if render_mode:
                raise InputError(f"render_mode needs the simulator, not the backend {backend}. Remove it.")
            self._robot_game = _create_robot_game(resolved, out, max_robot_episodes)
            super().__init__(self._robot_game, {}, _OBSERVATION_BOUND, is_physical=True)
            return
        if out or max_robot_episodes != DEFAULT_EPISODE_LIMIT:
            raise InputError("out and max_robot_episodes apply only to a robot. Pass backend, or remove them.")
        game, self._world = self._exit_stack.enter_context(open_simulated_game(resolved, Stop()))
        super().__init__(game, self._world.get_conditions(), _OBSERVATION_BOUND)
        if render_mode:
            self._viewer = self._exit_stack.enter_context(open_viewer(resolved))
            self._world.set_frame_callback(_SNAPSHOT_RATE, self._store_snapshot)

    def render(self) -> Any:
        """Return an RGB image (height, width, 3) of uint8, or None without a `render_mode`."""
        return self._viewer.render_frame(self._snapshot) if self.render_mode else None

    def close(self) -> None:
        """Release the simulator, or rest the robot. A later `reset` reconnects to the robot."""
        self._exit_stack.close()
        if self._robot_game:
            self._robot_game.close()

    def _store_snapshot(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot


class BallInCupVectorTask(BatchEnvironmentTask):
    """The game in `num_envs` worlds of the batched model, with the arguments of `BallInCupTask`. It does not render."""

    def __init__(
        self,
        num_envs: int = 1,
        rig: str | None = None,
        preset: str | None = None,
        config: str | Path | None = None,
        settings: Table | None = None,
        render_mode: str | None = None,
        autoreset_mode: str = "NextStep",
        plugin: str | Path | None = None,
    ) -> None:
        from domain.game.batch import GameBatch  # imports numba

        if render_mode:
            raise InputError('The batched game does not render. Pass vectorization_mode="sync", or no render_mode.')
        if not 1 <= num_envs <= _MAX_WORLD_COUNT:
            raise InputError(f"num_envs must be from 1 to {_MAX_WORLD_COUNT}, not {num_envs}.")
        arguments = [*(settings or {}).items(), ("rig_name", rig), ("preset", preset)]
        resolved = _resolve_arguments(config, plugin, arguments)
        super().__init__(GameBatch([resolved.rules], [resolved.sim], num_envs), _OBSERVATION_BOUND, autoreset_mode)


def _create_robot_game(settings: Settings, out: str | Path | None, episode_limit: int) -> RecordedRobotGame:
    from application.robot_operation.recorded_game import RecordedRobotGame  # imports numba

    game = RecordedRobotGame(
        settings,
        create_backend(settings),
        lambda origin: open_episode_file(Path(out or f"task-episodes-{origin}.csv"), settings, origin),
        episode_limit,
    )
    atexit.register(game.close)  # for a script that never closes the task
    return game


def _resolve_arguments(
    config: str | Path | None, plugin: str | Path | None, arguments: list[tuple[str, Any]], backend: str | None = None
) -> Settings:
    """Raise `InputError` for `arguments` that the task does not use. The file `config` may hold training keys.

    Only `backend` selects a robot, so that a file cannot start one or name a module to import.
    """
    changes = [nest_value(key, value) for key, value in [*arguments, ("backend", backend)] if value is not None]
    table = read_settings(Path(config)) if config else {}
    attended = nest_value("nao.unattended", False) if is_snapshot(table) else {}  # a run's value is not inherited
    settings = resolve(table, attended, {} if plugin is None else load_plugin(plugin), *changes)
    if settings.env or (settings.is_physical and not is_physical_backend(backend)):
        raise InputError(
            f"This task is the game, and cannot use the backend {settings.backend} of its settings. "
            'Remove env, and pass the argument backend="sim", or backend="nao" to move a robot.'
        )
    if settings.search.enabled:
        raise InputError(
            f"This task is played in steps, and {settings.search.learner} plays whole throws without observations. "
            "Use the preset default or original."
        )
    changed_keys = list_stated_keys(changes)
    check_keys_used(changed_keys, settings, "task")
    if "preset" in changed_keys:
        check_preset_used(settings.preset)
    check_plugin_playable(settings.plugin)
    validate_game_functions(settings)
    return settings
