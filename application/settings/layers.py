"""Combines the sources of settings: defaults, a task's defaults, preset, named rig, then files and `--set` in order.

A snapshot is a run's stored settings. It lists every key, so most of its values are not choices: they follow from its
preset, rig and task, and are derived again when a later layer changes those.
"""

import functools
import shlex
import sys
import tomllib
from collections.abc import Iterable, Sequence
from typing import Any

import attrs

from application.settings import overrides
from application.settings.presets import BATCHED_REHEARSAL, PHYSICAL_DEFAULT_PRESET, PRESETS, RIGS, SINGLE_WORLD, Table
from application.settings.schema import Settings, is_physical_backend, is_plugin_backend
from application.settings.searches import get_search_defaults
from application.settings.structuring import iterate_leaves, structure_settings, unstructure_settings
from application.settings.tables import drop_keys, flatten_table
from application.settings.tasks import get_task_defaults
from application.settings.toml_text import MAX_DEPTH, parse_toml
from domain.errors import InputError

PLUGIN_CODE_KEY = "plugin.code"  # occurs in layers, but is not a setting
_NAMES = ("backend", "env", "preset", "rig_name")
_WORLD_COUNT_KEY = "training.practice_worlds"
_PRACTICE_KEYS = (_WORLD_COUNT_KEY, "rehearsal.enabled")
# Keys that snapshots of earlier releases lack, each with the value that reproduces the behavior of those releases.
LEGACY_VALUES = {
    "training.saved_policy": "best",
    "training.practice_worlds": 0,
    "training.pass_first_attempt_rate": 0.0,
    "game.filter_tick": 0.005,
    "reward.calming_cost": 0.0,
    "demos.observation_keys": (),
    "demos.missing_rewards": "refuse",
}


def resolve(*layers: Table) -> Settings:
    """Return the settings for a new run. Later layers take precedence. A lone snapshot is reproduced exactly."""
    return _build_settings(collect_choices(*layers))


def revise_settings(stored: Settings, *layers: Table) -> Settings:
    """Apply `layers` to a run's `stored` settings. A changed rig overrides `[sim]` and a fitted `[model]`.

    Raise `InputError` if `stored` names a module to import, and `layers` do not set `env` or `backend` explicitly.
    """
    changes = merge_tables(layers)
    if "env" not in changes:
        check_module_trusted(stored.env)
    if "backend" not in changes:
        check_backend_trusted(stored.backend)
    snapshot, later = _split_at_snapshot([unstructure_settings(stored), *layers])
    if merge_tables(later).get("env"):
        later = [{"backend": "gym"}, *later]
    # A run's preset is fixed, which the callers report. Only a named rig can be cancelled by another change.
    preset = {key: value for key, value in merge_tables(later).items() if key == "preset"}
    settings = _build_settings(_apply_layers(_drop_outdated_keys(snapshot, merge_tables(later)) | preset, later))
    if settings.plugin.code and settings.plugin.sha256 == stored.plugin.sha256:  # the same file under any name
        return attrs.evolve(settings, plugin=attrs.evolve(settings.plugin, name=stored.plugin.name))
    return settings


def collect_choices(*layers: Table) -> Table:
    """Merge the explicit choices of `layers` into one table, without the derived values of a snapshot."""
    if not any(map(is_snapshot, layers)):
        return _apply_layers({}, layers)
    snapshot, later = _split_at_snapshot(layers)
    changes = merge_tables(later)
    choices = drop_keys(_drop_outdated_keys(snapshot, changes), _find_derived_keys(snapshot))
    if flatten_table(changes).get("training.demos"):
        choices = drop_keys(choices, ["training.teacher_demos"])
    if changes.get("env") and "backend" not in changes:
        choices["backend"] = "gym"
    if is_physical_backend(changes.get("backend")) and not is_physical_backend(snapshot["backend"]):
        choices = _drop_simulator_budget(choices, changes)
    return _apply_layers(choices, later)


def is_snapshot(layer: Table) -> bool:
    return all(name in layer for name in _NAMES)


def list_default_values(table: Table) -> dict[str, Any]:
    """Return the default of each setting, by dotted key, for the preset, rig and task of `table`."""
    return flatten_table(merge_tables([unstructure_settings(Settings()), _build_defaults(table)]))


def _build_settings(choices: Table) -> Settings:
    return structure_settings(Settings(), merge_tables([_build_defaults(choices), choices]))


def _build_defaults(choices: Table) -> Table:
    """Merge the default layers for the backend, task, preset and rig of `choices`."""
    backend = choices.get("backend", "gym" if choices.get("env") else "sim")
    names = {"backend": backend, "preset": PHYSICAL_DEFAULT_PRESET if is_physical_backend(backend) else "default"}
    named = structure_settings(Settings(), names | {key: choices[key] for key in _NAMES if key in choices})
    demos = structure_settings(Settings(), {"training": choices.get("training", {})}).training.demos
    task = get_task_defaults(named.env, demonstrated=bool(demos)) if named.env else []
    requested = merge_tables([PRESETS[named.preset], choices])
    searches = get_search_defaults(requested.get("search"), named.env, requested.get("rehearsal"))
    mode = structure_settings(named, _select_keys(requested, _PRACTICE_KEYS))
    base = [names, {"sim": _build_rig(choices)}]  # `[sim]` defaults to the measured `[rig]`
    base += [SINGLE_WORLD] if searches or not mode.practises else [BATCHED_REHEARSAL] * mode.rehearsal.enabled
    return merge_tables([*base, *task, *searches, PRESETS[named.preset], RIGS[named.rig_name]])


def _select_keys(table: Table, keys: Iterable[str]) -> Table:
    values = flatten_table(table)
    return merge_tables(nest_value(key, values[key]) for key in keys if key in values)


def _build_rig(choices: Table) -> Table:
    rig = merge_tables([RIGS[_get_name(choices, "rig_name")], choices]).get("rig", {})
    return unstructure_settings(structure_settings(Settings(), {"rig": rig}).rig)


def _get_name(table: Table, key: str) -> str:
    """Return the validated `preset` or `rig_name` of `table`."""
    return str(getattr(structure_settings(Settings(), {key: table[key]} if key in table else {}), key))


def _split_at_snapshot(layers: Sequence[Table]) -> tuple[Table, Sequence[Table]]:
    """Return the last snapshot, merged over the layers before it, and the layers after it."""
    index = max(index for index, layer in enumerate(layers) if is_snapshot(layer))
    legacy = [nest_value(key, value) for key, value in LEGACY_VALUES.items()]
    return merge_tables([*legacy, *layers[: index + 1]]), layers[index + 1 :]


def _find_derived_keys(snapshot: Table) -> set[str]:
    defaults, values = list_default_values(snapshot), flatten_table(snapshot)
    # This key selects other defaults, so it is compared with the default that applies without it.
    defaults[_WORLD_COUNT_KEY] = list_default_values(drop_keys(snapshot, [_WORLD_COUNT_KEY]))[_WORLD_COUNT_KEY]
    # The type is compared too, so that `true` in place of 1 is still rejected by validation.
    return {
        key
        for key, value in values.items()
        if key not in _NAMES and key in defaults and value == defaults[key]
        if isinstance(value, bool) == isinstance(defaults[key], bool)
    }


def _drop_outdated_keys(snapshot: Table, changes: Table) -> Table:
    """Return `snapshot` without the values that describe its own rig, where `changes` select another rig."""
    table = snapshot
    if "rig_name" in changes:
        names = _get_name(snapshot, "rig_name"), _get_name(changes, "rig_name")
        table = drop_keys(snapshot, overrides.find_named_rig_keys(*names))
    changed_keys = _find_changed_rig_keys(snapshot, merge_tables([table, changes]))
    return drop_keys(table, {f"sim.{key}" for key in changed_keys} | overrides.find_fitted_keys(changed_keys))


def _find_changed_rig_keys(old_choices: Table, new_choices: Table) -> set[str]:
    old_rig, new_rig = _build_rig(old_choices), _build_rig(new_choices)
    return {key for key in old_rig if old_rig[key] != new_rig[key]}


def _drop_simulator_budget(choices: Table, changes: Table) -> Table:
    """Drop a simulated run's preset `default`, and an episode count above a physical backend's default."""
    if choices["preset"] == "default":
        choices = drop_keys(choices, ["preset"])
    robot_episodes = list_default_values(merge_tables([choices, changes]))["training.episodes"]
    episodes = structure_settings(Settings(), {"training": choices.get("training", {})}).training.episodes
    return drop_keys(choices, ["training.episodes"] if episodes > robot_episodes else [])


def _apply_layers(base: Table, layers: Sequence[Table]) -> Table:
    """Merge `layers` over `base`. Raise `InputError` for a preset or a named rig that would not take effect."""
    table = merge_tables([base, *layers])
    for key, check_applies in (("preset", overrides.check_preset_applies), ("rig_name", overrides.check_rig_applies)):
        if indices := [index for index, layer in enumerate(layers) if key in layer]:
            earlier = merge_tables([base, *layers[: indices[-1]]])
            if earlier.get(key) != table[key]:
                check_applies(_get_name(table, key), flatten_table(earlier))
    # Only `calibrate` writes `[model.uncertainty]`. Its fit is invalid where a later layer changes the rig.
    if indices := [index for index, layer in enumerate(layers) if _contains_fit(layer)]:
        earlier, later = merge_tables([base, *layers[: indices[-1] + 1]]), merge_tables(layers[indices[-1] + 1 :])
        fitted_keys = overrides.find_fitted_keys(_find_changed_rig_keys(earlier, table))
        return merge_tables([drop_keys(earlier, fitted_keys), later])
    return table


def _contains_fit(layer: Table) -> bool:
    return isinstance(layer.get("model"), dict) and "uncertainty" in layer["model"]


def find_differences(old: Settings, new: Settings) -> dict[str, Any]:
    """Return the value in `new` of each dotted key that differs from `old`."""
    pairs = zip(iterate_leaves(old), iterate_leaves(new), strict=True)
    return {key: after for (_, _, before), (key, _, after) in pairs if before != after}


def parse_assignment(text: str) -> Table:
    """Parse `KEY=VALUE`, where the value is TOML or a bare word."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise InputError(f"--set takes KEY=VALUE, such as learner.discount=0.9, not {text!r:.60}.")
    try:
        table = parse_toml(f"value = {value}", "The value of --set")
    except tomllib.TOMLDecodeError:
        return nest_value(key, value)
    if len(table) > 1:
        raise InputError(f"--set takes one KEY=VALUE, on one line, not {text!r:.60}.")
    return nest_value(key, table["value"])


def nest_value(key: str, value: Any) -> Table:
    """Return a nested table that sets the dotted `key` to `value`."""
    if key.count(".") >= MAX_DEPTH:
        raise InputError(f"The key {key!r:.40}... has more than {MAX_DEPTH} parts. No setting has that many.")
    head, dot, rest = key.partition(".")
    return {head: nest_value(rest, value) if dot else value}


def merge_tables(layers: Iterable[Table]) -> Table:
    return functools.reduce(_overlay_table, layers, {})


def find_foreign_module(env: str) -> str | None:
    """Return the module that Gymnasium would newly import for the task `env` of the form MODULE:ID, or None."""
    module = env.rpartition(":")[0]
    return None if module in ("", "entrypoints.gym", *sys.modules) else module


def format_env_flag(env: str) -> str:
    """Return the `--env` argument, with a leading space, for a MODULE:ID task; otherwise an empty string."""
    return "" if env.rpartition(":")[0] in ("", "entrypoints.gym") else f" --env {shlex.quote(env)}"


def check_module_trusted(env: str) -> None:
    if module := find_foreign_module(env):
        raise InputError(f"This run's task imports the module {module!r:.80}. If you trust it, add --env {env!r:.160}.")


def check_backend_trusted(backend: object) -> None:
    """Raise `InputError` if `backend`, which was read from a file, names code to import and call."""
    if is_plugin_backend(backend):
        raise InputError(
            f"The stored backend {backend!r:.160} imports a module. If you trust it, add --backend {backend:.160}"
        )


def format_trust_flags(settings: Settings) -> str:
    """Return the `--env`, `--backend` and `--plugin` arguments that later commands need, with a leading space."""
    flag = f" --backend {settings.backend}" if is_plugin_backend(settings.backend) else format_env_flag(settings.env)
    return flag + settings.plugin.format_flag()


def _overlay_table(lower: Table, upper: Table) -> Table:
    nested_keys = [key for key in upper if isinstance(upper[key], dict) and isinstance(lower.get(key), dict)]
    return {**lower, **upper, **{key: _overlay_table(lower[key], upper[key]) for key in nested_keys}}
