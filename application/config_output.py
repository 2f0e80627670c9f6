"""The output port of `setup`, `calibrate` and `tune`."""

from pathlib import Path
from typing import Protocol

from application.settings.presets import Table


class ConfigOutput(Protocol):
    """A settings file for `--config`, with a figure or report next to it."""

    @property
    def path(self) -> Path: ...

    def check_writable(self) -> None:
        """Raise `InputError` if writing would replace an input, or another file without permission."""

    def write_config(self, table: Table, comment: str, figure: bytes) -> Path:
        """Write both files, and return the path of the figure."""
