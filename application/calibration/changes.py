"""Change-point detection for the observer's pose, the cup's mount and the string length."""

from collections.abc import Sequence

from domain.calibration.shift import Shift, find_shift, find_string_shift, has_string_changed
from domain.game.recording import Recording
from domain.game.rules import Rules


def find_changes(recordings: Sequence[Recording], rules: Rules) -> list[int]:
    """Return the indices of the recordings before which the observer or the mount moved.

    `rules` need only approximate the geometry of each recording.
    """
    return _find_splits([find_shift([recording], rules) for recording in recordings])


def find_string_change(recordings: Sequence[Recording], rules: Sequence[Rules]) -> int:
    """Return the index of a recording before which the string length changed, or 0. `rules` is per recording."""
    if len(recordings) < 2:
        return 0
    shifts = [
        find_string_shift([recording], recording_rules)
        for recording, recording_rules in zip(recordings, rules, strict=True)
    ]
    indices = [index for index in range(1, len(shifts)) if has_string_changed(shifts[:index], shifts[index:])]
    # The hanging ball's height locates the change more precisely than the period does.
    return max(
        indices,
        key=lambda index: (
            Shift.pool_estimates(shifts[index:]).subtract_baseline(Shift.pool_estimates(shifts[:index])).evidence
        ),
        default=0,
    )


def _find_splits(shifts: Sequence[Shift]) -> list[int]:
    """Return change points by binary segmentation: split at the most significant difference, then recurse."""
    differences = {
        index: Shift.pool_estimates(shifts[index:]).subtract_baseline(Shift.pool_estimates(shifts[:index]))
        for index in range(1, len(shifts))
    }
    significant = [index for index, difference in differences.items() if difference.significant]
    if not significant:
        return []
    index = max(significant, key=lambda index: differences[index].evidence)
    return [*_find_splits(shifts[:index]), index, *(index + offset for offset in _find_splits(shifts[index:]))]
