"""Inhibits system sleep, during which a robot would keep standing until it overheats."""

import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# The lock is held until `cat` reads EOF, so any exit of this process releases it.
_INHIBIT_COMMAND = ("systemd-inhibit", "--who=naocup", "--why=A robot's motors are on")
_LOCK_SETS = ("sleep:idle:handle-lid-switch", "sleep:idle", "idle")  # tried in order; a remote login is denied some


@contextmanager
def inhibit_sleep() -> Iterator[bool]:
    """Inhibit sleep within the context, and yield whether the lock was acquired."""
    with ExitStack() as stack:
        yield any(_start_inhibitor(locks, stack) for locks in _LOCK_SETS)


def _start_inhibitor(locks: str, stack: ExitStack) -> bool:
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(
            [*_INHIBIT_COMMAND, f"--what={locks}", "sh", "-c", "echo held; exec cat"],
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # so that Ctrl-C does not end it before the robot has rested
        )
    except OSError:
        return False
    stack.enter_context(process)
    return bool(process.stdout and process.stdout.readline())
