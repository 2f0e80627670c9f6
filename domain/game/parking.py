"""Selects the arm's parked pose and plans paths on which the cup does not hit the robot. Angles are in rad."""

import itertools

import numpy as np

from domain.arrays import Floats
from domain.errors import InputError
from domain.game.clearance import Clearance
from domain.game.geometry import Geometry
from domain.game.joints import ELBOW_ROLL, PITCH, ROLL
from domain.game.legs import CROUCHED, STANDING
from domain.game.scaling import ActionScaling

_MIN_CLEARANCE = 0.015  # m between the cup and the body or floor
_MIN_PARKED_CLEARANCE = 0.025  # m; allows for the sag of an overheated arm
_HEIGHT_COST = 30.0  # rad of joint travel per m of height above the floor
_APPROACH_TOLERANCE = 0.003  # m by which the clearance may decrease on a path that starts below the minimum
_PATH_POINT_COUNT = 24
_UNPOWERED_ANGLES = np.radians([90.0, 0.0, 2.0])  # shoulder pitch, shoulder roll and elbow roll at zero stiffness
# Degrees, in joint order.
_PARKING_GRID = (range(30, 91, 5), (-10, -25, -40), (0,), (10, 40), range(-90, 91, 45))
_WAYPOINT_GRID = ((0, 40, 80), (-10, -40, -70), (-60, 0, 60), (10, 50), (-90, 0, 90))


class ParkingPlanner:
    def __init__(self, geometry: Geometry, scaling: ActionScaling) -> None:
        self._clearance, self.start_pose = Clearance(geometry), scaling.start_pose
        self._min_angles, self._max_angles = scaling.start_pose.copy(), scaling.start_pose.copy()
        for joint in scaling.in_play:
            self._min_angles[joint], self._max_angles[joint] = scaling.lowest[joint], scaling.highest[joint]
        workspace_poses = np.array(list(itertools.product(*np.linspace(self._min_angles, self._max_angles, 4).T)))
        if (
            not self.can_squat(self.start_pose)
            or self._clearance.compute_distance(workspace_poses, STANDING).min() < _MIN_CLEARANCE
        ):
            raise InputError(
                "The cup could strike the robot within the ranges of game.arm. Check [rig], or narrow those ranges."
            )
        self.parked = self._choose_parked_pose()

    def can_squat(self, angles: Floats) -> bool:
        """Return whether the cup stays clear between standing and crouching, with the arm at `angles` (5,)."""
        return all(
            self._clearance.compute_distance(angles[None], legs)[0] >= _MIN_CLEARANCE
            for legs in np.linspace(STANDING, CROUCHED, 6)
        )

    def is_in_play_range(self, angles: Floats, tolerance: float) -> bool:
        return bool(np.all((angles > self._min_angles - tolerance) & (angles < self._max_angles + tolerance)))

    def plan_route(self, start: Floats, goal: Floats, legs: Floats) -> list[Floats] | None:
        """Return the waypoints (5,) of a piecewise-linear path that ends at `goal`, or None if none is clear."""
        if self._is_path_clear(start, goal, legs):
            return [goal]
        abducted_poses = np.tile(start, (3, 1))
        abducted_poses[:, ROLL] = np.radians(_WAYPOINT_GRID[ROLL])
        waypoints = np.vstack([abducted_poses, _build_pose_grid(_WAYPOINT_GRID)])
        lengths = np.abs(waypoints - start).max(axis=1) + np.abs(waypoints - goal).max(axis=1)
        for waypoint in waypoints[lengths.argsort()]:
            if self._is_path_clear(start, waypoint, legs) and self._is_path_clear(waypoint, goal, legs):
                return [waypoint, goal]
        return None

    def _is_path_clear(self, start: Floats, goal: Floats, legs: Floats) -> bool:
        """Return whether the linear path is clear. If `start` violates the clearance, the path must increase it."""
        clearances = self._clearance.compute_distance(np.linspace(start, goal, _PATH_POINT_COUNT), legs)
        return bool(
            clearances[-1] >= _MIN_CLEARANCE
            and np.all(
                clearances >= np.minimum(_MIN_CLEARANCE, np.maximum.accumulate(clearances) - _APPROACH_TOLERANCE)
            )
        )

    def _choose_parked_pose(self) -> Floats:
        """Return a pose just above the floor beside the crouched robot, which minimizes the fall at zero stiffness."""
        poses = _build_pose_grid(_PARKING_GRID)
        poses = poses[self._clearance.compute_distance(poses, CROUCHED) >= _MIN_PARKED_CLEARANCE]
        costs = _HEIGHT_COST * self._clearance.compute_floor_distance(poses, CROUCHED) + np.abs(
            poses - self.start_pose
        ).max(axis=1)
        for pose in poses[costs.argsort()]:
            if self._is_descent_clear(pose) and self.plan_route(self.start_pose, pose, CROUCHED):
                parked: Floats = pose
                return parked
        raise InputError("No parked pose keeps the cup clear of the robot. Check the cup's size and mount in [rig].")

    def _is_descent_clear(self, pose: Floats) -> bool:
        unpowered_pose = pose.copy()
        unpowered_pose[[PITCH, ROLL, ELBOW_ROLL]] = _UNPOWERED_ANGLES
        path = np.linspace(pose, unpowered_pose, _PATH_POINT_COUNT)
        above_floor = np.minimum.accumulate(self._clearance.compute_floor_distance(path, CROUCHED)) > 0
        return bool(self._clearance.compute_body_distance(path[above_floor], CROUCHED).min() >= _MIN_CLEARANCE)


def _build_pose_grid(degrees: tuple[range | tuple[int, ...], ...]) -> Floats:
    poses: Floats = np.radians(list(itertools.product(*degrees)))
    return poses
