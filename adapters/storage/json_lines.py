"""Append-only files with one JSON object per line. A truncated last line is skipped, and removed by the next append."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from adapters.storage.files import append_or_roll_back, translate_read_errors
from adapters.storage.locks import open_locked


def append_record(path: Path, record: Mapping[str, Any]) -> None:
    """Append `record` under a lock, so that several processes may write to `path` concurrently."""
    line = json.dumps(record, default=str).encode() + b"\n"
    with open_locked(path) as file:
        size = os.fstat(file.fileno()).st_size
        if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
            file.seek(0)
            last_line = file.read().rpartition(b"\n")[2]
            if _is_json(last_line):  # an editor removed the line break
                line = b"\n" + line
            else:
                file.truncate(size - len(last_line))
        append_or_roll_back(file, line)


def read_lines(path: Path) -> list[str]:
    """Return the complete, non-blank lines, or [] if `path` does not exist."""
    with translate_read_errors(path):
        content = path.read_bytes() if path.exists() else b""
        terminated, _, last_line = content.rpartition(b"\n")
        text = (content if _is_json(last_line) else terminated).decode("utf-8-sig")
    return [line for line in text.splitlines() if line.strip()]


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True
