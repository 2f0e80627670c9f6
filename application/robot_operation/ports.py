"""The ports for interaction with a human operator."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from domain.arrays import Floats
from domain.ports import Arm


class ManualArm(Arm, Protocol):
    """An arm that a person guides or teleoperates. Angles have shape (5,), in rad."""

    def get_angles(self) -> Floats:
        """Read the encoders."""

    def set_target(self, angles: Floats) -> None:
        """Move towards `angles` without stopping first, for a stream of targets."""

    def release_joints(self, joints: Sequence[int]) -> None:
        """Make `joints` limp until the next `set_stiffness`."""


class TextOutput(Protocol):
    def say(self, text: str) -> None:
        """Show `text` to the operator."""


class Voice(Protocol):
    def say(self, text: str) -> None:
        """Queue `text` behind any unfinished speech, without blocking."""

    def is_speaking(self) -> bool: ...

    def interrupt_speech(self) -> None:
        """End the current speech and discard the queue."""


class Keys(Protocol):
    def read_key(self) -> str | None:
        """Return the next key in lower case, or None."""

    def was_enter_pressed(self) -> bool:
        """Return whether Enter was pressed since `clear_input`."""

    def clear_input(self) -> None:
        """Discard all buffered keys."""


class HeadPads(Protocol):
    def take_touches(self) -> Mapping[str, float]:
        """Return the time in s of the first touch of "front", "middle" and "rear" since the last call."""


class Steering(Protocol):
    """A leader arm or a gamepad."""

    def read_offsets(self) -> Floats:
        """Return the commanded offsets (5,) from the start pose, in rad."""

    def reset_center(self) -> None:
        """Define the current position as zero offset."""
