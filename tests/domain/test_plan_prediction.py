import numpy as np
import pytest

from domain.dynamics.parameters import create_world_parameters
from domain.dynamics.rocking import simulate_rocking_swing
from domain.dynamics.settings import SimSettings
from domain.game.geometry import Geometry
from domain.game.kinematics import to_local
from domain.game.paths import interpolate_path
from domain.plan_prediction import predict_ball_paths, score_ball_paths

SIM = SimSettings()
WORLD = create_world_parameters([SIM])[0]


def test_each_plan_of_a_batch_matches_a_single_swing():
    geometry, period, dt = Geometry(SIM), 0.15, 0.0125
    poses = np.random.default_rng(0).uniform(-0.05, 0.05, (35, 6, 5))  # more than one block of plans
    poses[:, :2] = 0
    knot = geometry.compute_knot_positions(geometry.compute_cup_poses(poses[0, :1]))[0]
    ball = np.append(knot - [0, 0, SIM.tether_length], np.zeros(3))
    paths, _ = predict_ball_paths(WORLD, poses, period, np.concatenate([ball, [0, 0, 1, 0, 0, 0], knot]))
    for plan, path in zip(poses, paths, strict=True):
        cups = geometry.compute_cup_poses(interpolate_path(period * np.arange(-1.0, 5), plan, dt * np.arange(49)))
        knots, eyelet = geometry.compute_knot_positions(cups), (SIM.ball_radius, SIM.ball_radius)
        states = simulate_rocking_swing(ball, eyelet, knots, SIM.tether_length, SIM.drag, dt)
        np.testing.assert_allclose(path[:, :3], to_local(cups, states[:, :3])[1:], atol=1e-6)


def test_scores_report_the_entry_tick_and_a_string_that_crosses_the_cup():
    paths = np.zeros((2, 20, 4))
    paths[:, :, 2] = np.linspace(0.27, 0.08, 20)  # along the cup's axis; below the rim from tick 17
    paths[1, :4, :3] = -0.15, 0.0, 0.0  # opposite the knot, below the rim
    miss_distances, entry_ticks, intrusions = score_ball_paths(WORLD, paths, 0.0, 0.0)
    assert miss_distances[0] == pytest.approx(0, abs=1e-9)
    assert entry_ticks[0] == pytest.approx(17, abs=1)
    assert intrusions[0] == 0 < intrusions[1]
