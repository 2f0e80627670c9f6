"""Base parser of episode tables: row order, notes, numeric cells, and errors with line and column."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from adapters.storage.events import EPISODE, EVENT, FORMAT, NAME, VALUE, Row
from adapters.storage.files import check_format
from domain.errors import InputError


class RowParser[Parsed](ABC):
    """Parses (line number, row) pairs. A cell may be a number or a string."""

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        self._path, self._columns = path, columns

    def parse_episodes(self, numbered_rows: Iterable[tuple[int, Row]]) -> Iterator[tuple[int, Parsed]]:
        """Yield the number and content of each episode."""
        in_episode = False
        for self._line, self._row in numbered_rows:
            event = normalize_cell(self._row[EVENT])
            if not in_episode:
                self._episode, self._step = self._row[EPISODE], 0
                self._notes: dict[str, float] = {}
            label = self._row[EPISODE]
            if label != self._episode and normalize_cell(label) != normalize_cell(self._episode):
                raise self._create_error(
                    "episode", "another episode begins before this one's end row. Keep the rows in order"
                )
            if (event == "start") == in_episode:
                raise self._create_error(
                    "event", "an episode has one start row, and it comes first. Keep the rows in order"
                )
            in_episode = event != "end"
            match event:
                case "start":
                    check_format(self._path, int(self._parse_number(VALUE)), FORMAT)
                    self._start_episode()
                case "note":
                    self._parse_note()
                case "end":
                    yield parse_episode_number(self._episode), self._end_episode()
                case _:
                    self._parse_event(event)
                    self._step += event == "step"
        if in_episode:
            raise self._create_error(
                "event", "the file ends before this episode's end row. Delete the unfinished episode"
            )

    @abstractmethod
    def _start_episode(self) -> None: ...

    @abstractmethod
    def _parse_event(self, event: str) -> None: ...

    @abstractmethod
    def _end_episode(self) -> Parsed: ...

    def _create_error(self, column: str, problem: str) -> InputError:
        location = f"episode {self._episode!s:.20}, step {self._step}, column {column}"
        return InputError(f"{self._path}, line {self._line} ({location}): {problem}.")

    def _parse_note(self) -> None:
        name = normalize_cell(self._row[NAME])
        if not name.isidentifier():
            raise self._create_error("name", "a note's name has only letters, digits and underscores")
        self._notes[name] = self._parse_number(VALUE)

    def _parse_flag(self) -> bool:
        value = self._parse_number(VALUE)
        if value not in (0, 1):
            raise self._create_error("value", f"must be 1 for a success or 0 for a failure, not {value:g}")
        return bool(value)

    def _parse_number(self, column: int) -> float:
        """Parse a finite float32 cell. Accept a decimal comma and a Unicode minus sign."""
        cell = self._row[column]
        try:
            number = float(cell.replace(",", ".").replace("−", "-") if isinstance(cell, str) else cell)
        except TypeError, ValueError, OverflowError:
            number = math.nan
        if not abs(number) < 3.4028236e38:  # the float32 maximum
            raise self._create_error(self._columns[column], f"{cell!r:.40} is not a number")
        return number


def parse_episode_number(cell: Any) -> int:
    """Parse a cell of the episode column, which a spreadsheet may save as 1.0 or 1,0. Return 0 for any other label."""
    try:
        return int(float(normalize_cell(cell).replace(",", ".")))
    except ValueError, OverflowError:
        return 0


def normalize_cell(cell: Any) -> str:
    return "" if cell is None else str(cell).strip().lower()
