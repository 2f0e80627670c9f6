"""The true state from which the virtual NAO's webcam frames are rendered."""

import attrs
import numpy as np

from domain.arrays import Floats


@attrs.frozen(eq=False)
class VirtualScene:
    """Every field but the first is (3,), in SI units in the learner's frame."""

    camera_axes: Floats  # (3, 3), one per row: line of sight, left, up
    camera_origin: Floats
    ball: Floats
    ball_velocity: Floats
    knot: Floats
    cup_base: Floats
    cup_rim: Floats
    radii: Floats  # of the ball, the cup's base and its rim

    @classmethod
    def from_rows(cls, rows: list[list[float]]) -> VirtualScene:
        table = np.array(rows)
        return cls(table[:3], *table[3:])

    def to_rows(self) -> list[list[float]]:
        rows: list[list[float]] = np.vstack(attrs.astuple(self, recurse=False)).tolist()
        return rows

    def to_camera(self, points: Floats) -> Floats:
        return (points - self.camera_origin) @ self.camera_axes.T
