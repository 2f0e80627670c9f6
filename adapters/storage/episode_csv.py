"""CSV encoding of episodes. The parser also accepts the dialects that spreadsheets save."""

import csv
import itertools
import operator
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from adapters.storage.episode_table import get_columns, infer_columns, parse_episodes, to_rows
from adapters.storage.events import Row
from adapters.storage.files import append_text, format_csv_rows, replace_atomically
from domain.errors import InputError
from domain.ports import RawEpisode

_MAX_HEADER_LINE = 50  # the lines above the header may hold a title
_DELIMITERS = ",;\t|"


def append_episode(path: Path, number: int, episode: RawEpisode) -> None:
    append_text(path, _format_episode(number, episode, header=not path.exists() or not path.stat().st_size))


def write_episodes(path: Path, episodes: Sequence[RawEpisode], *, overwrite: bool = True) -> None:
    with replace_atomically(path, overwrite=overwrite) as file:
        for number, episode in enumerate(episodes, 1):
            file.write(_format_episode(number, episode, header=number == 1).encode())


def parse_lines(path: Path, lines: Iterator[str]) -> list[tuple[int, RawEpisode]]:
    """Return the number and content of each episode in `lines`, which include the header. Errors name `path`."""
    try:
        header_line, delimiter, names = _find_header(path, lines)
        columns = infer_columns(names)
        return parse_episodes(path, columns, _iterate_rows(path, lines, header_line, delimiter, names, columns))
    except csv.Error as error:
        raise InputError(f"{path} is not valid CSV: {error}.") from error


def _format_episode(number: int, episode: RawEpisode, *, header: bool) -> str:
    return format_csv_rows([*([get_columns(episode)] if header else []), *to_rows(number, episode, as_text=True)])


def _iterate_rows(
    path: Path, lines: Iterator[str], header_line: int, delimiter: str, names: list[str], columns: tuple[str, ...]
) -> Iterator[tuple[int, Row]]:
    """Yield the line number and the cells, in the order of `columns`, of each non-empty row."""
    for column in columns:
        if (count := names.count(_normalize_column_name(column))) != 1:
            raise InputError(f"{path} needs one column {column}, and has {count}.")
    reorder_cells = operator.itemgetter(*(names.index(_normalize_column_name(column)) for column in columns))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        line = header_line + reader.line_num
        if "".join(cells[len(names) :]).strip():
            raise InputError(f"{path}, line {line}: more cells than the header has. With decimal commas, separate by ;")
        if "".join(cells).strip():
            cells += [""] * (len(names) - len(cells))
            yield line, reorder_cells(cells)


def _find_header(path: Path, lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """Consume `lines` through the header. Return its line number, its delimiter and its normalized names."""
    for line_number, line in enumerate(itertools.islice(lines, _MAX_HEADER_LINE), 1):
        for delimiter in _DELIMITERS:
            names = [_normalize_column_name(name) for name in next(csv.reader([line], delimiter=delimiter), [])]
            if {"episode", "event"} <= set(names):
                return line_number, delimiter, names
    raise InputError(f"{path} has no header with the columns episode and event. Create such a file with `record`.")


def _normalize_column_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
