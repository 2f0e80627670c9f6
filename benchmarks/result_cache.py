"""JSON cache of benchmark results, so that an interrupted benchmark can resume."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from adapters.storage.files import write_files


def load_or_compute(directory: Path, key: object, compute: Callable[[], Any]) -> Any:
    """Return the cached result for `key`, calling `compute` on a miss. Clear `directory` after a code change."""
    path = directory / f"{compute_key_digest(key)}.json"
    if not path.exists():
        write_files({path: json.dumps(compute()).encode()})
    return json.loads(path.read_text())


def compute_key_digest(key: object) -> str:
    return hashlib.sha256(repr(key).encode()).hexdigest()[:16]
