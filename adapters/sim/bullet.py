"""PyBullet client wrapper that suppresses the output of PyBullet's C code."""

import ctypes
import functools
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any


@contextmanager
def _suppress_output(descriptors: tuple[int, ...] = (1, 2)) -> Iterator[None]:
    sys.stdout.flush()
    sys.stderr.flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in descriptors}
    with open(os.devnull, "w") as null_device:
        for descriptor in saved:
            os.dup2(null_device.fileno(), descriptor)
    try:
        yield
    finally:
        ctypes.CDLL(None).fflush(None)  # flush the C stdio buffers before restoring the descriptors
        for descriptor, saved_descriptor in saved.items():
            os.dup2(saved_descriptor, descriptor)
            os.close(saved_descriptor)


with _suppress_output():
    import pybullet as pybullet


class Bullet:
    """Proxy for the `pybullet` module, bound to a private physics server."""

    def __init__(self, *, window: bool = False) -> None:
        self._output_context, self._exit_stack = _suppress_output if window else nullcontext, ExitStack()
        if window:  # the GUI thread prints asynchronously to stdout, which is reserved for results
            self._exit_stack.enter_context(_suppress_output((1,)))
        with self._output_context():
            self._client = pybullet.connect(pybullet.GUI if window else pybullet.DIRECT)

    def __getattr__(self, name: str) -> Any:
        member = getattr(pybullet, name)
        if callable(member) and not isinstance(member, type):
            member = functools.partial(member, physicsClientId=self._client)
        setattr(self, name, member)
        return member

    def close(self) -> None:
        with self._exit_stack, self._output_context():
            if self.isConnected():
                self.disconnect()
