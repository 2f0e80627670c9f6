"""Append-only CSV table with one record per row."""

import csv
import os
from pathlib import Path
from typing import Any

from adapters.storage.files import append_text, format_csv_rows, translate_read_errors, write_files
from adapters.storage.record_formats import RecordFormat
from domain.errors import InputError


class RowTable[Row]:
    """A last row without a line break is truncated or still being written, and does not count."""

    def __init__(self, path: Path, row_format: RecordFormat[Row]) -> None:
        self._path, self._format = path, row_format

    def append_row(self, row: Row) -> None:
        append_text(self._path, format_csv_rows([map(_format_cell, self._format.serialize(row).values())]))

    def read_rows(self) -> list[Row]:
        """Return the complete rows, or [] if the file does not exist."""
        with translate_read_errors(self._path):
            reader = csv.DictReader(line.decode() for line in self._read_lines() if line.endswith((b"\n", b"\r")))
            try:
                return list(map(self._format.deserialize, reader))
            except (csv.Error, KeyError, TypeError, ValueError) as error:
                raise self._create_parse_error(reader.line_num) from error

    def find_truncated_row(self) -> int | None:
        """Return the 1-based number of the last row if it has no line break."""
        lines = self._read_lines()
        return len(lines) - 1 if lines and not lines[-1].endswith(b"\n") else None

    def truncate_after(self, last_key: int) -> None:
        """Remove the rows whose first cell exceeds `last_key`, and a truncated row. Create a missing file."""
        lines, header = self._read_lines(), format_csv_rows([self._format.attributes]).encode()
        if len(lines) < 2 and lines != [header]:
            write_files({self._path: header})
            return
        size = len(lines[0])
        for line_number, line in enumerate(lines[1:], 2):
            try:
                if line.endswith(b"\n") and int(line.partition(b",")[0]) <= last_key:
                    size += len(line)
            except ValueError as error:
                raise self._create_parse_error(line_number) from error
        os.truncate(self._path, size)

    def _read_lines(self) -> list[bytes]:
        return self._path.read_bytes().splitlines(keepends=True) if self._path.exists() else []

    def _create_parse_error(self, line_number: int) -> InputError:
        return InputError(
            f"Cannot parse {self._path}, line {line_number}: expected the columns {','.join(self._format.attributes)}. "
            "Move the file out of the run directory."
        )


def _format_cell(value: Any) -> Any:
    return f"{value:.7g}" if isinstance(value, float) else int(value) if isinstance(value, bool) else value
