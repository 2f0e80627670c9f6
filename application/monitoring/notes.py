"""Saves edits of a run's notes, which several tabs and a text editor may change."""

from collections.abc import Callable


def save_edit(read_notes: Callable[[], str], write_notes: Callable[[str], None], base: str, edited: str) -> str:
    """Apply the edit from `base` to `edited` to the stored notes, and return them. No inserted text is lost."""
    stored = read_notes()
    merged = edited if stored in (base, edited) else _merge_edits(base, stored, edited)
    if merged != stored:
        write_notes(merged)
    return merged


def _merge_edits(base: str, *versions: str) -> str:
    merged, position = "", 0
    for start, end, replacement in sorted(_find_replacement(base, version) for version in versions):
        merged, position = merged + base[position:start] + replacement, max(position, end)
    return merged + base[position:]


def _find_replacement(base: str, version: str) -> tuple[int, int, str]:
    """Return the start and end index in `base` of the range that differs in `version`, and its new text."""
    start = _count_equal_prefix(base, version)
    suffix_length = _count_equal_prefix(base[start:][::-1], version[start:][::-1])
    return start, len(base) - suffix_length, version[start : len(version) - suffix_length]


def _count_equal_prefix(first: str, second: str) -> int:
    length = min(len(first), len(second))
    return next((index for index in range(length) if first[index] != second[index]), length)
