"""Plain-text tables for command output."""

import itertools
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size


def format_table(rows: Iterable[Sequence[str]]) -> list[str]:
    """Return one line per row, with left-aligned columns. Rows are never wrapped."""
    rows = list(rows)
    widths = [max(map(cell_len, column)) for column in itertools.zip_longest(*rows, fillvalue="")]
    return ["  ".join(map(set_cell_size, row, widths, strict=False)).rstrip() for row in rows]
