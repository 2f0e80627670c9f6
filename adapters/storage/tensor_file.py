"""Nested state with NumPy arrays as a `.pt` file that loads without executing code."""

import io
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from adapters.storage.files import check_format, replace_atomically, translate_read_errors
from domain.errors import InputError

FORMAT = 1


class DamagedError(InputError):
    """The file fails its checksum or cannot be loaded as plain data."""


def save_state(path: Path, kind: str, content: dict[str, Any]) -> None:
    content = _convert_leaves(content, np.generic, np.generic.item)  # `weights_only` rejects NumPy scalars
    buffer = io.BytesIO()  # torch would report a full disk as an archive error instead of OSError
    torch.save({"format": FORMAT, "kind": kind, **_convert_leaves(content, np.ndarray, torch.from_numpy)}, buffer)
    with replace_atomically(path) as file:
        file.write(buffer.getbuffer())


def load_state(path: Path, kind: str) -> dict[str, Any]:
    with translate_read_errors(path), path.open("rb") as file:
        try:
            if damaged_member := zipfile.ZipFile(file).testzip():  # torch.load does not verify checksums
                raise zipfile.BadZipFile(damaged_member)
            file.seek(0)
            content = torch.load(file, map_location="cpu", weights_only=True)
        except Exception as error:  # a damaged archive can raise any exception type
            raise DamagedError(
                f"{path} is damaged, or contains Python objects. naocup runs no code from a file."
            ) from error
    if not isinstance(content, dict) or content.pop("kind", None) != kind:
        raise InputError(f"{path} is not a naocup {kind}.")
    check_format(path, content.pop("format", None), FORMAT)
    converted: dict[str, Any] = _convert_leaves(content, torch.Tensor, torch.Tensor.numpy)
    return converted


def _convert_leaves(value: Any, kind: type, convert: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _convert_leaves(item, kind, convert) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_convert_leaves(item, kind, convert) for item in value]
    return convert(value) if isinstance(value, kind) else value
