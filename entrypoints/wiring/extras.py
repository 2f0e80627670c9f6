"""Error reporting for adapters with optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from domain.errors import InputError


@contextmanager
def require_extra(extra: str, purpose: str) -> Iterator[None]:
    """Convert an `ImportError` in the block to an `InputError` that says how to install `extra` for `purpose`."""
    try:
        yield
    except ImportError as error:
        command = f"pip install -c constraints.txt -e '.[{extra}]'"
        raise InputError(f"{purpose} needs the extra {extra}. In naocup's directory, run: {command}") from error
