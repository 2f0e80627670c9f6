"""Selects the recordings to calibrate from: the newest ones of one origin and one rig."""

from collections.abc import Sequence

import attrs
import numpy as np

from application.calibration.probe import PROBE_NOTE
from domain.game.provenance import get_rig_notes
from domain.game.recording import ORIGINS, Recording

MAX_RECORDINGS = 40  # limit for demonstrations, and separately for played episodes
_MAX_BALL_MEASUREMENTS = 6000  # per kind; more would take longer without improving the fit
_MAX_PROBES = 3


@attrs.frozen(eq=False)
class Selection:
    recordings: list[Recording]
    other_origin_count: int  # excluded recordings
    other_rig_count: int


def select_recordings(recordings: Sequence[Recording]) -> Selection:
    """Prefer real to virtual to simulated recordings: a robot's run can start from a simulator's demonstrations."""
    origin = min((recording.origin for recording in recordings), key=ORIGINS.index)
    same_origin = [recording for recording in recordings if recording.origin == origin]
    same_rig = _select_newest_rig(same_origin)
    indices = {*_find_newest(same_rig, played=False), *_find_newest(same_rig, played=True)}
    indices.update([index for index, recording in enumerate(same_rig) if PROBE_NOTE in recording.notes][-_MAX_PROBES:])
    selected = [same_rig[index] for index in sorted(indices)]
    return Selection(selected, len(recordings) - len(same_origin), len(same_origin) - len(same_rig))


def _select_newest_rig(recordings: list[Recording]) -> list[Recording]:
    """Return the recordings after the last one annotated with another rig. `calibrate` checks unannotated ones."""
    annotated = [(index, notes) for index, recording in enumerate(recordings) if (notes := get_rig_notes(recording))]
    return recordings[max((index + 1 for index, notes in annotated if notes != annotated[-1][1]), default=0) :]


def _find_newest(recordings: Sequence[Recording], *, played: bool) -> list[int]:
    newest_first = [index for index, recording in enumerate(recordings) if recording.played == played][::-1][
        :MAX_RECORDINGS
    ]
    ball_measurement_counts = np.cumsum([len(recordings[index].ball_measurements) for index in newest_first])
    return newest_first[: ball_measurement_counts.searchsorted(_MAX_BALL_MEASUREMENTS) + 1]
