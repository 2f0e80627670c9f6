"""Episodes as a pickle of plain lists."""

import pickle
from collections.abc import Sequence
from pathlib import Path

from adapters.storage.episode_table import get_columns, infer_columns, parse_episodes, to_rows
from adapters.storage.events import FORMAT
from adapters.storage.files import replace_atomically
from domain.errors import InputError
from domain.ports import RawEpisode


def write_episodes(path: Path, episodes: Sequence[RawEpisode], *, overwrite: bool = True) -> None:
    rows = [row for number, episode in enumerate(episodes, 1) for row in to_rows(number, episode, as_text=False)]
    with replace_atomically(path, overwrite=overwrite) as file:
        pickle.dump({"format": FORMAT, "columns": get_columns(episodes[0]), "rows": rows}, file)


def is_table(content: object) -> bool:
    return isinstance(content, dict) and "rows" in content


def parse_pickled_episodes(path: Path, content: object) -> Sequence[RawEpisode]:
    match content:
        case {"columns": [*columns], "rows": [*rows]} if tuple(columns) == infer_columns(list(map(str, columns))):
            for number, row in enumerate(rows, 1):
                if not isinstance(row, list | tuple) or len(row) != len(columns):
                    raise InputError(f"{path}, row {number}: expected {len(columns)} cells.")
            return [episode for _, episode in parse_episodes(path, tuple(columns), enumerate(rows, 1))]
    raise InputError(f"{path} is not a naocup episode table. Create one with `record` or `demos --out`.")
