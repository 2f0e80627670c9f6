"""Renders a table as a LaTeX `tabular` that needs no package."""

import re
from collections.abc import Iterable

from application.reporting.comparison_tables import TextTable

_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "#$%&_{}"},
        **{character: f"{{{character}}}" for character in "[]*"},  # at the start of a row, they would modify \\
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "∞": r"$\infty$",
    }
)


def render_latex(table: TextTable) -> bytes:
    """Put each interval on a line below its value, which halves the table's width."""
    label_count = len(table.rows[0].labels)
    lines = [
        f"% {_remove_control_characters(table.note)}",
        rf"\begin{{tabular}}{{{'l' * label_count}{'r' * (len(table.headings) - label_count)}}}",
        r"\hline",
        _format_line(table.headings, []),
        r"\hline",
    ]
    for row in table.rows:
        lines.append(_format_line(row.labels, [cell.value for cell in row.cells]))
        if any(cell.interval for cell in row.cells):
            lines.append(_format_line([""] * label_count, [cell.interval for cell in row.cells], r"\scriptsize "))
    return "\n".join([*lines, r"\hline", r"\end{tabular}", ""]).encode(errors="replace")


def escape_latex(text: str) -> str:
    escaped = _remove_control_characters(text).translate(_ESCAPES)
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # prevents ligatures, such as the dash of --


def _format_line(labels: Iterable[str], numbers: Iterable[str], font_size: str = "") -> str:
    number_cells = (font_size + re.sub(r"-(?=\d)", "$-$", escape_latex(text)) if text else "" for text in numbers)
    return " & ".join([*map(escape_latex, labels), *number_cells]) + r" \\"


def _remove_control_characters(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
