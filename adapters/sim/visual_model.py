"""The simulator's visual model of the NAO, for renderers other than PyBullet."""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from adapters.sim import robot_geometry, shapes
from adapters.sim.bullet import pybullet
from adapters.sim.viewer import compute_string_points
from domain.arrays import Floats
from domain.drawing import BALL, BODY, CUP, Rod
from domain.game.geometry import Geometry
from domain.game.joints import FOREARM
from domain.game.kinematics import compute_tool_poses, from_local
from domain.game.rig import Rig
from domain.ports import Snapshot

_STRING_PARTS = [f"string {segment}" for segment in range(4)]


class NaoVisualModel:
    """Implements `RobotVisualModel`."""

    def __init__(self, rig: Rig) -> None:
        self.rig, self._geometry = rig, Geometry(rig)
        segment = Rod(np.array([[0, 0, 0], [0, 0, rig.tether_length / len(_STRING_PARTS)]]), 0.0012, "#1a1c21")
        self.parts = {
            BODY: _convert_rods(robot_geometry.build_body(rig.torso_height)),
            "upper arm": _convert_rods(robot_geometry.build_upper_arm()),
            "hand": _convert_rods(robot_geometry.build_forearm()),
            **{name: [segment] for name in _STRING_PARTS},
            BALL: [Rod(np.zeros((2, 3)), rig.ball_radius, "#f2261f")],
            CUP: [],
        }

    def compute_poses(self, snapshot: Snapshot) -> dict[str, Floats]:
        torso, angles = np.array([0, 0, self.rig.torso_height]), snapshot.angles[None]
        wrist = compute_tool_poses(angles, np.eye(3, 4), self.rig.torso_height)[0]
        points = compute_string_points(snapshot.string, self.rig.tether_length, len(_STRING_PARTS))
        return {
            BODY: np.column_stack([np.eye(3), torso]),
            "upper arm": _build_aligned_pose(
                torso + robot_geometry.SHOULDER, from_local(wrist, np.array([FOREARM[0], 0, 0]))
            ),
            "hand": wrist,
            **{
                name: _build_aligned_pose(*ends)
                for name, ends in zip(_STRING_PARTS, itertools.pairwise(points), strict=True)
            },
            BALL: np.column_stack([np.eye(3), snapshot.string[-1]]),
            CUP: self._geometry.compute_cup_poses(angles)[0],
        }


def _build_aligned_pose(start: Floats, end: Floats) -> Floats:
    """Return a pose (3, 4) at `start` whose z axis points towards `end`."""
    return np.column_stack([Rotation.from_quat(shapes.compute_alignment_quaternion(end - start)).as_matrix(), start])


def _convert_rods(parts: Sequence[robot_geometry.Part]) -> list[Rod]:
    rods = []
    for colour, solids in parts:
        for solid in filter(lambda solid: solid.radius, solids):
            is_cylinder = solid.kind == pybullet.GEOM_CYLINDER  # shortened, so that the capsule's caps do not protrude
            half_length = max(solid.length / 2 - 0.8 * solid.radius * is_cylinder, 0)
            ends = solid.position + Rotation.from_quat(solid.orientation).apply(
                [[0, 0, -half_length], [0, 0, half_length]]
            )
            rods.append(Rod(ends, solid.radius, "#" + bytes(round(255 * channel) for channel in colour[:3]).hex()))
    return rods
