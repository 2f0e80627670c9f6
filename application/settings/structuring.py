"""Converts nested tables to settings classes, with errors that name the key."""

import difflib
import typing
from collections.abc import Iterator
from typing import Any

import attrs
import cattrs

from application.settings.presets import Table
from application.settings.tables import flatten_table
from domain.errors import InputError
from domain.plugin import PluginSettings
from domain.setting import SettingError

_TYPE_DESCRIPTIONS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def _structure_exactly(value: Any, expected_type: type) -> Any:
    """Reject lossy conversions. By default, cattrs converts "no" to True and 2.5 to 2."""
    if type(value) is expected_type or ({type(value), expected_type} == {int, float} and expected_type(value) == value):
        return expected_type(value)
    raise TypeError(value)


_converter = cattrs.Converter(detailed_validation=False)
for _leaf_type in _TYPE_DESCRIPTIONS:
    _converter.register_structure_hook(_leaf_type, _structure_exactly)
_converter.register_unstructure_hook(
    PluginSettings, lambda plugin: {key: value for key, _, value in iterate_leaves(plugin)}
)


def unstructure_settings(settings: object) -> Table:
    table: Table = _converter.unstructure(settings)
    return table


def structure_settings[Section](defaults: Section, table: Table) -> Section:
    """Return a copy of `defaults` with the values in `table`."""
    try:
        return typing.cast(Section, _structure_section(defaults, table, "", defaults))
    except SettingError as error:
        raise InputError(f"The setting {error}.") from error


def parse_setting_values(defaults: object, table: Table) -> dict[str, Any]:
    """Return the values in `table` by dotted key. Validate keys and types, but no range or relation between keys."""
    leaf_types, values = {key: field.type for key, field, _ in iterate_leaves(defaults)}, {}
    for key, value in flatten_table(table).items():
        if key not in leaf_types:
            raise _create_unknown_key_error(key, defaults)
        try:
            values[key] = _structure_leaf(key, value, leaf_types[key])
        except SettingError as error:
            raise InputError(f"The setting {error}.") from error
    return values


def iterate_leaves(section: Any, prefix: str = "") -> Iterator[tuple[str, attrs.Attribute[Any], Any]]:
    """Yield the dotted key, the attrs field and the value of every setting. A transient field is not one."""
    for field in attrs.fields(type(section)):
        if "transient_type" in field.metadata:
            continue
        value = getattr(section, field.name)
        if attrs.has(type(value)):
            yield from iterate_leaves(value, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, field, value


def _structure_section(defaults: Any, table: Any, prefix: str, root: object) -> Any:
    if not isinstance(table, dict):
        raise SettingError(prefix[:-1], f"is a table: set one of its keys, such as {_find_nearest_key(prefix, root)}")
    fields, changes = attrs.fields_dict(type(defaults)), {}
    for name, value in table.items():
        key = prefix + name
        transient_type = fields[name].metadata.get("transient_type") if name in fields else None
        if transient_type and isinstance(value, transient_type):  # a Python object, which no file can hold
            changes[name] = value
            continue
        if name not in fields or transient_type:
            while isinstance(value, dict) and value:
                name, value = next(iter(value.items()))
                key += f".{name}"
            raise _create_unknown_key_error(key, root)
        default = getattr(defaults, name)
        is_section = attrs.has(type(default))
        changes[name] = (
            _structure_section(default, value, f"{key}.", root)
            if is_section
            else _structure_leaf(key, value, fields[name].type)
        )
    try:
        return attrs.evolve(defaults, **changes)
    except SettingError as error:
        raise SettingError(prefix + error.key, error.problem) from error


def _structure_leaf(key: str, value: Any, expected_type: Any) -> Any:
    item_types = typing.get_args(expected_type)
    try:
        if item_types and not isinstance(value, list | tuple):
            raise TypeError(value)
        return _converter.structure(value, expected_type)
    except (TypeError, ValueError, OverflowError) as error:
        count = "" if ... in item_types else f" of {len(item_types)}"
        expected = (
            f"a list{count} in [brackets], each {_TYPE_DESCRIPTIONS[item_types[0]]}"
            if item_types
            else _TYPE_DESCRIPTIONS[expected_type]
        )
        raise SettingError(key, f"must be {expected}, not {value!r:.60}") from error


def _create_unknown_key_error(key: str, root: object) -> InputError:
    return InputError(f"There is no setting {key:.80}. Did you mean {_find_nearest_key(key[:80], root)}?")


def _find_nearest_key(key: str, root: object) -> str:
    known_keys = [candidate for candidate, _, _ in iterate_leaves(root)]
    same_name = [candidate for candidate in known_keys if candidate.rpartition(".")[2] == key.rpartition(".")[2]]
    return difflib.get_close_matches(key, same_name or known_keys, n=1, cutoff=0)[0]
