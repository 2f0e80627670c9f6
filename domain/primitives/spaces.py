"""Coordinate spaces for a throw's primitive, scaled so that 1 is about half the reachable range."""

from typing import Protocol

import numpy as np

from domain.arrays import Floats
from domain.game.geometry import create_geometry
from domain.game.kinematics import from_local
from domain.game.rules import Rules
from domain.game.scaling import ActionScaling

_POSITION_SCALE = 0.08  # m
_ITERATION_COUNT, _DAMPING, _FINITE_DIFFERENCE_STEP = 8, 1e-3, 1e-6
_MIN_HALF_RANGE = 1e-6  # rad; avoids division by zero for a fixed joint


class Space(Protocol):
    def to_path(self, angles: Floats) -> Floats:
        """Convert `angles` (K, 5) in rad to a path (K, D)."""

    def to_angles(self, path: Floats) -> Floats:
        """Convert `path` (K, D) to angles (K, 5) in rad. Uncontrolled joints keep their start angle."""


class JointSpace:
    """The controlled joints, each scaled from its range to [-1, 1]."""

    def __init__(self, rules: Rules) -> None:
        self._scaling = scaling = ActionScaling(rules.game)
        low, high = scaling.lowest[scaling.in_play], scaling.highest[scaling.in_play]
        self._midpoint, self._half_range = (low + high) / 2, np.maximum((high - low) / 2, _MIN_HALF_RANGE)

    def to_path(self, angles: Floats) -> Floats:
        path: Floats = (angles[:, self._scaling.in_play] - self._midpoint) / self._half_range
        return path

    def to_angles(self, path: Floats) -> Floats:
        angles = np.tile(self._scaling.start_pose, (len(path), 1))
        angles[:, self._scaling.in_play] = self._midpoint + self._half_range * path
        return angles


class CupSpace:
    """The position and axis direction of the cup's opening, in the learner's frame."""

    def __init__(self, rules: Rules) -> None:
        self._geometry, self._scaling = create_geometry(rules), ActionScaling(rules.game)

    def to_path(self, angles: Floats) -> Floats:
        cups = self._geometry.compute_cup_poses(angles)
        return np.hstack(
            [from_local(cups, np.array([0, 0, self._geometry.rig.cup_height])) / _POSITION_SCALE, cups[:, :, 2]]
        )

    def to_angles(self, path: Floats) -> Floats:
        """Solve the inverse kinematics of `path` for the controlled joints by damped least squares."""
        scaling = self._scaling
        angles, perturbations = (
            np.tile(scaling.start_pose, (len(path), 1)),
            _FINITE_DIFFERENCE_STEP * np.eye(5)[scaling.in_play],
        )
        for _ in range(_ITERATION_COUNT):
            current_path = self.to_path(angles)
            jacobian = (
                np.stack([self.to_path(angles + perturbation) - current_path for perturbation in perturbations], axis=1)
                / _FINITE_DIFFERENCE_STEP
            )
            normal = jacobian @ jacobian.swapaxes(1, 2) + _DAMPING * np.eye(len(perturbations))
            angles[:, scaling.in_play] += np.linalg.solve(normal, jacobian @ (path - current_path)[..., None])[..., 0]
        return angles


def create_space(rules: Rules, name: str) -> Space:
    return CupSpace(rules) if name == "task" else JointSpace(rules)
