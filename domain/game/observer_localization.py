"""Estimates the observer's pose from its measurements of the ball at rest."""

import attrs
import numpy as np

from domain.arrays import Floats
from domain.game.geometry import Geometry
from domain.game.rig import Rig


def locate_observer(rig: Rig, positions: Floats, measurements: Floats) -> Rig:
    """Return `rig` with the observer yaw and position that best align `measurements` with `positions`.

    Both are (N, 3) in m: `measurements` in the observer's frame, `positions` in the learner's.
    """
    predicted = Geometry(rig).from_observer(measurements)
    x, y = (predicted - predicted.mean(axis=0))[:, :2].T
    true_x, true_y = (positions - positions.mean(axis=0))[:, :2].T
    yaw_correction = np.degrees(np.arctan2(x @ true_y - y @ true_x, x @ true_x + y @ true_y))
    rotated_rig = attrs.evolve(rig, observer_yaw_deg=round(float(rig.observer_yaw_deg + yaw_correction), 1))
    geometry = Geometry(rotated_rig)
    origin = geometry.observer_origin + (positions - geometry.from_observer(measurements)).mean(axis=0)
    distance, offset, height = (origin.round(3) + 0.0).tolist()  # adding 0.0 normalizes -0.0
    return attrs.evolve(rotated_rig, observer_distance=distance, observer_offset=offset, observer_height=height)
