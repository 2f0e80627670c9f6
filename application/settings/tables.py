"""Access to nested tables by dotted key. The tables are not validated yet, so any value may have any type."""

from collections.abc import Collection
from typing import Any

from application.settings.presets import Table


def flatten_table(table: Table, prefix: str = "") -> dict[str, Any]:
    """Return the leaf values by dotted key. Lists become tuples, so that they equal attribute values."""
    values: dict[str, Any] = {}
    for name, value in table.items():
        if isinstance(value, dict):
            values |= flatten_table(value, f"{prefix}{name}.")
        else:
            values[prefix + name] = tuple(value) if isinstance(value, list) else value
    return values


def drop_keys(table: Table, keys: Collection[str], prefix: str = "") -> Table:
    """Return a copy of `table` without the dotted `keys` and the sections that become empty."""
    result: Table = {}
    for name, value in table.items():
        if isinstance(value, dict) and value:
            if section := drop_keys(value, keys, f"{prefix}{name}."):
                result[name] = section
        elif prefix + name not in keys:
            result[name] = value
    return result
