"""Parses TOML with a limit on nesting, because `tomllib` needs memory quadratic in the number of parts of a key."""

import re
import tomllib

from application.settings.presets import Table
from domain.errors import InputError

MAX_DEPTH = 16

_STRING_OR_COMMENT = re.compile(
    r'''"""(?:[^"\\]|\\[\s\S]?|"(?!""))*+"{0,5}|"(?:[^"\\\n]|\\.?)*+"?|#.*'''
    r"""|'''(?:[^']|'(?!''))*+'{0,5}|'[^'\n]*+'?"""
)
_SEPARATOR = re.compile(r"[=,\[\]{}\n]")


def parse_toml(text: str, source: str) -> Table:
    """Raise `InputError`, naming `source`, if nesting exceeds `MAX_DEPTH`, and `TOMLDecodeError` for a syntax error."""
    depth_error = InputError(
        f"{source} has a key or a value with more than {MAX_DEPTH} levels. No setting has that many."
    )
    if any(token.count(".") >= MAX_DEPTH for token in _SEPARATOR.split(_STRING_OR_COMMENT.sub("", text))):
        raise depth_error
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise depth_error from None
    except tomllib.TOMLDecodeError:
        raise
    except ValueError as error:  # an integer beyond the interpreter's limit on digits
        raise InputError(f"{source} has a number with too many digits.") from error
    values: list[object] = [table]
    for _ in range(MAX_DEPTH + 1):
        containers = (
            value.values() if isinstance(value, dict) else value for value in values if isinstance(value, dict | list)
        )
        values = [item for container in containers for item in container]
    if values:
        raise depth_error
    return table
