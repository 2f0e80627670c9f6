"""Writes generated figures and tables into a directory that may also hold the user's files."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path

from adapters.storage.files import make_directory, translate_read_errors, write_files
from adapters.storage.locks import lock_output
from domain.errors import InputError

_MANIFEST = ".naocup-files.json"  # relative path -> SHA-256 digests of the versions that naocup wrote
_FIRST_APPENDED_COLUMN = b",first_attempt_rate"  # versions without a manifest wrote only the columns before it


def write_generated_files(directory: Path, contents: Mapping[str, bytes]) -> list[Path]:
    """Write `contents`, keyed by relative path. Write nothing if one would replace a foreign or edited file."""
    make_directory(directory)
    with lock_output(manifest_path := directory / _MANIFEST):
        manifest = _read_manifest(manifest_path)
        digests = {name: [_compute_digest(content)] for name, content in contents.items()}
        for name in contents:
            if not os.path.lexists(path := directory / name):
                continue
            with translate_read_errors(path):
                digest = _compute_digest(path.read_bytes())
            if not (digest in manifest[name] if name in manifest else _matches_table(directory, name, contents)):
                raise InputError(f"{path} was edited, or not written by naocup. Move it, or choose another directory.")
            digests[name].append(digest)  # a kill may leave either version
        files = {directory / name: content for name, content in contents.items()}
        write_files({manifest_path: json.dumps(manifest | digests).encode(), **files})
    return list(files)


def _read_manifest(path: Path) -> dict[str, list[str]]:
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError, TypeError, ValueError:
        return {}


def _matches_table(directory: Path, name: str, contents: Mapping[str, bytes]) -> bool:
    """Recognize output that has no manifest entry by the header of the CSV file that accompanies each figure."""
    table_name = Path(name).with_suffix(".csv").as_posix()
    if table_name not in contents or not (directory / table_name).is_file():
        return False
    header = contents[table_name].splitlines()[0]
    stored_headers = (directory / table_name).read_bytes().splitlines()[:1]
    return stored_headers in ([header], [header.partition(_FIRST_APPENDED_COLUMN)[0]])


def _compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
