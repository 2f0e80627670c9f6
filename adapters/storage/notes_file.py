"""The user's notes on a run."""

import codecs
from contextlib import suppress
from pathlib import Path

from adapters.storage.files import replace_atomically, translate_read_errors

_NOTES = "notes.txt"


def read_notes(run_directory: Path) -> str:
    """Return "" without a file. Editors also save UTF-16 with a byte order mark, and Windows-1252."""
    with translate_read_errors(path := run_directory / _NOTES):
        if not path.exists():
            return ""
        is_utf16 = path.read_bytes().startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        for encoding in ("utf-16" if is_utf16 else "utf-8-sig", "cp1252"):
            with suppress(UnicodeDecodeError):
                return path.read_text(encoding=encoding)
        return path.read_text(encoding="latin-1")


def write_notes(run_directory: Path, text: str) -> None:
    with replace_atomically(run_directory / _NOTES) as file:
        file.write(text.encode(errors="replace"))
