from contextlib import closing

import attrs
import numpy as np
import pytest

from adapters.sim.mechanism import TICK
from adapters.sim.physics import Physics
from application.settings.layers import resolve
from domain.dynamics.pendulum import GRAVITY
from domain.game.joints import PITCH, WRIST
from domain.game.kinematics import from_local, to_local

START = np.radians([10.0, 0, 0, 10, 0])
SIM = resolve({"rig_name": "standard", "sim": {"drag": 0}}).sim
PARAMETRIZE_ROCKING = pytest.mark.parametrize("rocking", [0.0, 1.0])


@pytest.fixture
def rocking():
    return 0.0


@pytest.fixture
def physics(rocking):
    with closing(Physics(attrs.evolve(SIM, rocking=rocking), START)) as physics:
        physics.servos.stiffness = 1.0
        yield physics


def compute_cup_pose(physics):
    return physics.geometry.compute_cup_poses(START[None])[0]


def compute_energy(physics):
    """Return the ball's energy per unit mass, relative to its rest state."""
    rest = physics.geometry.compute_knot_positions(compute_cup_pose(physics))[2] - SIM.tether_length
    return GRAVITY * (physics.ball[2] - rest) + physics.ball[3:] @ physics.ball[3:] / 2


def launch_ball(physics, position_in_cup, velocity_in_cup):
    cup = compute_cup_pose(physics)
    physics.place_ball(np.concatenate([from_local(cup, np.array(position_in_cup)), cup[:, :3] @ velocity_in_cup]))


@PARAMETRIZE_ROCKING
def test_swing_period_matches_pendulum_formula(physics, rocking):
    physics.hang_ball(np.array([0.0, 0.01]), np.zeros(2))
    lateral_offsets = (
        physics.advance_ticks(0, 4000)[1][:, 1] - physics.geometry.compute_knot_positions(compute_cup_pose(physics))[1]
    )
    crossings = np.flatnonzero((lateral_offsets[:-1] < 0) & (lateral_offsets[1:] >= 0))
    length = 0.19 + rocking * 0.4 * 0.03**2 / 0.19  # a ball that rotates with its string is a compound pendulum
    assert np.diff(crossings).mean() * TICK == pytest.approx(2 * np.pi * np.sqrt(length / GRAVITY), rel=0.002)


@PARAMETRIZE_ROCKING
def test_impulse_reduces_knot_distance_only_with_rocking(physics, rocking):
    physics.ball[3] = 1.0
    knot_distances = np.linalg.norm(
        physics.advance_ticks(0, 400)[1] - physics.geometry.compute_knot_positions(compute_cup_pose(physics)), axis=1
    )
    assert knot_distances.max() < 0.1905
    assert (knot_distances.min() < 0.1895) == bool(rocking)


def test_free_swing_conserves_energy(physics):
    physics.hang_ball(np.array([0.05, 0.1]), np.array([0.0, 1.0]))
    before = compute_energy(physics)
    physics.advance_ticks(0, 4000)
    assert compute_energy(physics) == pytest.approx(before, rel=0.02)


@PARAMETRIZE_ROCKING
def test_slack_wrapping_and_collisions_do_not_increase_energy(physics, rng):
    for velocity in rng.normal(0, 2, (20, 3)):
        physics.hang_ball(np.zeros(2), np.zeros(2))
        physics.ball[3:] = velocity
        start = compute_energy(physics)
        for _ in range(50):
            physics.advance_ticks(0, 20)
            assert compute_energy(physics) < start * 1.02


@pytest.mark.parametrize("speed", [1.0, 5.0, 9.0])
@pytest.mark.parametrize("angle", [0.0, 0.2, 1.0, -1.2])
def test_ball_does_not_tunnel_through_cup_wall(physics, speed, angle):
    radial_direction = np.array([np.cos(angle), np.sin(angle), 0])
    launch_ball(physics, 0.11 * radial_direction + (0, 0, 0.06), -speed * radial_direction)
    path = to_local(compute_cup_pose(physics), physics.advance_ticks(0, round(0.1 / speed / TICK) + 2)[1])
    assert 0.055 < np.hypot(path[:, 0], path[:, 1]).min() < 0.085
    assert not physics.caught


def test_velcro_retains_ball_when_cup_is_inverted(physics):
    launch_ball(physics, (-0.005, 0, 0.15), np.array([0, 0, -2.0]))
    physics.advance_ticks(0, 100)
    assert physics.caught
    physics.servos.follow_trajectory(100, np.array([0.3]), np.radians([[10, -20, 0, 10, -90]]))
    physics.advance_ticks(100, 400)
    assert physics.caught


def test_ball_above_catch_depth_is_not_caught(physics):
    launch_ball(physics, (0.019, 0, 0.1), np.zeros(3))
    physics.advance_ticks(0, 1)
    assert not physics.caught


def test_ball_is_ballistic_on_slack_string(physics):
    physics.hang_ball(np.zeros(2), np.zeros(2))
    physics.ball[5] = 1.0
    assert np.ptp(physics.advance_ticks(0, 60)[1][:, 2]) == pytest.approx(1 / (2 * GRAVITY), rel=0.03)


@pytest.mark.parametrize(("joint", "step_deg", "lags"), [(PITCH, -20, True), (PITCH, -5, False), (WRIST, 30, False)])
def test_step_lags_only_when_torque_saturates(physics, joint, step_deg, lags):
    target = START + np.radians(step_deg) * np.eye(5)[joint]
    physics.servos.follow_trajectory(0, np.array([0.15]), target[None])
    displacements_deg = np.degrees(physics.advance_ticks(0, 200)[0][:, joint] - START[joint])
    assert (abs(displacements_deg[30] - step_deg / 2) > 1) == lags
    assert displacements_deg[-1] == pytest.approx(step_deg, abs=0.05)
