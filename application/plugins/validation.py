"""Tries a plugin's reward and features on simulated steps, before a file is created or an arm moves."""

import functools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import attrs
import numpy as np

from application.settings.schema import Settings
from domain.errors import InputError
from domain.plugin import FEATURES, GAME_FUNCTIONS, REWARDS, PluginCode, PluginError, PluginFunction, PluginSettings

_GAME_COUNT = 7  # differs from every axis length of a scene, so that a wrong axis cannot pass
_STEP_COUNT = 12
_MAX_ROBOT_LATENCY = 0.02  # s per call; both functions run between a sensor read and the next command


@contextmanager
def reject_plugin_errors() -> Iterator[None]:
    """Report a `PluginError` as bad input. The block must modify no file and move no arm."""
    try:
        yield
    except PluginError as error:
        raise InputError(str(error)) from error


def check_plugin_playable(plugin: PluginSettings) -> None:
    """Raise `InputError` for a loaded plugin that changes neither the reward nor the observation."""
    if plugin.code and not set(plugin.functions) & set(GAME_FUNCTIONS):
        raise InputError(f"The plugin {plugin.code.name} would have no effect: it applies only to training.")


def validate_game_functions(settings: Settings, get_time: Callable[[], float] = time.perf_counter) -> None:
    """Raise `InputError` unless the plugin's reward and features are loaded, apply to `settings`, and work."""
    plugin = settings.plugin
    plugin.check_loaded(GAME_FUNCTIONS)
    if not (plugin.code and (names := plugin.list_enabled(GAME_FUNCTIONS))):
        return
    if settings.env or settings.search.enabled:
        target = f"the Gymnasium task {settings.env:.80}" if settings.env else f"throws of {settings.search.learner}"
        raise InputError(
            f"{names[0]} of the plugin {plugin.code.name} applies to the steps of the game, not to {target}. "
            "Remove --plugin, or list the function in plugin.disabled."
        )
    trailing_shapes = {REWARDS: (), FEATURES: (len(plugin.features),)}
    with reject_plugin_errors():
        calls = _record_calls(settings, plugin.code)
        for name in names:
            function = plugin.code.functions[name]
            latency = np.median(
                [_time_single_game(function, trailing_shapes[name], call, get_time) for call in calls[name]]
            )
            if settings.is_physical and latency > _MAX_ROBOT_LATENCY:
                raise InputError(
                    f"{function.label} takes {latency:.3f} s per step, and the robot's control loop allows "
                    f"{_MAX_ROBOT_LATENCY:g} s. Make it faster."
                )


def _record_calls(settings: Settings, code: PluginCode) -> dict[str, list[tuple[Any, ...]]]:
    """Play random actions in a batch of games, and return the arguments of each call to each function."""
    from domain.game.batch import GameBatch  # imports numba

    calls: dict[str, list[tuple[Any, ...]]] = {name: [] for name in code.functions}

    def record_call(name: str, *arguments: Any) -> Any:
        calls[name].append(_select_games(arguments, np.arange(_GAME_COUNT)))
        return code.functions[name].function(*arguments)

    functions = {
        name: attrs.evolve(function, function=functools.partial(record_call, name))
        for name, function in code.functions.items()
    }
    plugin = attrs.evolve(settings.plugin, code=attrs.evolve(code, functions=functions))
    games = GameBatch([attrs.evolve(settings.rules, plugin=plugin)], [settings.sim], _GAME_COUNT)
    indices, rng = np.arange(_GAME_COUNT), np.random.default_rng(0)
    games.reset_games(indices, indices.astype(np.uint64))
    for _ in range(_STEP_COUNT):
        games.step_games(indices, rng.uniform(-1, 1, (_GAME_COUNT, games.action_size)).astype(np.float32))
    return calls


def _time_single_game(
    function: PluginFunction, trailing_shape: tuple[int, ...], arguments: tuple[Any, ...], get_time: Callable[[], float]
) -> float:
    """Return the duration in s of a call on one game. Raise `PluginError` if its result differs within the batch."""
    batch_result = function.compute_array((_GAME_COUNT, *trailing_shape), *arguments)
    start_time = get_time()
    single_result = function.compute_array((1, *trailing_shape), *_select_games(arguments, [-1]))
    duration = get_time() - start_time
    if not np.allclose(single_result, batch_result[-1:], rtol=1e-4, atol=1e-6):
        raise PluginError(
            f"{function.label} returns other values for a game alone than within a batch. Row n must depend only on "
            "row n of the arguments: pass axis= to each reduction, keep no state, and draw no random numbers."
        )
    return duration


def _select_games(arguments: tuple[Any, ...], indices: Any) -> tuple[Any, ...]:
    """Copy the rows at `indices` of named tuples of arrays."""
    return tuple(argument._make([array[indices] for array in argument]) for argument in arguments)
