import numpy as np
import pytest

from domain.game.geometry import Geometry
from domain.game.kinematics import compute_effector_poses, to_local
from domain.game.rig import Rig


@pytest.mark.parametrize(
    ("angles_deg", "position"),
    [  # PyBullet on the public V5 URDF
        ((0, 0, 0, 0, 0), (0.21870, -0.11300, 0.08787)),
        ((90, 0, 0, 2, 0), (-0.01213, -0.10903, -0.11863)),
        ((10, -10, 90, 30, 45), (0.20324, -0.13891, 0.12943)),
        ((22, 18, 0, 60, -36), (0.12160, 0.02991, 0.04029)),
        ((-1, -31, 70, 88.5, 95), (0.09215, -0.12768, 0.20909)),
    ],
)
def test_effector_position_matches_urdf(angles_deg, position):
    assert np.linalg.norm(compute_effector_poses(np.radians([angles_deg]))[0, :, 3] - position) < 0.00025


def test_standard_rig_knot_position_and_cup_axis():
    geometry, angles = Geometry(Rig()), np.radians([[0, 0, 0, 0, 0], [0, 0, 0, 0, 90]])
    cups = geometry.compute_cup_poses(angles)
    knot = to_local(compute_effector_poses(angles, Rig().torso_height), geometry.compute_knot_positions(cups))
    assert knot == pytest.approx(np.array([[0.070, 0.100, -0.038]] * 2))
    assert cups[:, :, 2] == pytest.approx(np.array([[0, 1, 0], [0, 0, 1]]))  # left, then up


def test_from_observer_applies_observer_pose():
    assert Geometry(Rig(observer_distance=0.8)).from_observer(np.array([0.5, 0.1, 0.2])) == pytest.approx(
        [0.3, -0.1, 0.2]
    )
    rotated = Geometry(Rig(observer_distance=0.8, observer_offset=0.5, observer_yaw_deg=90))
    assert rotated.from_observer(np.array([0.5, 0, 0])) == pytest.approx([0.8, 0, 0])
