"""Settings as TOML."""

import tomllib
from pathlib import Path

import tomli_w

from adapters.storage.files import check_format, replace_atomically, translate_read_errors
from application.settings.presets import Table
from application.settings.schema import Settings
from application.settings.structuring import unstructure_settings
from application.settings.toml_text import parse_toml
from domain.errors import InputError

FORMAT = 1
RUN_SETTINGS = "settings.toml"
_MAX_MEGABYTES = 1


def get_settings_path(run: Path) -> Path:
    if not (run / RUN_SETTINGS).is_file():
        raise InputError(f"{run} is not a run: it has no {RUN_SETTINGS}. Name a directory that `train` created.")
    return run / RUN_SETTINGS


def read_table(path: Path) -> Table:
    return read_with_provenance(path)[0]


def read_with_provenance(path: Path) -> tuple[Table, Table]:
    """Return the settings and, separately, the `[run]` table with the run's format, version and origin."""
    with translate_read_errors(path, _MAX_MEGABYTES):
        try:
            table = parse_toml(path.read_text(encoding="utf-8-sig"), str(path))
        except tomllib.TOMLDecodeError as error:
            advice = 'Write numbers with a decimal point, text in "straight quotes", paths with /, and plain spaces'
            raise InputError(f"{path} is not valid TOML: {error!s:.200}. {advice}.") from error
    provenance = table.pop("run") if isinstance(table.get("run"), dict) else {}
    check_format(path, provenance.get("format", FORMAT), FORMAT)
    return table, provenance


def write_settings(path: Path, settings: Settings, version: str, origin: str) -> None:
    run = {"format": FORMAT, "naocup_version": version, "origin": origin}
    with replace_atomically(path) as file:
        tomli_w.dump({"run": run, **unstructure_settings(settings)}, file)
