"""Backup of the last bytes of an append-only file, to undo a later truncation."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from adapters.storage.files import append_bytes

_TAIL_BYTES = 2**18  # about 5,000 table rows, or two episodes of 100 steps


def read_tail(path: Path) -> dict[str, Any]:
    """Return the last bytes of `path` as a uint8 array, with their offset in the file."""
    with path.open("rb") as file:
        offset = file.seek(max(os.fstat(file.fileno()).st_size - _TAIL_BYTES, 0))
        return {"offset": offset, "content": np.frombuffer(bytearray(file.read()), np.uint8)}


def restore_tail(path: Path, tail: dict[str, Any]) -> bool:
    """Append what `path` lacks of `tail`, if the file ends inside it and matches it. Return whether it did."""
    offset, content = tail["offset"], tail["content"].tobytes()
    size, remainder = path.stat().st_size if path.exists() else 0, b""
    if not offset <= size < offset + len(content):
        return False
    if size:
        with path.open("rb") as file:
            file.seek(offset)
            remainder = file.read()
    if not content.startswith(remainder):
        return False
    append_bytes(path, content[len(remainder) :])
    return True
