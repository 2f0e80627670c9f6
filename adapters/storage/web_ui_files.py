"""The web UI's stored state, and its downloads."""

import io
import json
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import attrs
import cattrs
import structlog

from adapters.storage.files import make_directory, translate_read_errors, write_files
from adapters.storage.locks import lock_output
from application.monitoring.alarms import StoredAlarm
from application.monitoring.form_state import FormState
from domain.errors import InputError

_log = structlog.get_logger()

_PARSE_ERRORS = (cattrs.BaseValidationError, AttributeError, RecursionError, TypeError, ValueError)


@attrs.frozen
class WebUiStateDirectory:
    """Implements `AlarmStore`, and stores the forms. The JSON keys are the attribute names."""

    path: Path

    def load_alarms(self) -> Sequence[StoredAlarm]:
        try:
            return cattrs.structure(self._read_json("alarms.json", []), list[StoredAlarm])
        except (InputError, *_PARSE_ERRORS) as error:
            raise InputError(
                f"Cannot parse {self.path / 'alarms.json'}. Check that the robots are at rest, and delete the file."
            ) from error

    def save_alarms(self, alarms: Sequence[StoredAlarm]) -> None:
        self._write_json("alarms.json", list(alarms))

    def load_form(self) -> FormState:
        """Return the defaults if the file is missing or damaged."""
        with suppress(InputError, *_PARSE_ERRORS):
            return cattrs.structure(self._read_json("form.json", {}), FormState)
        return FormState()

    def save_form(self, form: FormState) -> None:
        self._write_json("form.json", form)

    def _read_json(self, name: str, default: object) -> Any:
        with translate_read_errors(path := self.path / name):
            return json.loads(path.read_bytes()) if path.exists() else default

    def _write_json(self, name: str, value: object) -> None:
        try:
            write_files({self.path / name: json.dumps(cattrs.unstructure(value), indent=1, default=str).encode()})
        except (InputError, OSError) as error:  # a full disk must not prevent resting the robots
            _log.warning(f"Cannot write {self.path / name}: {error}")


@contextmanager
def open_state_directory(path: Path) -> Iterator[WebUiStateDirectory]:
    """Lock `path`, because a second server would overwrite the alarms of the first."""
    make_directory(path)
    with lock_output(path / "alarms.json"):
        yield WebUiStateDirectory(path)


def create_zip_archive(directory: Path) -> bytes:
    """Archive the regular files under `directory`, with its name as their top directory."""
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in sorted(directory.rglob("*")):
            if path.is_file() and not path.is_symlink():
                archive.write(path, path.relative_to(directory.parent))
    return content.getvalue()
