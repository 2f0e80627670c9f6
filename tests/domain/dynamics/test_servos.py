"""The arm's loads, joint play, motor curve and torso sway, against PyBullet and closed forms."""

from contextlib import closing

import attrs
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from adapters.sim.bullet import Bullet
from adapters.sim.mechanism import _build_arm
from application.settings.layers import resolve
from domain.dynamics.loads import ANKLE, update_loads
from domain.dynamics.parameters import create_world_parameters
from domain.dynamics.pendulum import GRAVITY
from domain.dynamics.servos import ARM_STATE, track_reference
from domain.dynamics.sway import compute_true_cup_poses
from domain.game.geometry import Geometry
from domain.game.joints import ARM, PITCH, ROLL

DT = 0.001  # s
STANDARD = resolve({"rig_name": "standard"}).sim
LEVEL_POSE = np.radians([0.0, 0, 0, 10, 0])  # gravity exerts no torque on the shoulder roll
PLAY_DEG = 2.0


def create_arm(pose=LEVEL_POSE, **changes):
    """Return the records of an arm at rest, and of the standard rig with `changes`."""
    arm, world = np.zeros(1, ARM_STATE)[0], create_world_parameters([attrs.evolve(STANDARD, **changes)])[0]
    arm["motor_angles"] = arm["references"] = pose
    update_loads(arm, world, pose)
    return arm, world


def create_move(joint, start_deg, end_deg, move_time=0.15, hold_time=0.3):
    """Return the reference (T, 5) of a rest-to-rest move of `joint`, relative to `LEVEL_POSE`."""
    progress = np.minimum(np.arange(1, round((move_time + hold_time) / DT) + 1) * DT / move_time, 1)
    offsets = np.radians(start_deg + (end_deg - start_deg) * progress**2 * (3 - 2 * progress))
    return LEVEL_POSE + np.outer(offsets, np.eye(5)[joint])


def compute_angular_momentum(bullet, body):
    """Return PyBullet's angular momentum (3,) of the arm about the ankles. The links' inertias are isotropic."""
    momentum = np.zeros(3)
    for link in range(bullet.getNumJoints(body)):
        mass, _, inertia = bullet.getDynamicsInfo(body, link)[:3]
        position, *_, velocity, spin = bullet.getLinkState(body, link, 1, 1)
        momentum += mass * np.cross(np.subtract(position, ANKLE), velocity) + np.multiply(inertia, spin)
    return momentum


def test_loads_match_pybullet(rng):
    with closing(Bullet()) as bullet:
        body, zeros = _build_arm(bullet, STANDARD, Geometry(STANDARD)), [0.0] * 5
        bullet.setGravity(0, 0, -GRAVITY)
        for pose in rng.uniform(-1.5, 1.5, (5, 5)):
            arm, _ = create_arm(pose)
            assert arm["inertias"] == pytest.approx(np.tril(bullet.calculateMassMatrix(body, pose.tolist())), abs=1e-7)
            torques = bullet.calculateInverseDynamics(body, pose.tolist(), zeros, zeros)
            assert arm["gravity_torques"] == pytest.approx(torques, abs=1e-6)
            speeds = rng.normal(size=5)
            for joint in range(5):
                bullet.resetJointState(body, joint, pose[joint], speeds[joint])
            assert speeds @ arm["momenta"] == pytest.approx(compute_angular_momentum(bullet, body)[:2], abs=1e-6)


def test_link_is_still_until_the_motor_has_crossed_the_play():
    arm, world = create_arm(joint_play_deg=(0, PLAY_DEG, 0, 0, 0), play_friction=0.0)
    reference = create_move(ROLL, 0, -10, move_time=0.5)
    link_deg, motor_deg = np.degrees([track_reference(arm, world, reference, 1.0, DT)[0][1:, ROLL], reference[:, ROLL]])
    assert (link_deg != 0).tolist() == (motor_deg < -PLAY_DEG).tolist()
    assert np.abs(link_deg - motor_deg).max() == pytest.approx(PLAY_DEG, abs=0.1)


@pytest.mark.parametrize(("move_time", "expected_deg"), [(0.5, 0.5), (4.0, 0.0)])
def test_rest_angle_depends_on_direction_unless_friction_holds_the_link(move_time, expected_deg):
    arm, world = create_arm(joint_play_deg=(0, 0.5, 0, 0, 0))
    rest_angles = [
        track_reference(arm, world, create_move(ROLL, start, end, move_time), 1.0, DT)[0][-1, ROLL]
        for start, end in [(0, 15), (15, 0), (0, -15), (-15, 0)]
    ]
    assert np.degrees(rest_angles[1::2]) == pytest.approx([-expected_deg, expected_deg], abs=0.05)


def test_gravity_lowers_the_link_by_the_play():
    arm, world = create_arm(joint_play_deg=(PLAY_DEG, 0, 0, 0, 0))
    angles, _ = track_reference(arm, world, create_move(PITCH, 0, 0), 1.0, DT)
    assert np.degrees(angles[-1] - LEVEL_POSE) == pytest.approx([PLAY_DEG, 0, 0, 0, 0], abs=0.01)


@pytest.mark.parametrize("direction", [1, -1])
def test_saturated_motor_approaches_its_no_load_speed_exponentially(direction):
    arm, world = create_arm(motor_torque=0.5, motor_speed=0.8)
    angles, _ = track_reference(arm, world, create_move(ROLL, 0, direction * 1e4, move_time=DT), 1.0, DT)
    stall_torque, no_load_speed = 0.5 * ARM[ROLL].stall_torque, 0.8 * ARM[ROLL].no_load_speed
    time_constant = arm["inertias"][ROLL, ROLL] * no_load_speed / stall_torque
    expected = no_load_speed * -np.expm1(-np.arange(1, len(angles)) * DT / time_constant)
    assert direction * np.diff(angles[:, ROLL]) / DT == pytest.approx(expected, rel=0.015)


@pytest.mark.parametrize(("frequency", "damping"), [(3.0, 0.05), (6.0, 0.2)])
def test_free_sway_is_a_damped_oscillation(frequency, damping):
    arm, world = create_arm(sway_frequency=frequency, sway_damping=damping)
    arm["lean_speeds"] = initial_speeds = np.array([0.1, -0.05])
    _, leans = track_reference(arm, world, create_move(PITCH, 0, 0, hold_time=1.5), 1.0, DT)
    times, rate = np.arange(len(leans)) * DT, 2 * np.pi * frequency
    damped_rate = rate * np.sqrt(1 - damping**2)
    expected = np.outer(np.exp(-damping * rate * times) * np.sin(damped_rate * times), initial_speeds / damped_rate)
    assert leans == pytest.approx(expected, abs=0.02 * np.abs(expected).max())


@pytest.mark.parametrize("joint", [PITCH, ROLL])
def test_sway_after_a_move_follows_from_angular_momentum(joint):
    arm, world = create_arm(sway_frequency=3.0, sway_damping=0.01)
    _, leans = track_reference(arm, world, create_move(joint, 0, 4, hold_time=1 / 3), 1.0, DT)
    # The lean of a free torso, filtered by the spectrum of the move's parabolic speed at the sway frequency.
    free_lean, phase = -arm["momenta"][joint] * np.radians(4) / STANDARD.sway_inertia, np.pi * 3.0 * 0.15
    amplitudes = free_lean * 3 * (np.sin(phase) - phase * np.cos(phase)) / phase**3
    elapsed = np.arange(150, len(leans)) * DT - 0.075  # s since the middle of the move
    expected = np.outer(np.exp(-0.01 * 6 * np.pi * elapsed) * np.cos(6 * np.pi * elapsed), amplitudes)
    assert leans[150:] == pytest.approx(expected, abs=0.03 * np.abs(amplitudes).max())


def test_lean_rotates_the_cup_about_the_ankles():
    _, world = create_arm(sway_frequency=3.0)
    upright, leaning = compute_true_cup_poses(world, np.tile(LEVEL_POSE, (2, 1)), np.array([[0, 0], [0.01, -0.02]]))
    rotation = Rotation.from_rotvec([0.01, -0.02, 0]).as_matrix()
    assert leaning[:, :3] == pytest.approx(rotation @ upright[:, :3], abs=1e-5)
    assert leaning[:, 3] == pytest.approx(ANKLE + rotation @ (upright[:, 3] - ANKLE), abs=1e-5)
