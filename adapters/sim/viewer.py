"""Renders world snapshots to a PyBullet window or to images, on a physics server separate from the world's."""

import itertools
import os
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from adapters.sim import robot_geometry, shapes
from adapters.sim.bullet import Bullet, pybullet
from adapters.sim.robot_geometry import Colour, Part
from domain.arrays import Floats
from domain.errors import InputError
from domain.game.geometry import Geometry
from domain.game.joints import FOREARM
from domain.game.kinematics import compute_tool_poses, from_local
from domain.game.rig import Rig
from domain.ports import Snapshot

_RED: Colour = (0.95, 0.15, 0.12, 1.0)
_CUP_COLOUR: Colour = (0.45, 0.75, 0.9, 0.45)
_FLOOR: Colour = (0.86, 0.87, 0.9, 1.0)
_CUP_MARGIN = 0.008  # m; includes the wall
_STRING_SEGMENT_COUNT = 12
_IDENTITY_QUATERNION = (0.0, 0.0, 0.0, 1.0)
_LOOK_AT, _DISTANCE, _YAW_DEG, _PITCH_DEG = (0.14, -0.01, 0.32), 1.1, 128.0, -10.0
_WIDTH, _HEIGHT = 480, 400  # pixels


class Viewer:
    def __init__(self, rig: Rig, *, window: bool = False) -> None:
        if window and not os.environ.get("DISPLAY"):
            raise InputError("Cannot open a window: DISPLAY is not set. Use --video FILE.gif or FILE.mp4 instead.")
        self._rig, self._bullet = rig, Bullet(window=window)
        self._bullet.configureDebugVisualizer(pybullet.COV_ENABLE_GUI, 0)
        self._bullet.resetDebugVisualizerCamera(0.7 * _DISTANCE, _YAW_DEG, _PITCH_DEG, _LOOK_AT)
        # Both matrices act on row vectors.
        view = self._bullet.computeViewMatrixFromYawPitchRoll(_LOOK_AT, _DISTANCE, _YAW_DEG, _PITCH_DEG, 0, 2)
        projection = self._bullet.computeProjectionMatrixFOV(36, _WIDTH / _HEIGHT, 0.1, 4)
        self._view, self._projection = np.reshape([view, projection], (2, 4, 4))
        self._add_bodies([(_FLOOR, [shapes.create_box((0.1, 0, -0.005), (0.55, 0.55, 0.01))])])
        self._set_body_poses(
            self._add_bodies(robot_geometry.build_body(rig.torso_height)), np.array([0, 0, rig.torso_height])
        )
        self._upper_arm, self._forearm = (
            self._add_bodies(robot_geometry.build_upper_arm()),
            self._add_bodies(robot_geometry.build_forearm()),
        )
        base, *wall_segments = shapes.create_cup(Geometry(rig))
        self._cup = self._add_bodies([(_CUP_COLOUR, [base]), (_CUP_COLOUR, wall_segments)])
        self._ball = self._add_bodies([(_RED, [shapes.create_sphere((0, 0, 0), rig.ball_radius)])])
        segment = shapes.create_box((0, 0, 0), (0.002, 0.002, 1.05 * rig.tether_length / _STRING_SEGMENT_COUNT))
        self._string = self._add_bodies([(robot_geometry.DARK, [segment])] * _STRING_SEGMENT_COUNT)

    @property
    def is_open(self) -> bool:
        return bool(self._bullet.isConnected())

    def show(self, snapshot: Snapshot) -> None:
        wrist = compute_tool_poses(snapshot.angles[None], np.eye(3, 4), self._rig.torso_height)[0]
        shoulder = np.add(robot_geometry.SHOULDER, (0, 0, self._rig.torso_height))
        elbow = from_local(wrist, np.array([FOREARM[0], 0, 0]))
        self._set_body_poses(self._upper_arm, shoulder, shapes.compute_alignment_quaternion(elbow - shoulder))
        self._set_body_poses(
            self._forearm + self._cup, wrist[:, 3], Rotation.from_matrix(wrist[:, :3]).as_quat().tolist()
        )
        self._set_body_poses(self._ball, snapshot.string[-1])
        points = compute_string_points(snapshot.string, self._rig.tether_length, _STRING_SEGMENT_COUNT)
        for segment, start, end in zip(self._string, points[:-1], points[1:], strict=True):
            self._set_body_poses([segment], (start + end) / 2, shapes.compute_alignment_quaternion(end - start))

    def render_frame(self, snapshot: Snapshot) -> NDArray[np.uint8]:
        """Return an RGB image (height, width, 3).

        The software renderer has no transparency, so images with and without the cup are blended.
        """
        self.show(snapshot)
        image, (rows, columns) = self._render_window(slice(0, _HEIGHT), slice(0, _WIDTH)), self._find_cup(snapshot)
        self._set_body_poses(self._cup, np.array([0, 0, -10.0]))
        opacity, behind_cup = _CUP_COLOUR[3], self._render_window(rows, columns)
        image[rows, columns] = (opacity * image[rows, columns] + (1 - opacity) * behind_cup).round()
        return image

    def close(self) -> None:
        self._bullet.close()

    def _find_cup(self, snapshot: Snapshot) -> tuple[slice, slice]:
        """Return the rows and columns that contain the cup. Rendering time is proportional to the pixel count."""
        rig, cup = self._rig, Geometry(self._rig).compute_cup_poses(snapshot.angles[None])[0]
        radius = max(rig.cup_rim_radius, rig.cup_base_radius) + _CUP_MARGIN
        corners = itertools.product(
            (-radius, radius), (-radius, radius), (-_CUP_MARGIN, rig.cup_height + _CUP_MARGIN), [1]
        )
        points = np.column_stack([np.array(list(corners)) @ cup.T, np.ones(8)]) @ self._view @ self._projection
        pixels = (1 + points[:, [1, 0]] / points[:, 3:] * (-1, 1)) / 2 * (_HEIGHT, _WIDTH)
        first = pixels.min(axis=0).clip(0, (_HEIGHT - 1, _WIDTH - 1)).astype(int)
        end = np.ceil(pixels.max(axis=0)).clip(first + 1, (_HEIGHT, _WIDTH)).astype(int)
        return slice(first[0], end[0]), slice(first[1], end[1])

    def _render_window(self, rows: slice, columns: slice) -> NDArray[np.uint8]:
        height, width = int(rows.stop - rows.start), int(columns.stop - columns.start)
        crop = np.diag([_WIDTH / width, _HEIGHT / height, 1, 1])  # acts on clip coordinates
        crop[3, :2] = (_WIDTH - columns.start - columns.stop) / width, (rows.start + rows.stop - _HEIGHT) / height
        matrices = (matrix.ravel().tolist() for matrix in (self._view, self._projection @ crop))
        light = {"lightDirection": (2, 0.5, 2), "lightAmbientCoeff": 0.55, "lightDiffuseCoeff": 0.42}
        pixels = self._bullet.getCameraImage(width, height, *matrices, flags=pybullet.ER_NO_SEGMENTATION_MASK, **light)
        # PyBullet built without NumPy returns a tuple, which `bytearray` converts 15 times faster than `np.asarray`.
        return np.frombuffer(bytearray(pixels[2]), np.uint8).reshape(height, width, 4)[..., :3]

    def _add_bodies(self, parts: Sequence[Part]) -> list[int]:
        bodies = []
        for colour, part in parts:
            bodies.append(
                self._bullet.createMultiBody(baseVisualShapeIndex=shapes.create_visual_shape(self._bullet, part))
            )
            self._bullet.changeVisualShape(bodies[-1], -1, rgbaColor=colour)
        return bodies

    def _set_body_poses(
        self, bodies: Sequence[int], position: Floats, orientation: Sequence[float] = _IDENTITY_QUATERNION
    ) -> None:
        for body in bodies:
            self._bullet.resetBasePositionAndOrientation(body, position.tolist(), orientation)


def compute_string_points(vertices: Floats, length: float, segment_count: int) -> Floats:
    """Return `segment_count + 1` evenly spaced points along `vertices`, with sag for a string of `length` m."""
    arc_lengths = np.append(0, np.linalg.norm(np.diff(vertices, axis=0), axis=1).cumsum())
    fractions = np.linspace(0, 1, segment_count + 1)
    points = np.column_stack([np.interp(fractions * arc_lengths[-1], arc_lengths, axis) for axis in vertices.T])
    sag = np.sqrt(3 / 8 * arc_lengths[-1] * max(length - arc_lengths[-1], 0))  # of a parabola with arc length `length`
    points[:, 2] -= 4 * sag * fractions * (1 - fractions)
    return points
