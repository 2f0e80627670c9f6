"""Renderer-independent visual model of a robot with its cup and ball. Lengths are in m."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import attrs

from domain.arrays import Floats
from domain.game.rig import Rig
from domain.ports import Snapshot

BODY, BALL, CUP = "body", "ball", "cup"


@attrs.frozen(eq=False)
class Rod:
    """A capsule, or a sphere if both ends coincide."""

    ends: Floats  # (2, 3) in its part's frame
    radius: float
    colour: str  # #rrggbb


class RobotVisualModel(Protocol):
    """A set of rigid parts. `BODY` is static. `CUP` has no rods: it is the rig's open cone along its local z axis."""

    @property
    def rig(self) -> Rig: ...

    @property
    def parts(self) -> Mapping[str, Sequence[Rod]]: ...

    def compute_poses(self, snapshot: Snapshot) -> dict[str, Floats]:
        """Return each part's pose (3, 4) in the learner's frame."""
