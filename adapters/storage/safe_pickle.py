"""Loads the data of a pickle without executing any code that it references.

NumPy's reconstructors are not called either, because they could build an object array from the file's bytes. Proxy
classes store their arguments, and build only numeric arrays.
"""

import collections
import io
import pickle
import pickletools
from pathlib import Path
from typing import Any

import numpy as np

from domain.errors import InputError


class _Dtype:
    def __init__(self, code: str, *_flags: object) -> None:
        self.code, self.byte_order = code, "="

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.byte_order = state[1]


class _Array:
    """Proxy for a pickled array. `np.asarray` validates and converts it."""

    def __init__(self, content: Any, dtype: Any, shape: Any = (), order: str = "C") -> None:
        self._parts = content, dtype, shape, order

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _version, shape, dtype, fortran, content = state
        self._parts = content, dtype, shape, "F" if fortran else "C"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        content, stored, shape, order = self._parts
        numpy_dtype = np.dtype(stored.byte_order + stored.code) if isinstance(stored, _Dtype) else None
        if numpy_dtype is None or numpy_dtype.kind not in "biuf":
            raise ValueError("an array has a non-numeric dtype")
        return np.array(np.frombuffer(content, numpy_dtype).reshape(shape, order="F" if order == "F" else "C"), dtype)

    def __float__(self) -> float:
        return float(np.asarray(self))


_ALLOWED_GLOBALS: dict[tuple[str, str], Any] = {
    ("collections", "deque"): collections.deque,
    ("collections", "OrderedDict"): collections.OrderedDict,
    ("_codecs", "encode"): lambda text, _encoding: text.encode("latin-1"),  # how protocol 2 writes bytes
    ("numpy", "dtype"): _Dtype,
    ("numpy", "ndarray"): None,
    ("numpy._core.multiarray", "_reconstruct"): lambda *_: _Array(None, None),
    ("numpy._core.multiarray", "scalar"): lambda dtype, content: _Array(content, dtype),
    ("numpy._core.numeric", "_frombuffer"): _Array,
}


class _DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        key = module.replace("numpy.core", "numpy._core"), name
        if key not in _ALLOWED_GLOBALS:
            raise pickle.UnpicklingError(f"it references {module}.{name}, and naocup runs no code from a file")
        return _ALLOWED_GLOBALS[key]


def load_data(path: Path) -> Any:
    content = path.read_bytes()
    try:
        _check_sizes(content)
        return _DataUnpickler(io.BytesIO(content)).load()
    except Exception as error:  # a damaged pickle can raise any exception type
        raise InputError(f"Cannot load {path} as a pickle: {error!s:.200}.") from error


def _check_sizes(content: bytes) -> None:
    """Reject a memo index that would make the unpickler allocate gigabytes. `genops` validates lengths."""
    for opcode, index, _ in pickletools.genops(content):
        if opcode.name.endswith("PUT") and not 0 <= (index or 0) <= len(content):
            raise pickle.UnpicklingError("it is damaged")
