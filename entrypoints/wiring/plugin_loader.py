"""Imports the file of `--plugin`."""

import difflib
import hashlib
import importlib.util
import inspect
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import attrs

from adapters.storage.files import translate_read_errors
from application.settings.presets import Table
from domain.errors import InputError
from domain.plugin import FEATURES, PARAMETERS, PluginCode, PluginFunction, describe_exception

_MAX_MEGABYTES = 10
_MISSPELLING_SIMILARITY = 0.82


@attrs.frozen
class _ImportedCode(PluginCode):
    path: str = attrs.field(eq=False)
    package: str = attrs.field(eq=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process executes the same source, even if the file has changed since."""
        return _execute_source, (self.name, self.source, self.path, self.package)


def load_plugin(name: str | Path) -> Table:
    """Import a module name or a .py path, and return its settings layer. Raise `InputError` if it is invalid."""
    is_path = isinstance(name, Path) or name.endswith(".py") or os.sep in name
    path, package = (Path(name), "") if is_path else _find_module(str(name))
    if path.suffix != ".py":
        raise InputError(f"--plugin must be a module name or a file that ends in .py, got {path}.")
    with translate_read_errors(path, _MAX_MEGABYTES):
        source = path.read_bytes()
    if is_path:
        _add_import_directory(path.resolve().parent)
    return _execute_source(str(name), source, str(path.resolve()), package).create_layer()


def _add_import_directory(directory: Path) -> None:
    if str(directory) not in sys.path:
        sys.path.append(str(directory))  # last, so that its files cannot shadow installed packages


def _find_module(name: str) -> tuple[Path, str]:
    """Return the file and the package of the module `name`."""
    _add_import_directory(Path.cwd())
    try:
        spec = importlib.util.find_spec(name)  # imports the parent packages
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot import the plugin {name!r:.120}: {describe_exception(error, '')}") from error
    if not (spec and spec.has_location and spec.origin):
        raise InputError(f"Cannot find the plugin {name!r:.120}. Name an importable module or a .py file.")
    return Path(spec.origin), spec.parent or ""


def _execute_source(name: str, source: bytes, path: str, package: str) -> PluginCode:
    """Execute exactly the bytes that are hashed. `import` could return an older module or cached bytecode."""
    sha256 = hashlib.sha256(source).hexdigest()
    spec = importlib.util.spec_from_file_location(f"{package}._plugin_{sha256[:16]}".lstrip("."), path)
    assert spec
    spec.submodule_search_locations = None  # relative imports in an __init__.py start from `package` too
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot import the plugin {name}: {describe_exception(error, path)}") from error
    functions = {
        key: PluginFunction(f"{key} of the plugin {name}", path, _get_function(name, module, key))
        for key in PARAMETERS
        if key in vars(module)
    }
    _check_spelling(name, module)
    if not functions:
        raise InputError(f"The plugin {name} must define one of: {', '.join(PARAMETERS)}.")
    features = _get_feature_names(name, module) if FEATURES in functions else ()
    return _ImportedCode(sha256, name, source, functions, features, path, package)


def _get_function(name: str, module: ModuleType, key: str) -> Any:
    function, parameters = getattr(module, key), PARAMETERS[key]
    try:
        inspect.signature(function).bind(*parameters)
    except (TypeError, ValueError) as error:
        raise InputError(f"{key} of the plugin {name} must be a function of ({', '.join(parameters)}).") from error
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        raise InputError(f"{key} of the plugin {name} must be a plain function, without async or yield.")
    return function


def _check_spelling(name: str, module: ModuleType) -> None:
    """Reject a function that resembles an undefined one of `PARAMETERS`, because it would never be called."""
    undefined_keys = [key for key in PARAMETERS if key not in vars(module)]
    for key, value in vars(module).items():
        is_own_function = inspect.isfunction(value) and value.__module__ == module.__name__
        is_candidate = is_own_function and key not in PARAMETERS and not key.startswith("_")
        if is_candidate and (matches := difflib.get_close_matches(key, undefined_keys, 1, _MISSPELLING_SIMILARITY)):
            raise InputError(f"The plugin {name} defines {key}. Rename it to {matches[0]}, or to _{key} for a helper.")


def _get_feature_names(name: str, module: ModuleType) -> tuple[str, ...]:
    names = getattr(module, "FEATURE_NAMES", None)
    if not (
        isinstance(names, list | tuple)
        and all(type(item) is str for item in names)
        and 0 < len(names) == len(set(names))
    ):
        raise InputError(
            f"The plugin {name} must set FEATURE_NAMES to a list of distinct strings, one per column of {FEATURES}."
        )
    return tuple(names)
