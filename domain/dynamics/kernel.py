"""The compilation options of every numerical kernel.

Numba's cache does not detect a change to a kernel in another file, so `make` clears it whenever any kernel changes.
"""

import functools
from collections.abc import Callable
from typing import Any, cast

from numba import njit

Record = Any  # one element of a structured array; a kernel reads and writes its fields as attributes
Records = Any  # a structured array (N,)


_OPTIONS: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",  # division follows IEEE 754 instead of raising
    "forceinline": True,
    "fastmath": {"contract", "arcp", "nsz"},  # NaN and infinity keep their meaning
}
_create_decorator: Any = functools.partial(njit, **_OPTIONS)  # numba's type stubs omit `_nrt`


def compile_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on first use, without reference counting, whose atomic operations slow down inner loops."""
    return cast(Function, _create_decorator(_nrt=False)(function))


def compile_allocating_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a `function` that creates arrays, or calls one that does."""
    return cast(Function, _create_decorator(_nrt=True)(function))
