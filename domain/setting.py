"""Declares a setting together with its documentation and its valid values."""

import math
from collections.abc import Collection
from typing import Any

import attrs

Vector = tuple[float, float, float]
Range = tuple[float, float]


class SettingError(ValueError):
    """An invalid setting value. `key` is relative to the settings class that raised the error."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key} {problem}")
        self.key = key
        self.problem = problem


def setting[Value](
    default: Value, doc: str, *, within: Range | None = None, choices: Collection[str] | None = None
) -> Value:
    """Return a validated attrs field. For a tuple, `within` and `choices` apply to each item."""

    def validate_value(_instance: object, field: attrs.Attribute[Any], value: Any) -> None:
        for item in value if isinstance(value, tuple) else (value,):
            if isinstance(item, float) and not math.isfinite(item):
                raise SettingError(field.name, f"must be a finite number, not {item}")
            if within and not within[0] <= item <= within[1]:
                raise SettingError(field.name, f"must be from {within[0]:g} to {within[1]:g}, not {item}")
            if choices and item not in choices:
                raise SettingError(field.name, f"must be one of {', '.join(choices)}, not {item!r}")

    metadata = {"doc": doc, "within": within, "choices": choices}
    return attrs.field(default=default, validator=validate_value, metadata=metadata)


def reuse_setting(owner: type, name: str, **overrides: Any) -> Any:
    """Return a field with the default, doc and valid values of the setting `name` of `owner`, except for `overrides`.

    Unlike inheritance, this leaves the order of a section's keys, which stored hashes depend on, to the section.
    """
    field = attrs.fields_dict(owner)[name]
    return setting(**{"default": field.default, **field.metadata, **overrides})


def require_setting(condition: bool, key: str, problem: str) -> None:
    """Raise `SettingError` for `key` unless `condition` is true. Use it for constraints between settings."""
    if not condition:
        raise SettingError(key, problem)


def require_ascending(settings: object, *keys: str) -> None:
    for key in keys:
        low, high = getattr(settings, key)
        require_setting(low <= high, key, f"must be [low, high], not [{low}, {high}]")
