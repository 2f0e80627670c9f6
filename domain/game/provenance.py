"""Stores the rig's parameters in a recording's notes, and compares them with another rig."""

import re

import attrs

from domain.game.recording import Recording
from domain.game.rig import Rig

RIG_NOTE_PREFIX = "rig_"
_POSE_PARAMETER = re.compile(r"observer_\w+|cup_(base|axis)_\d|knot_angle_deg")


def create_rig_notes(rig: Rig) -> dict[str, float]:
    """Return one note per scalar. The components of a vector get the suffixes _0, _1, ..."""
    notes: dict[str, float] = {}
    for name, value in attrs.asdict(rig).items():
        if isinstance(value, tuple | list):
            notes |= {f"{RIG_NOTE_PREFIX}{name}_{index}": float(component) for index, component in enumerate(value)}
        elif isinstance(value, int | float):
            notes[f"{RIG_NOTE_PREFIX}{name}"] = float(value)
    return notes


def get_rig_notes(recording: Recording) -> dict[str, float]:
    """Return {} if `recording` does not state its rig. For comparison only: they may be simulator ground truth."""
    return {name: value for name, value in recording.notes.items() if name.startswith(RIG_NOTE_PREFIX)}


def find_rig_mismatch(recording: Recording, rig: Rig, *, ignore_poses: bool = False) -> str | None:
    """Describe the first parameter that `recording` states with another value than `rig` has.

    `ignore_poses` skips the poses of the observer and the cup.
    """
    for name, expected in create_rig_notes(rig).items():
        parameter, recorded = name.removeprefix(RIG_NOTE_PREFIX), recording.notes.get(name, expected)
        if abs(recorded - expected) > 1e-9 and not (ignore_poses and _POSE_PARAMETER.fullmatch(parameter)):
            return f"{parameter} is {recorded:g} there and {expected:g} here"
    return None
