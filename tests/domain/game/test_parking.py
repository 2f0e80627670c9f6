"""Checks planned paths against PyBullet's independent collision test."""

from contextlib import closing

import attrs
import numpy as np
import pytest

from adapters.sim.contact import BodyContact
from domain.errors import InputError
from domain.game.clearance import Clearance
from domain.game.geometry import Geometry
from domain.game.legs import CROUCHED, STANDING
from domain.game.parking import ParkingPlanner
from domain.game.rig import Rig
from domain.game.scaling import ActionScaling
from domain.game.settings import GameSettings

SCALING = ActionScaling(GameSettings())
MOUNTS = [{}, {"cup_axis": (0.0, 0.0, 1.0)}, {"cup_axis": (1.0, 0.0, 0.0)}, {"cup_height": 0.2}]


def test_floor_distance_accounts_for_torso_tilt_when_crouched():
    """The floor is 0.08 rad off the torso's horizontal, which is 2 cm at the cup."""
    geometry, contact_count = Geometry(Rig()), 0
    poses = np.radians([[pitch, -30, 0, 10, -45] for pitch in range(50, 80, 2)])
    with closing(BodyContact(geometry)) as contact:
        for pose, height in zip(poses, Clearance(geometry).compute_floor_distance(poses, CROUCHED), strict=True):
            assert abs(height) < 0.003 or contact.is_touching(pose, CROUCHED) == (height < 0)
            contact_count += height < 0
    assert 0 < contact_count < len(poses)


def test_cup_collides_with_thigh_when_arm_is_vertical():
    with closing(BodyContact(Geometry(Rig()))) as contact:
        assert contact.is_touching(np.radians([90.0, 0, 0, 10, 0]), STANDING)
        assert not contact.is_touching(SCALING.start_pose, STANDING)


@pytest.mark.parametrize("mount", MOUNTS)
def test_routes_from_random_poses_are_collision_free(mount):
    geometry, rng = Geometry(attrs.evolve(Rig(), **mount)), np.random.default_rng(0)
    parking, route_count = ParkingPlanner(geometry, SCALING), 0
    with closing(BodyContact(geometry)) as contact:
        for start in np.radians(rng.uniform([20, -40, -90, 2, -100], [110, 10, 90, 85, 100], (12, 5))):
            if not contact.is_touching(start, CROUCHED) and (
                route := parking.plan_route(start, parking.parked, CROUCHED)
            ):
                route_count += 1
                for segment_start, segment_end in zip([start, *route], route, strict=False):
                    assert not any(
                        contact.is_touching(pose, CROUCHED) for pose in np.linspace(segment_start, segment_end, 15)
                    )
    assert route_count >= 5


def test_planner_rejects_cup_that_collides_within_joint_ranges():
    backward_facing_rig = attrs.evolve(Rig(), cup_axis=(-1.0, 0.5, 0.0), cup_height=0.3)
    with pytest.raises(InputError, match="strike the robot"):
        ParkingPlanner(Geometry(backward_facing_rig), SCALING)
