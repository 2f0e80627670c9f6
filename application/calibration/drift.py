"""Detects a change of the observer's pose, the mount or the string since the last calibration."""

from collections.abc import Sequence

from domain.calibration.shift import find_shift
from domain.game.recording import Recording
from domain.game.rules import Rules

NEWEST = 3  # number of most recent recordings that `drifted` tests


def drifted(recordings: Sequence[Recording], rules: Rules) -> bool:
    """Return whether the newest `recordings` are inconsistent with `rules`. Pass none from before the last change."""
    # Test each suffix: recordings from before the change would reduce the test's power.
    counts = range(1, min(len(recordings), NEWEST) + 1)
    return any(find_shift(recordings[-count:], rules).significant for count in counts)
