"""Atomic writes, appends with rollback, and translation of I/O errors into InputError."""

import csv
import io
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from adapters.storage.locks import open_locked
from domain.errors import InputError

_SIGNATURE_RANGE = 2**14  # bytes


@contextmanager
def translate_read_errors(path: Path, max_megabytes: float | None = None) -> Iterator[None]:
    """Convert errors from reading `path` into InputError, and reject a file above `max_megabytes`."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file.")
        if max_megabytes and path.stat().st_size > max_megabytes * 1e6:
            raise InputError(f"{path} is larger than the limit of {max_megabytes:g} MB for this kind of file.")
        yield
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet: CSV UTF-8).") from error


@contextmanager
def replace_atomically(path: Path, *, overwrite: bool = True) -> Iterator[BinaryIO]:
    """Yield a buffer whose content replaces `path` atomically. Concurrent writers of `path` are serialized."""
    yield (buffer := io.BytesIO())
    temporary_path = path.with_name(f".{path.name}.part")
    with _name_file_in_errors(path), open_locked(temporary_path) as file:
        try:
            if not overwrite and os.path.lexists(path):
                raise InputError(f"{path} exists already. Choose another --out.")
            if os.fstat(file.fileno()).st_size:  # left by a killed writer
                file.truncate(0)
            append_or_roll_back(file, buffer.getvalue())
            os.fsync(file.fileno())
            temporary_path.replace(path)
        except BaseException:
            temporary_path.unlink(missing_ok=True)
            raise


def create_file(path: Path, content: bytes) -> None:
    """Write `path` atomically. Raise InputError if it exists."""
    make_directory(path.parent)
    with replace_atomically(path, overwrite=False) as file:
        file.write(content)


@contextmanager
def create_directory_atomically(path: Path) -> Iterator[Path]:
    """Yield an empty directory that becomes `path` on success. Raise InputError if `path` exists by then."""
    make_directory(path.parent)
    with _name_file_in_errors(path), tempfile.TemporaryDirectory(prefix=".part-", dir=path.parent) as parent:
        (directory := Path(parent, path.name)).mkdir()
        yield directory
        if os.path.lexists(path):
            raise InputError(f"{path} exists already. Choose another --out.")
        directory.rename(path)


def write_files(contents: Mapping[Path, bytes]) -> None:
    for path, content in contents.items():
        make_directory(path.parent)
        with replace_atomically(path) as file:
            file.write(content)


def format_csv_rows(rows: Iterable[Iterable[object]]) -> str:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue()


def append_text(path: Path, text: str) -> None:
    append_bytes(path, text.encode())


def append_bytes(path: Path, content: bytes) -> None:
    with _name_file_in_errors(path), path.open("ab", buffering=0) as file:
        append_or_roll_back(file, content)


def append_or_roll_back(file: BinaryIO, content: bytes) -> None:
    """Append all of `content` to the unbuffered `file`, or restore its size if a write fails."""
    original_size, remaining = os.fstat(file.fileno()).st_size, memoryview(content)
    try:
        while remaining:
            remaining = remaining[file.write(remaining) :]
    except OSError:
        with suppress(OSError):
            file.truncate(original_size)
        raise


def check_replaceable(path: Path, signature: bytes, kind: str) -> None:
    """Raise InputError for a non-empty `path` without the `signature` of naocup's `kind` near its start or end."""
    if not path.exists():
        return
    with translate_read_errors(path), path.open("rb") as file:
        head = file.read(_SIGNATURE_RANGE)
        file.seek(max(path.stat().st_size - _SIGNATURE_RANGE, 0))
        if head and signature not in head and signature not in file.read():
            raise InputError(f"{path} exists and is not a naocup {kind}. Move it, or choose another name.")


def make_directory(directory: Path) -> None:
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot create the directory {directory}: {error.strerror}. Choose another path.") from error


def check_format(path: Path, actual: object, expected: int) -> None:
    if actual != expected:
        raise InputError(f"{path} has format {actual!r:.20}, and this naocup reads format {expected}. Upgrade naocup.")


@contextmanager
def _name_file_in_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        error.filename = str(path)
        raise
