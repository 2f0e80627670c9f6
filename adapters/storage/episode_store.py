"""Reader of episode CSV files, which may be large, truncated, or still being written."""

import io
import itertools
import mmap
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import structlog

from adapters.storage import episode_csv
from adapters.storage.episode_table import infer_columns
from adapters.storage.files import append_text, translate_read_errors
from adapters.storage.row_parser import parse_episode_number
from domain.errors import InputError
from domain.ports import RawEpisode

_END_ROW = re.compile(rb"([^,\n]*),end,(?:.*\n|.*,[01]\Z)")  # the last row may lack only its line break
_START_ROW = re.compile(rb"(?m)^(\d+),start,")
_PARTIAL_START_ROW = re.compile(rb"\d+(,s?t?a?r?t?|,start,.*)?")
_NOTE_ROW = re.compile(rb"note,+([a-z]\w*),(-?[\d.e+-]+)\n")

_log = structlog.get_logger()


class _Span(NamedTuple):
    """Byte range of one complete episode."""

    number: int
    start: int
    end: int


class _OffsetIndex:
    """Locates the complete episodes of a file in the native dialect, without parsing their rows."""

    def __init__(self, content: bytes | mmap.mmap) -> None:
        self.content = content
        self.header = content[: content.find(b"\n") + 1 or len(content)]
        self.spans: list[_Span] = []
        start = position = len(self.header)
        while (position := content.find(b",end", position + 1)) >= 0:  # a substring search is faster than a regex
            if match := _END_ROW.match(content, content.rfind(b"\n", 0, position) + 1):
                self.spans.append(_Span(parse_episode_number(match[1].decode(errors="replace")), start, match.end()))
                start = position = match.end()
        self.tail = content[start:]  # the rows after the last complete episode
        self.is_native = _is_native_header(self.header) and self.tail.lower().count(b",start,") <= 1

    @property
    def terminated_length(self) -> int:
        """Offset after the last end row that has its line break, or 0 if there is none."""
        return next((span.end for span in reversed(self.spans) if self.content[span.end - 1 : span.end] == b"\n"), 0)


class EpisodeStore:
    """An episode CSV file. A missing or empty file has no episodes.

    A file in the native dialect is read through an offset index, so only the requested episodes are parsed. Any other
    dialect is parsed whole, and cannot be appended to. Each call indexes the file again, because it may have grown.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def append_episode(self, number: int, episode: RawEpisode) -> None:
        episode_csv.append_episode(self.path, number, episode)

    def read_all(self) -> list[RawEpisode]:
        """Validate every row and return the episodes. Skip, with a warning, a last one that ends within a row."""
        with self._open_index() as index:
            return [episode for _, episode in self._parse_file(index)]

    def read_from(self, first_number: int) -> list[RawEpisode]:
        """Return the complete episodes, starting with the one numbered `first_number`."""
        with self._open_loaders() as loaders:
            return [load() for _, load in itertools.dropwhile(lambda entry: entry[0] != first_number, loaders)]

    def read_newest(self, count: int) -> list[RawEpisode]:
        """Return the last `count` complete episodes, oldest first."""
        with self._open_loaders() as loaders:
            return [load() for _, load in loaders[max(len(loaders) - count, 0) :]]

    def read_numbered(self, numbers: Iterable[int]) -> dict[int, RawEpisode]:
        """Return the complete episodes among `numbers`, highest number first."""
        with self._open_loaders() as loaders:
            by_number = dict(loaders)
            return {number: by_number[number]() for number in sorted(by_number.keys() & numbers, reverse=True)}

    def read_notes(self) -> dict[int, dict[str, float]]:
        """Return the notes of every complete episode, by episode number."""
        with self._open_index() as index:
            if not index.is_native:
                return {number: dict(episode.notes) for number, episode in self._parse_file(index)}
            return {
                number: {name.decode(): float(value) for name, value in _NOTE_ROW.findall(index.content, start, end)}
                for number, start, end in index.spans
            }

    def find_truncated_episode(self) -> int | None:
        """Return the number of the episode that `drop_unfinished_episode` would remove."""
        with self._open_index() as index:
            match = _START_ROW.search(index.content[index.terminated_length :])
        return int(match[1]) if match else None

    def drop_unfinished_episode(self) -> None:
        """Remove the rows that an interrupted append left. Only for files that no user edits."""
        with self._open_index() as index:
            self._check_native(index)
            length, size = index.terminated_length, len(index.content)
        if length < size:
            os.truncate(self.path, length)

    def prepare_to_append(self) -> None:
        """End a user's file after its last complete episode. Move any later rows to FILE.unfinished."""
        with self._open_index() as index:
            self._check_native(index)
            length, size, tail = index.terminated_length, len(index.content), index.tail
            lacks_line_break = bool(index.spans) and index.spans[-1].end > length
        if lacks_line_break:
            append_text(self.path, "\n")
        elif length < size:
            if tail.strip():
                tail_path = self.path.with_name(f"{self.path.name}.unfinished")
                append_text(tail_path, tail.decode(errors="replace") + "\n")
                _log.warning(f"The last episode of {self.path} is incomplete. Its rows were moved to {tail_path}.")
            os.truncate(self.path, length)

    @contextmanager
    def _open_index(self) -> Iterator[_OffsetIndex]:
        with translate_read_errors(self.path):
            if not self.path.exists() or not self.path.stat().st_size:
                yield _OffsetIndex(b"")
                return
            with self.path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                yield _OffsetIndex(content)

    @contextmanager
    def _open_loaders(self) -> Iterator[list[tuple[int, Callable[[], RawEpisode]]]]:
        """Yield the number of each complete episode, in file order, with a function that returns the episode."""
        with self._open_index() as index:
            if index.is_native:
                yield [(span.number, partial(self._parse_span, index, span)) for span in index.spans]
            else:
                episodes = dict(self._parse_file(index))
                yield [(number, partial(episodes.__getitem__, number)) for number in episodes]

    def _parse_span(self, index: _OffsetIndex, span: _Span) -> RawEpisode:
        text = (index.header + index.content[span.start : span.end]).decode()
        try:
            return episode_csv.parse_lines(self.path, io.StringIO(text, newline=""))[-1][1]
        except InputError:
            self._parse_file(index)  # raises the error with a line number relative to the file
            raise

    def _parse_file(self, index: _OffsetIndex) -> list[tuple[int, RawEpisode]]:
        if not index.header:
            return []
        line_count = None
        if _ends_within_row(index):
            _log.warning(f"The last episode of {self.path} is truncated, and was skipped.")
            line_count = index.content[: index.terminated_length].count(b"\n")
        with self.path.open(encoding="utf-8-sig", newline="") as file:
            return episode_csv.parse_lines(self.path, itertools.islice(file, line_count))

    def _check_native(self, index: _OffsetIndex) -> None:
        if not index.is_native:
            raise InputError(
                f"Cannot append to {self.path}: it was created or rewritten by another program. "
                "Move it, or convert it with `naocup demos FILE --out NEW.csv`."
            )


def _is_native_header(header: bytes) -> bool:
    """Return whether `header` is one that naocup writes, or a truncated one."""
    text = header.decode(errors="replace")
    if not text.endswith("\n"):
        return "episode,event,".startswith(text[:14]) and "\r" not in text
    return text == ",".join(infer_columns(text.split(","))) + "\n"


def _ends_within_row(index: _OffsetIndex) -> bool:
    """Return whether the tail is an interrupted append after a complete episode, as opposed to an invalid edit."""
    if not (index.is_native and index.spans and index.tail) or index.tail.endswith(b"\n"):
        return False
    rows, delimiter_count = index.tail.strip().lower().split(b"\n"), index.header.count(b",")
    has_end_row = any(b",end," in row and row.rstrip(b",").count(b",") == delimiter_count for row in rows)
    return not has_end_row and _PARTIAL_START_ROW.fullmatch(rows[0]) is not None
