"""Conflicts between a preset or named rig and the values of earlier settings layers."""

from collections.abc import Mapping
from typing import Any

from application.settings.presets import PRESETS, RIGS
from application.settings.tables import flatten_table
from domain.errors import InputError
from domain.game.rig import OBSERVER_KEYS

# The key of `[model]` that replaces each key of `[rig]`.
_FITTED_KEYS = {
    **{name: name for name in ("string_length", "cup_base", "cup_axis", "knot_angle_deg")},
    **{rig_key: model_key for model_key, rig_keys in OBSERVER_KEYS.items() for rig_key in rig_keys},
}


def find_named_rig_keys(old_name: str, new_name: str) -> set[str]:
    """Return the keys of stored settings that selecting the rig `new_name` resets."""
    names = RIGS if new_name in ("realistic", "standard") else [new_name]  # their dimensions are the defaults
    keys = {key for name in names for key in flatten_table(RIGS[name]) if key.startswith("rig.")}
    return keys | _find_differing_keys(old_name, new_name)


def _find_differing_keys(first_name: str, second_name: str) -> set[str]:
    """Return the keys in which two named rigs differ."""
    first, second = flatten_table(RIGS[first_name]), flatten_table(RIGS[second_name])
    return {key for key in first | second if first.get(key) != second.get(key)}


def find_fitted_keys(changed_rig_keys: set[str]) -> set[str]:
    """Return the `[model]` keys that were fitted to the previous values of `changed_rig_keys`."""
    return {f"model.{_FITTED_KEYS[key]}" for key in changed_rig_keys if key in _FITTED_KEYS}


def check_preset_applies(name: str, earlier_values: Mapping[str, Any]) -> None:
    """Raise InputError if `earlier_values`, which take precedence, replace the whole preset or its learner type."""
    values = flatten_table(PRESETS[name])
    _check_not_replaced(f"preset {name}", values, earlier_values)
    if "learner" in PRESETS[name]:
        values["search.learner"] = "none"
    for key in sorted(values.keys() & {"search.learner", "rehearsal.enabled"}):
        _check_not_replaced(f"preset {name}", {key: values[key]}, earlier_values)


def check_rig_applies(name: str, earlier_values: Mapping[str, Any]) -> None:
    """Raise InputError if `earlier_values`, which take precedence, replace every dimension of the named rig."""
    specific_keys = _find_differing_keys("standard", name)
    values = {key: value for key, value in flatten_table(RIGS[name]).items() if key in specific_keys}
    dimensions = {key: value for key, value in values.items() if key.startswith("rig.")}
    _check_not_replaced(f"rig {name}", dimensions or values, earlier_values)


def _check_not_replaced(label: str, values: Mapping[str, Any], earlier_values: Mapping[str, Any]) -> None:
    if values.keys() <= earlier_values.keys():
        for key, value in values.items():
            if earlier_values[key] != value:
                raise InputError(
                    f"The {label} would not take effect: it sets {key} to {value!r}, but a settings file or --set "
                    f"overrides that with {earlier_values[key]!r:.40}. Remove one of the two."
                )
