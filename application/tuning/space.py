"""Parses and validates a search space: the settings that may vary, and their ranges."""

import json
from collections.abc import Iterator
from typing import Any

import attrs

from application.settings.layers import nest_value
from application.settings.presets import Table
from application.settings.schema import Settings
from application.settings.structuring import iterate_leaves, structure_settings
from domain.errors import InputError

PRESET_KEY = "like"  # the only dimension that is not a setting: the preset that supplies the other values

_MAX_CHOICE_COUNT = 100
_DIMENSION_SYNTAX = "{ low = 0.1, high = 0.9 } or { choices = [0.1, 0.9] }"
# Key prefixes that cannot be searched, by reason. A trial must not score higher by making its task easier.
_FIXED_KEYS = {
    "says what is trained": ("backend", "env", "preset", "rig_name", "seed", "rehearsal.enabled", "plugin."),
    "is part of the budget": (
        *("training.episodes", "training.steps", "training.demos", "training.teacher_demos", "training.start_from"),
        "demos.",
    ),
    "is part of the scoring": ("throw.tries", "throw.judge"),
    "is part of the task": ("game.max_steps", "game.joints", "game.arm.", "safety.", "rig.", "model.", "sim."),
    "does not change what is learned": ("training.checkpoint_every", "training.film", "learner.device", "nao."),
}


@attrs.frozen
class Interval:
    """A closed interval. It contains only integers if `low` is an `int`."""

    low: float
    high: float
    log: bool = False


@attrs.frozen
class Choices:
    choices: list[Any]


Space = dict[str, Interval | Choices]  # by dotted key
Point = dict[str, Any]  # a value for each key of a space


def flatten_settings(settings: Settings) -> dict[str, Any]:
    """Return all values by dotted key, after a JSON round trip (tuples become lists)."""
    values: dict[str, Any] = json.loads(json.dumps({key: value for key, _, value in iterate_leaves(settings)}))
    return values


def explain_fixed_key(key: str, env_id: str) -> str | None:
    """Return the reason why `key` cannot be searched, or None if it can. `env_id` is empty for the game."""
    if env_id and key.startswith(("game.", "reward.", "rehearsal.", "throw.")):
        return "belongs to the game"
    return next((reason for reason, keys in _FIXED_KEYS.items() if key.startswith(keys)), None)


def parse_space(table: Table, start: Settings, source: str) -> Space:
    """Validate `table` against the settings `start`. `source` identifies the table in error messages."""
    space: Space = {}
    try:
        for key, entry in _iterate_entries(table, {PRESET_KEY, *flatten_settings(start)}):
            if key in space:
                raise InputError(f"{key} is defined twice.")
            space[key] = _parse_dimension(key, entry, start)
        unused_prefixes = ("learner.", "replay.") if start.search.enabled else ("search.", "throw.")
        if not {PRESET_KEY, "search.learner"} & set(space) and (
            unused_keys := [key for key in space if key.startswith(unused_prefixes)]
        ):
            raise InputError(f"{unused_keys[0]} belongs to another kind of learner than the preset {start.preset}.")
        if not space:
            raise InputError(f"The space names no setting. Write lines such as learner.discount = {_DIMENSION_SYNTAX}.")
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    return space


def _iterate_entries(table: Table, known_keys: set[str], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, entry in table.items():
        key = prefix + name
        if isinstance(entry, dict) and any(other.startswith(f"{key}.") for other in known_keys):
            yield from _iterate_entries(entry, known_keys, f"{key}.")
        else:
            yield key, entry


def _parse_dimension(key: str, entry: Any, start: Settings) -> Interval | Choices:
    start_values = flatten_settings(start)
    if key not in (PRESET_KEY, *start_values):
        structure_settings(start, nest_value(key, 0))  # raises, and suggests the closest key
    if reason := explain_fixed_key(key, start.env):
        raise InputError(f"{key} {reason}, so it cannot be searched. To change it for all trials, use --set.")
    match entry:
        case {"choices": list(choices), **rest} if not rest:
            values = [_validate_value(key, choice, start) for choice in choices[: _MAX_CHOICE_COUNT + 1]]
            if not 1 <= len(values) <= _MAX_CHOICE_COUNT:
                raise InputError(f"{key} needs from 1 to {_MAX_CHOICE_COUNT} choices.")
            return Choices([value for index, value in enumerate(values) if value not in values[:index]])
        case {"low": low, "high": high, **rest} if set(rest) <= {"log"}:
            if type(start_values.get(key)) not in (int, float):
                raise InputError(f"{key} is not a number, so it takes {{ choices = [...] }} and no low or high.")
            return _parse_interval(
                key, _validate_value(key, low, start), _validate_value(key, high, start), rest.get("log", False)
            )
    raise InputError(f"{key} must be {_DIMENSION_SYNTAX}, not {entry!r:.60}. An interval may add log = true.")


def _parse_interval(key: str, low: float, high: float, log: object) -> Interval:
    if not low < high:
        raise InputError(f"{key} needs low below high, not {low:g} and {high:g}.")
    if not isinstance(log, bool):
        raise InputError(f"{key} takes log = true or false, not {log!r:.60}.")
    if log and low <= 0:
        raise InputError(f"{key} is on a log scale, so its low must be above 0.")
    return Interval(low, high, log)


def _validate_value(key: str, value: Any, start: Settings) -> Any:
    key = "preset" if key == PRESET_KEY else key
    return flatten_settings(structure_settings(start, nest_value(key, value)))[key]
