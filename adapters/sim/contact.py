"""Collision test between the cup and the robot in PyBullet. It validates the path planner, so they share no shapes."""

import numpy as np
from scipy.spatial.transform import Rotation

from adapters.sim import robot_geometry, shapes
from adapters.sim.bullet import Bullet
from domain.arrays import Floats
from domain.game.geometry import Geometry
from domain.game.kinematics import compute_tool_poses
from domain.game.legs import ANKLE_HEIGHT, HIP_Y, compute_leg_points

_SIDES = (-HIP_Y, HIP_Y)


class BodyContact:
    """Uses the torso frame and a private physics server."""

    def __init__(self, geometry: Geometry) -> None:
        self._bullet = Bullet()
        base, *wall_segments = shapes.create_cup(geometry)
        self._cup = [self._add_body([base]), self._add_body(wall_segments)]
        self._upper_body = [self._add_body(part) for _, part in robot_geometry.build_upper_body()]
        # Each link's origin is its upper joint, and the link extends along -z.
        self._thighs = self._add_body([shapes.create_rod((0, y, 0), (0, y, -0.1), 0.038) for y in _SIDES])
        self._shins = self._add_body([shapes.create_rod((0, y, 0), (0, y, -0.085), 0.04) for y in _SIDES])
        self._feet = self._add_body(
            [shapes.create_box((0.025, y, 0.015 - ANKLE_HEIGHT), (0.15, 0.08, 0.03)) for y in _SIDES]
        )
        self._floor = self._add_body([shapes.create_box((0, 0, -0.5 - ANKLE_HEIGHT), (2, 2, 1))])

    def is_touching(self, angles: Floats, legs: Floats) -> bool:
        """Return whether the cup touches the body or the floor, for arm `angles` (5,) and `legs` (3,) in rad."""
        wrist = compute_tool_poses(angles[None], np.eye(3, 4), 0.0)[0]
        for part in self._cup:
            self._set_body_pose(part, wrist[:, 3], Rotation.from_matrix(wrist[:, :3]))
        limbs = (self._thighs, self._shins, self._feet)
        for limb, joint, pitch in zip(limbs, compute_leg_points(legs), legs.cumsum(), strict=True):
            self._set_body_pose(limb, joint, Rotation.from_rotvec((0, pitch, 0)))
        self._set_body_pose(self._floor, compute_leg_points(legs)[2], Rotation.from_rotvec((0, legs.sum(), 0)))
        obstacles = (*self._upper_body, *limbs, self._floor)
        return any(self._bullet.getClosestPoints(part, obstacle, 0.0) for part in self._cup for obstacle in obstacles)

    def close(self) -> None:
        self._bullet.close()

    def _add_body(self, parts: list[shapes.Shape]) -> int:
        return int(self._bullet.createMultiBody(0, shapes.create_collision_shape(self._bullet, parts)))

    def _set_body_pose(self, body: int, position: Floats, rotation: Rotation) -> None:
        self._bullet.resetBasePositionAndOrientation(body, position.tolist(), rotation.as_quat().tolist())
